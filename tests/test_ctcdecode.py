import math

import pytest
import torch

from wordctc.errors import InputError
from wordctc.recognizers.word_head.ctcdecode import CTCBeamDecoder


@pytest.fixture
def arpa(tmp_path):
    def write(**words):
        lines = ["\\data\\", f"ngram 1={len(words) + 2}", "ngram 2=1", "", "\\1-grams:"]
        lines += ["-99\t<s>", "-1\t</s>", *(f"{p}\t{word}" for word, p in words.items()), ""]
        lines += ["\\2-grams:", "-1\t<s> </s>", "", "\\end\\", ""]
        (tmp_path / "lm.arpa").write_text("\n".join(lines))
        return str(tmp_path / "lm.arpa")

    return write


def frames(labels, *heard):
    """A batch of one, from each frame's probabilities by label."""
    return torch.tensor([[[frame.get(label, 0.0) for label in labels] for frame in heard]])


def texts(decoder, labels, probs, joint=""):
    results, scores, _, lengths = decoder.decode(probs)
    return [
        joint.join(labels[n] for n in beam[:length])
        for beam, length, score in zip(results[0], lengths[0], scores[0], strict=True)
        if score < 50
    ]


@pytest.mark.parametrize("logs", [False, True])
@pytest.mark.parametrize("with_lm", [False, True])
def test_scores_are_torchs_ctc_loss(arpa, logs, with_lm):
    log_probs = torch.randn(2, 4, 4, generator=torch.Generator().manual_seed(0)).log_softmax(2)
    lm = arpa(a=-1, ab=-0.5, bb=-2) if with_lm else None
    decoder = CTCBeamDecoder("ab_ ", lm, 0.7, 0.3, beam_width=90, blank_id=2, log_probs_input=logs)
    found = decoder.decode(log_probs if logs else log_probs.exp(), torch.tensor([4, 3]))
    results, scores, timesteps, lengths = found

    assert [part.dtype for part in found] == [torch.int32, torch.float32, torch.int32, torch.int32]
    assert results.shape == timesteps.shape == (2, 90, 4)
    for i, used in enumerate([4, 3]):
        real = scores[i].isfinite()
        count = int(real.sum())
        repeated = log_probs[i, :, None].expand(-1, count, -1)
        loss = torch.nn.functional.ctc_loss(
            repeated, results[i, real], [used] * count, lengths[i, real].tolist(), 2, "none"
        )
        assert scores[i, real].tolist() == pytest.approx(loss.tolist(), abs=1e-4)
        assert count > 3 and not lengths[i, ~real].any()
        if not with_lm:
            assert float((-scores[i]).exp().sum()) == pytest.approx(1.0)
            assert scores[i].tolist() == sorted(scores[i].tolist())


def test_a_timestep_is_where_the_label_peaks():
    probs = frames("_ab", {"_": 1}, {"a": 0.7, "_": 0.3}, {"a": 1}, {"_": 1}, {"b": 1})
    results, _, timesteps, lengths = CTCBeamDecoder("_ab").decode(probs)
    assert lengths[0, 0] == 2
    assert (results[0, 0, :2].tolist(), timesteps[0, 0, :2].tolist()) == ([1, 2], [2, 4])


@pytest.mark.parametrize(
    ("cutoff", "expected"),
    [({}, ["a", "b", ""]), ({"cutoff_top_n": 1}, ["a"]), ({"cutoff_prob": 0.7}, ["a", "b"])],
)
def test_cutoffs(cutoff, expected):
    probs = frames("_ab", {"a": 0.5, "b": 0.3, "_": 0.2})
    assert texts(CTCBeamDecoder("_ab", **cutoff), "_ab", probs) == expected


def test_letters_spell_only_the_language_models_words(arpa):
    labels = "_ ACKTU"
    probs = frames(labels, {"K": 0.9, "C": 0.1}, {"U": 0.6, "A": 0.4}, {"T": 1}, {" ": 1}, {"A": 1})
    decoder = CTCBeamDecoder(labels, arpa(cat=-1, cut=-3, a=-1, dog=-1))
    assert texts(decoder, labels, probs) == ["CUT A", "CAT A"]
    decoder.reset_params(1.0, 0.0)
    assert texts(decoder, labels, probs) == ["CAT A", "CUT A"]
    assert (decoder.character_based(), decoder.max_order(), decoder.dict_size()) == (False, 2, 3)


@pytest.mark.parametrize(("common", "rare"), [("cat", "cut"), ("猫", "錨")])
def test_each_label_can_be_a_word_of_the_language_model(arpa, common, rare):
    labels = ["", common, rare]
    decoder = CTCBeamDecoder(labels, arpa(**{common: -1, rare: -3}), alpha=1)
    assert texts(decoder, labels, frames(labels, {rare: 0.6, common: 0.4})) == [common, rare]
    assert decoder.character_based() == (len(common) == 1)


def test_no_frames_give_one_empty_beam():
    _, scores, _, lengths = CTCBeamDecoder("_a", beam_width=2).decode(torch.zeros(1, 0, 2))
    assert (scores.tolist(), lengths.tolist()) == ([[0.0, math.inf]], [[0, 0]])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([torch.ones(1, 2, 3)], r"\(batch, frames, 2\), not \(1, 2, 3\)"),
        ([-torch.ones(1, 1, 2)], "log_probs_input=True"),
        ([torch.full((1, 1, 2), math.nan)], "NaN"),
        ([torch.ones(1, 1, 2), [1, 1]], "seq_lens"),
    ],
)
def test_bad_scores_are_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        CTCBeamDecoder("_a").decode(*arguments)


def test_a_beam_needs_a_width():
    with pytest.raises(InputError, match="beam_width"):
        CTCBeamDecoder("_a", beam_width=0)
