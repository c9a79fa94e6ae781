import copy
import itertools
import math

import pytest
import torch

import wordctc
from wordctc.model.folder import HeadConfig
from wordctc.nn.acoustic import HeadOutput
from wordctc.vocabulary.lexicon import Lexicon

WORDS = ["one", "two", "three", "four"]


@pytest.fixture
def head():
    torch.manual_seed(0)
    return wordctc.WordCTC(input_dim=12, words=WORDS, config=HeadConfig(dim=16, letter_width=8))


def test_the_loss_is_the_sum_over_every_alignment(head):
    frames, lengths = torch.randn(1, 4, 12), torch.tensor([4])
    log_probs, _ = head(frames, lengths)
    total = 0.0
    for path in itertools.product(range(len(head.labels)), repeat=4):
        said = [head.labels[i] for i, _ in itertools.groupby(path) if i != head.blank]
        if said == ["two", "two"]:
            total += log_probs[0, range(4), path].sum().exp().item()
    assert head.loss(frames, lengths, ["Two, two!"]).item() == pytest.approx(
        -math.log(total) / 2, 1e-4
    )


def test_padding_changes_nothing(head):
    frames = torch.randn(2, 9, 12)
    frames[1, 5:] = torch.nan
    together, _ = head(frames, torch.tensor([9, 5]))
    alone, _ = head(frames[1:, :5], torch.tensor([5]))
    torch.testing.assert_close(together[1, :5], alone[0], atol=1e-4, rtol=1e-4)


def test_adding_words_changes_no_weight_and_leaves_the_blank(head):
    frames, lengths = torch.randn(1, 6, 12), torch.tensor([6])
    weights, (before, _) = copy.deepcopy(head.state_dict()), head(frames, lengths)
    head.add_words(["Traefik", "B12"])
    after, _ = head(frames, lengths)
    assert head.labels == ["<blank>", *WORDS, "Traefik", "B12"]
    torch.testing.assert_close(head.state_dict(), weights)
    torch.testing.assert_close(after[..., head.blank], before[..., head.blank])
    torch.testing.assert_close(after.logsumexp(2), torch.zeros(1, 6), atol=1e-5, rtol=0)


def test_a_row_depends_on_its_spelling_alone(head):
    among_others = head.rows(["a", "traefik", "seventy", "antidisestablishment"])
    torch.testing.assert_close(among_others[1], head.rows(["traefik"])[0])


def test_it_trains_in_a_plain_loop_and_decodes_with_the_new_weights(head):
    frames, lengths = torch.randn(3, 10, 12), torch.tensor([10, 7, 4])
    texts = ["one two two", "four three", ""]
    assert [result.text for result in head.decode(frames, lengths)] != texts
    optimiser = torch.optim.Adam(head.parameters(), 3e-3)
    for _ in range(60):
        optimiser.zero_grad()
        head.loss(frames, lengths, texts).backward()
        optimiser.step()
    for model in (head, copy.deepcopy(head), copy.deepcopy(head).double()):
        results = model.decode(frames.to(model.log_scale.dtype), lengths)
        assert [result.text for result in results] == texts


def test_an_utterance_with_no_frames_is_empty(head):
    head.add_words(["Traefik"])
    assert head.decode(torch.zeros(1, 3, 12), torch.tensor([0]))[0].text == ""


@pytest.mark.parametrize(
    ("shape", "lengths", "text", "message"),
    [
        ((1, 5, 11), [5], "one", r"shape \(N, T, 12\)"),
        ((5, 12), [5], "one", r"shape \(N, T, 12\)"),
        ((1, 5, 12), [6], "one", "lengths from 0 to 5"),
        ((1, 2, 12), [2], "one one", "needs 3 frames, and has 2"),
        ((1, 5, 12), [5], "один", "alphabet"),
    ],
)
def test_wrong_input_says_what_was_expected(head, shape, lengths, text, message):
    with pytest.raises(wordctc.InputError, match=message):
        head.loss(torch.zeros(shape), torch.tensor(lengths), [text])


