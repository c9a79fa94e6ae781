import json
import shutil

import numpy as np
import pytest
import torch
from sklearn.metrics import average_precision_score
from sounds import HUMMED, STORED_MODEL, write_audio

import wordctc
from wordctc.embeddings.isolated import SegmentNetwork, mfcc_warps
from wordctc.nn.acoustic import FrameEmbedder, NetworkConfig, spec_augment

STORED = STORED_MODEL.parent / "embedder-1"
SAID = np.array(" ".join(HUMMED).split())

pytestmark = pytest.mark.usefixtures("training")


@pytest.fixture
def train(cli, hummed_words, tmp_path):
    (tmp_path / "recipe.yaml").write_text(
        f"task: isolated\ntrain: {hummed_words}\nsteps: 40\nlearning_rate: 1e-2\n"
        "embedder: {dim: 8, letter_width: 8, network: {width: 8, layers: 1, stride: 4}}\n"
    )
    return lambda *keys: cli("train", tmp_path / "recipe.yaml", "--output", tmp_path / "m", *keys)


def manifest(path, audio, *lines):
    path.write_text("\n".join(json.dumps({"audio_filepath": str(audio)} | line) for line in lines))
    return path


@pytest.mark.parametrize(
    "keys",
    [
        "objective=classifier",
        "objective=triplet warp=0.02",
        "objective=triplet loss.hardest=0 embedder.network.kind=bilstm features=filterbank",
        "objective=triplet embedder.templates=12",
        "objective=triplet embedder.templates=8",
        "objective=triplet loss.temperature=0.1",
        "loss.temperature=0.1 recordings=1 muon=true bfloat16=true warp=0.02",
        "loss.l1=1 loss.l3=1 loss.max_edits=4",
        f"objective=triplet init={STORED}",
    ],
)
def test_every_embedder_learns_to_tell_hummed_words_apart(train, hummed_words, tmp_path, keys):
    assert train(*keys.split()).status == 0
    views = wordctc.load_embedder(tmp_path / "m").evaluate(hummed_words).views
    assert ("cross_view" in views) == ("objective" not in keys)
    assert all(scores.ap["all"] > 0.9 for scores in views.values())


@pytest.mark.parametrize("model", [STORED, STORED_MODEL])
def test_eval_scores_the_rows_that_audio_and_text_give(cli, hummed_words, tmp_path, model):
    words = sorted(set(SAID))
    (tmp_path / "words.txt").write_text("# birds and others\n" + "\n".join(words).title())
    cli("embed", "audio", hummed_words, "--model", model, "--output", tmp_path / "x")
    cli("embed", "text", tmp_path / "words.txt", "--model", model, "--output", tmp_path / "c")
    spoken, written = np.load(tmp_path / "x"), np.load(tmp_path / "c")
    assert np.linalg.norm(spoken, axis=1) == pytest.approx(np.ones(len(SAID)), abs=1e-5)
    assert written == pytest.approx(wordctc.load_embedder(model).text(words))

    seen = manifest(tmp_path / "seen.jsonl", "a.wav", {"text": "A red FOX."})
    outcome = cli("embed", "eval", hummed_words, "--model", model, "--seen", seen, "--json")
    report, unseen = json.loads(outcome.out), ~np.isin(SAID, ["red", "fox"])
    assert report["segments"] == {"all": 15, "seen": 4, "unseen": 11}
    same, cosines = SAID[:, None] == words, spoken @ written.T
    expected = average_precision_score(same[unseen].ravel(), cosines[unseen].ravel())
    assert report["cross_view"]["ap"]["unseen"] == pytest.approx(expected)
    i, j = np.triu_indices(len(SAID), 1)
    expected = average_precision_score(SAID[i] == SAID[j], (spoken @ spoken.T)[i, j])
    assert report["acoustic"]["ap"]["all"] == pytest.approx(expected, abs=0.01)


def test_dtw_needs_no_model(cli, hummed_words):
    lines = cli("embed", "eval", hummed_words, "--dtw", "mfcc").out.splitlines()
    assert lines[2].split()[:3] == ["acoustic", "AP", "1.000"]


def test_the_plot_names_words_and_curves(cli, hummed_words, tmp_path):
    seen = manifest(tmp_path / "seen.jsonl", "a.wav", {"text": "red fox"})
    command = "embed", "plot", hummed_words, "--model", STORED, "--seen", seen, "--output"
    assert cli(*command, tmp_path / "map.svg").status == 0
    picture = (tmp_path / "map.svg").read_text()
    assert all(label in picture for label in ("sings", "written", "cross-view, unseen: AP"))
    assert "must end in .png" in cli(*command, tmp_path / "map.txt").err