def test_each_entry_is_reported():
    head = wordctc.WordCTC(4, Lexicon.from_counts({"will": 100, "warfarin": 1}))
    report = head.add_words(["Traefik", "Warfarin", "will", "Will", "北京", "x :much", "Traefik"])
    assert (report.added, report.known) == (["Traefik"], ["Warfarin", "will", "Will"])
    assert report.refused == ["北京", "x :much"]
    assert (report.active, report.ignored) == (["Traefik", "Warfarin", "Will"], ["will"])
    assert "everyday" in report.reasons["will"] and "sentence" in report.reasons["Will"]
    assert "not a number" in report.reasons["x :much"]
    assert head.remove_words(["will", "WARFARIN"]) == ["Warfarin", "Will"]
    head.add_words(["Will :2"])
    assert "Will" in head.labels


def test_entries_that_are_homophones_are_both_reported(head):
    report = head.add_words(["Wynn = win", "Nguyễn = win :1"])
    assert report.reasons["Wynn"] == "sounds the same as Nguyễn ('win'), which wins"
    assert report.reasons["Nguyễn"] == "sounds the same as Wynn ('win'), and wins"


def test_it_saves_and_loads_by_itself(head, tmp_path):
    head.add_words(["Traefik"])
    head.save(tmp_path / "head")
    loaded, batch = wordctc.WordCTC.load(tmp_path / "head"), (torch.randn(1, 6, 12), [6])
    assert loaded.labels == head.labels
    torch.testing.assert_close(loaded(*batch), head(*batch))


def test_it_starts_from_the_shipped_character_rnn_whatever_its_alphabet():
    head = wordctc.WordCTC(12, ["one", "año"], pretrained=True)
    torch.testing.assert_close(head.rows(["traefik"]), wordctc.WordCTC.load().rows(["traefik"]))
    assert head.rows(["año"]).isfinite().all()


def test_autocast_keeps_the_loss_in_float32_and_close(head):
    batch = torch.randn(2, 9, 12), torch.tensor([9, 5]), ["one two", "three"]
    with torch.autocast("cpu", torch.bfloat16):
        loss = head.loss(*batch)
        assert len(head.decode(*batch[:2])) == 2
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(head.loss(*batch).item(), rel=0.05)


def test_distributed_data_parallel_gives_every_weight_its_gradient(head, tmp_path):
    batch, alone = (torch.randn(1, 9, 12), torch.tensor([9]), ["one two"]), copy.deepcopy(head)
    torch.distributed.init_process_group("gloo", f"file://{tmp_path}/team", world_size=1, rank=0)
    try:
        wrapped = torch.nn.parallel.DistributedDataParallel(head)
        for _ in range(2):  # the second step is where an unused weight would raise
            wrapped(*batch).backward()
            alone.loss(*batch).backward()
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(*([w.grad for w in h.parameters()] for h in (head, alone)))


def test_word_sums_over_many_frames_follow_their_recurrence():
    parts, logits = torch.randn(2, 600, 3), torch.randn(2, 600) - 3
    expected = parts.clone()
    for t in reversed(range(599)):
        expected[:, t] += (-logits[:, t + 1, None]).sigmoid() * expected[:, t + 1]
    sums = HeadOutput(parts, logits, torch.tensor([600, 600])).word_sums()
    torch.testing.assert_close(sums, expected, atol=1e-3, rtol=0)


def test_a_long_phrase_is_nearly_the_sum_of_its_words():
    rows = wordctc.WordCTC.load().rows
    words = ["royal", "shakespeare", "theatre", "company"]
    summed = sum(len(word) ** 0.5 * rows([word]) for word in words)
    alone, among_others = rows([" ".join(words)]), rows(["a b", "word", " ".join(words)])[2:]
    assert torch.cosine_similarity(alone, summed) > 0.95
    torch.testing.assert_close(alone, among_others)


def test_the_shipped_head_takes_posteriors_with_no_hidden_states():
    head, posteriors = wordctc.WordCTC.load(), torch.eye(1025)[None, 100:104]
    both = torch.nn.functional.pad(posteriors, (0, 1024))
    assert head.loss(posteriors, [4], ["hello"]).item() > 0
    torch.testing.assert_close(*(head.embed_frames(x, [4]).word_sums() for x in (posteriors, both)))