@pytest.mark.parametrize("model", [STORED, STORED_MODEL])
def test_silence_gives_zeros_and_a_notice(model, tmp_path, caplog):
    silence = write_audio(tmp_path / "s.wav", np.zeros(16_000))
    rows = wordctc.load_embedder(model).audio(manifest(tmp_path / "m", silence, {"id": "hush"}))
    assert len(rows) == 1 and not rows.any() and "hush" in caplog.text


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ({"text": "red", "offset": 50}, "bad: starts at 50 s"),
        ({"text": "red", "duration": 50}, "bad: ends at 50 s"),
        ({"text": "--"}, "bad: the word '--' has no letters"),
        ({"text": "fox"}, "no same-word pair"),
    ],
)
def test_a_bad_set_is_refused_by_eval_and_training(cli, train, hummed, tmp_path, last, message):
    lines = {"id": "good", "text": "red"}, {"id": "other", "text": "jay"}, {"id": "bad"} | last
    path = manifest(tmp_path / "bad.jsonl", hummed / "0.wav", *lines)
    for outcome in (
        cli("embed", "eval", path, "--model", STORED),
        train("objective=triplet", f"train={path}"),
    ):
        assert outcome.status == 1 and message in outcome.err


def test_text_is_read_as_an_added_word_or_refused_by_name():
    embedder = wordctc.load_embedder(STORED)
    assert (embedder.text(["Café"]) == embedder.text(["cafe"])).all()
    with pytest.raises(wordctc.InputError, match="'---'"):
        embedder.text(["red", "---"])


def test_phrases_teach_words_too_short_to_be_heard_alone(train, hummed_words, tmp_path):
    lines = [json.loads(line) for line in hummed_words.read_text().splitlines()]
    for line in lines:  # each word takes in the pause before it, so that neighbours touch
        line["audio_filepath"] = str(hummed_words.parent / line["audio_filepath"])
        line["offset"], line["duration"] = round(line["offset"] - 0.16, 2), line["duration"] + 0.16
    path = manifest(tmp_path / "touching.jsonl", "", *lines)
    keys = f"train={path}", "min_seconds=0.65", "loss.temperature=0.1"
    assert "no word of at least 0.65 s" in train(*keys).err
    assert "cross-view AP" in train(*keys, "phrases=0.5").err
    spoken = wordctc.load_embedder(tmp_path / "m").audio(
        manifest(tmp_path / "phrase.jsonl", "", lines[0] | {"duration": 0.8})
    )
    written = wordctc.load_embedder(tmp_path / "m").text([SAID[0] + SAID[1], "bluejay", "jayruns"])
    assert (spoken @ written.T).argmax() == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("phrases=0.5", "no segment touches the next line's"),
        ("phrases=1", "below 1"),
        ("phrases=0.5 embedder.templates=8", "templates cannot take phrases"),
        ("objective=triplet recordings=1", "recordings must be at least 2"),
        ("loss.temperature=0.1 loss.hardest_at_first=9", "no effect with loss.temperature"),
    ],
)
def test_keys_that_cannot_work_are_refused(train, keys, message):
    outcome = train(*keys.split())
    assert outcome.status and message in outcome.err


def test_a_segment_gets_the_same_vector_whatever_is_beside_it():
    torch.manual_seed(0)
    network = SegmentNetwork(5, 6, NetworkConfig(width=4, stride=3)).eval()
    segments = [torch.randn(length, 5) for length in (20, 1, 33, 16)]
    alone = torch.cat([network([segment]) for segment in segments])
    torch.testing.assert_close(network(segments), alone)


def test_a_start_of_another_shape_is_refused(train):
    assert "embedder must be as in" in train(f"init={STORED}", "embedder.dim=4").err


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("embedder.json", '{"format": 2}', "upgrade"), ("embedder.safetensors", "", "cannot load")],
)
def test_a_newer_or_damaged_folder_is_named(tmp_path, name, content, message):
    (shutil.copytree(STORED, tmp_path / "m") / name).write_text(content)
    with pytest.raises(wordctc.InputError, match=f"{name}.*{message}"):
        wordctc.load_embedder(tmp_path / "m")


def test_warps_keep_energy_and_undo_each_other():
    down, none, up = mfcc_warps(torch.tensor([-0.05, 0, 0.05]))
    torch.testing.assert_close(down @ up, torch.eye(39))
    torch.testing.assert_close(up[0], none[0])
    assert not torch.allclose(up[5], none[5], atol=0.1)


def test_padding_never_reaches_the_bilstm():
    torch.manual_seed(0)
    config = NetworkConfig("bilstm", width=4, stride=3, dropout=0.5, spec_augment=0.3)
    network, frames = FrameEmbedder(5, 6, config).eval(), torch.randn(2, 20, 5)
    together = network(frames, torch.tensor([20, 10])).parts[1, :4]
    torch.testing.assert_close(together, network(frames[1:, :10], torch.tensor([10])).parts[0])


def test_spec_augment_hides_its_share_of_bands_and_of_time():
    torch.manual_seed(0)
    hidden = spec_augment(torch.ones(200, 300, 40), 0.1) == 0
    assert hidden.all(dim=1).float().mean() == pytest.approx(0.1, abs=0.015)
    assert hidden.all(dim=2).float().mean() == pytest.approx(0.1, abs=0.015)
