import json
import re
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from scipy.stats import permutation_test
from small_encoders import save_parakeet, save_wav2vec2, small_model
from sounds import HUMMED, STORED_MODEL, hum, write_audio

import wordctc
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.low_rank import LowRankConfig
from wordctc.encoders.tunable import LearnedUpdates
from wordctc.nn.losses import ctc_loss
from wordctc.search.units import open_segmenter
from wordctc.training.data import padded
from wordctc.training.selection import BestWeights, chance_of_gain
from wordctc.training.tasks.fine_tune_task import FineTuneTask

QUICK = "layers=2", "rank=2", "passes=4", "batch_seconds=2", "bfloat16=false", "significance=1"
USUAL = "significance=0.05"
HIGHER = 21_000  # Hz. Hummed speech that is played at this rate has a strong accent.

pytestmark = pytest.mark.usefixtures("training")


@pytest.fixture(scope="module")
def start(hummed, tmp_path_factory):
    """A model that knows the hummed words, on a small Parakeet."""
    return small_model(
        hummed, tmp_path_factory.mktemp("start"), partial(save_parakeet, texts=HUMMED), steps=100
    )


@pytest.fixture(scope="module")
def accented(hummed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("accented")
    for i, text in enumerate(HUMMED):
        write_audio(folder / f"{i}.wav", hum(text), HIGHER)
    return shutil.copy(hummed / "train.jsonl", folder)


@pytest.fixture
def fine_tune(cli, accented, start, tmp_path):
    def run(name, *keys):
        data = f"train={accented}", f"init={start}"
        return cli("train", "fine-tune", "--output", tmp_path / name, *data, *keys)

    return run


def test_a_fine_tuned_model_hears_better_and_is_an_ordinary_one(
    fine_tune, cli, start, accented, tmp_path
):
    keys = (
        "layers=all",
        "rank=16",
        "passes=50",
        "batch_seconds=3",
        "learning_rate=1e-2",
        "head_learning_rate=1e-2",
    )
    outcome = fine_tune(
        "m",
        *keys,
        "speed=0",
        "spec_augment=0",
        "batches_per_step=1",
        "guard=0.05",
        "significance=0.3",  # five lines are too few for the usual level
        "bfloat16=false",
    )
    assert "the whole run takes" in outcome.err
    assert float(re.search(r"WER was (.*)% before", outcome.err)[1]) > 30
    assert "before, and is 0.00% after\n" in outcome.err, outcome.err
    model, before = wordctc.load(tmp_path / "m"), wordctc.load(start)
    assert [model.transcribe(hum(text), HIGHER).text for text in HUMMED] == HUMMED
    frames = [cached_frames(model.encoder, each) for each in read_manifest(Path(accented))]
    assert [model.encoder.subwords.greedy(each.log_probs) for each in frames] == HUMMED
    torch.testing.assert_close(*(each.head.row_tables().rows.weights for each in (model, before)))

    model.add_words(["JAY :0"])
    model.save(tmp_path / "added")
    assert (
        wordctc.load(tmp_path / "added").transcribe(hum(HUMMED[1]), HIGHER).text == "blue JAY sings"
    )
    model.updates = None
    model.save(tmp_path / "no-updates")
    assert (
        len({open_segmenter(tmp_path / name, "cpu").key for name in ("added", "no-updates")}) == 2
    )

    again = fine_tune("again", f"init={tmp_path / 'added'}", *QUICK, "learning_rate=1e-5")
    assert "3 layers learn at rank 16" in again.err
    assert "WER was 0.00% before, and is 0.00% after\n" in again.err
    assert [entry.text for entry in wordctc.load(tmp_path / "again").head.added] == ["JAY"]

    ruined = fine_tune("ruined", f"init={tmp_path / 'm'}", *QUICK, "learning_rate=1", USUAL)
    assert "keeps its old weights" in ruined.err
    kept, first = (load_file(tmp_path / name / "encoder.safetensors") for name in ("ruined", "m"))
    torch.testing.assert_close(kept, first, rtol=0, atol=0)

    (tmp_path / "r.yaml").write_text(f"init: {tmp_path / 'm'}\ntrain: {accented}")
    adapted = cli("train", tmp_path / "r.yaml", "--output", tmp_path / "adapted", "steps=1")
    assert (
        adapted.status == 0
        and wordctc.load(tmp_path / "adapted").encoder.name == model.encoder.name
    )


def test_a_gain_that_may_be_chance_is_kept_only_on_request(fine_tune, accented, start, tmp_path):
    """Four lines cannot show any gain at the usual level: all four improve one time in sixteen."""
    dev = Path(accented).with_name("four.jsonl")
    dev.write_text("\n".join(Path(accented).read_text().splitlines()[:4]))
    keys = *QUICK, f"dev={dev}", "steps=2"
    assert "keeps its old weights" in fine_tune("m", *keys, USUAL).err
    assert wordctc.load(tmp_path / "m").files() == wordctc.load(start).files()
    asked = fine_tune("m", *keys)
    assert "resuming after step 2 of 2" in asked.err and "old weights" not in asked.err
    assert wordctc.load(tmp_path / "m").updates


def with_errors(counts):
    return [("a " * 9, "b " * count + "a " * (9 - count)) for count in counts]


@pytest.mark.parametrize("seed", range(4))
def test_the_chance_of_a_gain_is_that_of_scipys_permutation_test(seed):
    before, after = np.random.default_rng(seed).integers(0, [[6], [4]], (2, 10))
    expected = permutation_test(
        [before - after], np.sum, permutation_type="samples", alternative="greater"
    )
    assert chance_of_gain(with_errors(before), with_errors(after)) == pytest.approx(expected.pvalue)


def test_the_best_of_several_equal_checkpoints_seldom_passes_and_a_real_gain_does():
    random, by_chance, real = np.random.default_rng(0), 0, 0
    for _ in range(40):
        before, *equal = random.binomial(9, 0.1, (5, 100))
        best, better = min(equal, key=sum), random.binomial(9, 0.04, 100)
        by_chance += chance_of_gain(with_errors(before), with_errors(best), 4) <= 0.05
        real += chance_of_gain(with_errors(before), with_errors(better), 4) <= 0.05
    assert by_chance <= 5 and real >= 35


def test_wav2vec2_is_fine_tuned_too(fine_tune, hummed, accented, tmp_path):
    start = small_model(hummed, tmp_path, save_wav2vec2)
    keys = "passes=12", "learning_rate=1e-2", "head_learning_rate=1e-2", "bfloat16=true"
    assert fine_tune("m", f"init={start}", *QUICK, *keys).status == 0

    def fit(encoder):
        heard = [cached_frames(encoder, each).log_probs for each in read_manifest(Path(accented))]
        said = list(map(encoder.subwords.split, HUMMED))
        return -ctc_loss(*padded(heard), said, encoder.subwords.blank)

    assert fit(wordctc.load(tmp_path / "m").encoder) > 0.8 * fit(wordctc.load(start).encoder)


def test_a_stopped_run_resumes_exactly(fine_tune, tmp_path, monkeypatch):
    keys, loss = (*QUICK, "checkpoint_every=2", "report_every=3"), FineTuneTask.loss

    def stopping(task, number, random):
        if number == 11:
            raise wordctc.InputError("stopped")
        return loss(task, number, random)

    with monkeypatch.context() as patch:
        patch.setattr(FineTuneTask, "loss", stopping)
        assert fine_tune("stopped", *keys).status == 1
    assert "resuming after step 4" in fine_tune("stopped", *keys).err
    fine_tune("unbroken", *keys)
    for name in ("checkpoint", "encoder", "head"):
        files = (tmp_path / run / f"{name}.safetensors" for run in ("stopped", "unbroken"))
        torch.testing.assert_close(*map(load_file, files), rtol=0, atol=0)


def test_a_changed_key_takes_effect_or_is_refused(fine_tune, tmp_path):
    same = "batch_seconds=2", "bfloat16=false"
    sizes = *same, "layers=2", "rank=2"
    fine_tune("m", *sizes, "passes=3", "steps=2")
    for keys in (same, (*same, "layers=16", "rank=8")):  # those of the installed recipe
        refused = fine_tune("m", *keys, "steps=3")
        assert (refused.status, "go on with layers=2 rank=2" in refused.err) == (2, True)
    for keys in (("steps=1",), ("steps=2", "learning_rate=1e-4")):
        refused = fine_tune("m", *sizes, "passes=3", *keys)
        assert (refused.status, "would have no effect" in refused.err) == (2, True)
    assert "passes: 3" in (tmp_path / "m/recipe.yaml").read_text()
    assert "resuming after step 2" in fine_tune("m", *sizes, "steps=3").err
    assert "passes: 2" in (tmp_path / "m/recipe.yaml").read_text()


def test_running_again_keeps_the_words_that_were_added_since(fine_tune, tmp_path):
    first = fine_tune("m", *QUICK, "steps=1")
    model = wordctc.load(folder := tmp_path / "m")
    model.add_words(["Jaye = jay :2"])
    model.save(folder, overwrite=True)
    files = {path: path.stat().st_mtime_ns for path in folder.iterdir()}

    again = fine_tune("m", *QUICK, "steps=1")
    assert first.err.endswith(again.err.split("left as it is\n")[1])
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == files
    assert "resuming after step 1" in fine_tune("m", *QUICK, "steps=2").err
    assert list(wordctc.load(folder).head.added) == list(model.head.added)


def test_an_encoder_with_fewer_layers_than_were_asked_for_learns_in_all(fine_tune):
    assert "fine-tuning 3 of 3 layers" in fine_tune("m", *QUICK, "layers=4", "steps=1").err


@pytest.mark.parametrize(
    ("key", "message"),
    [
        (f"init={STORED_MODEL}", "cannot be fine-tuned"),
        ("layers=0", "layers must be above 0"),
        ("layers=top", "layers must be"),
        ("speed=1.1", "at most 0.5"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_work(fine_tune, tmp_path, key, message):
    outcome = fine_tune("m", key)
    assert (outcome.status, outcome.err.count("\n"), message in outcome.err) == (2, 1, True), (
        outcome.err
    )
    assert not (tmp_path / "m").exists()


def test_a_full_disk_is_found_before_the_work(fine_tune, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**6))
    outcome = fine_tune("m", *QUICK)
    assert (outcome.status, "1 MB free" in outcome.err, "the whole run" in outcome.err) == (
        1,
        True,
        False,
    )


def test_lines_that_cannot_be_used_are_named(fine_tune, hummed, tmp_path):
    write_audio(tmp_path / "silent.wav", np.zeros(16_000))
    sound = {"audio_filepath": str(hummed / "2.wav")}
    lines = {
        "digits": sound | {"text": "2 Föx-es!"},
        "greek": sound | {"text": "αλεπού"},
        "rushed": sound | {"text": "a b " * 30},
        "hour": sound | {"text": "fox", "duration": 3600},
        "lost": {"audio_filepath": "lost.wav", "text": "fox"},
        "silent": {"audio_filepath": "silent.wav", "text": "fox"},
    }
    (tmp_path / "more.jsonl").write_text(
        "\n".join(json.dumps({"id": k} | v) for k, v in lines.items())
    )
    dev = tmp_path / "dev.jsonl"
    dev.write_text(json.dumps(lines["silent"]))
    outcome = fine_tune(
        "m", *QUICK, f"train=[{hummed / 'train.jsonl'}, {tmp_path / 'more.jsonl'}]", f"dev={dev}"
    )
    assert outcome.status == 0, outcome.err
    left_out = " ".join(
        line.split(": ", 2)[2] for line in outcome.err.splitlines() if "left out" in line
    )
    assert [name for name in lines if not re.search(rf"\b{name}\b", left_out)] == ["digits"]
    assert "fox" in (words := wordctc.load(tmp_path / "m").head.lexicon.words) and "two" in words


def test_a_head_on_posteriors_can_go_on_to_read_hidden_states_too_and_back(hummed, start, tmp_path):
    (tmp_path / "r.yaml").write_text(f"init: {start}\ntrain: {hummed / 'train.jsonl'}\nsteps: 1")
    wordctc.train(
        tmp_path / "r.yaml",
        tmp_path / "m",
        [
            "encoder.input=both",
            "learning_rate=1e-9",
            f"encoder.source={start.with_name('encoder')}",
        ],
    )
    before, after = (wordctc.WordCTC.load(folder) for folder in (start, tmp_path / "m"))
    frames, lengths = torch.rand(1, 9, before.input_dim + 32), torch.tensor([9])
    posteriors = frames[..., : before.input_dim]
    torch.testing.assert_close(
        after(frames, lengths), before(posteriors, lengths), atol=1e-3, rtol=0
    )

    keys = [f"init={tmp_path / 'm'}", "encoder.input=posteriors", "learning_rate=1e-9"]
    keys.append(f"encoder.source={start.with_name('encoder')}")
    wordctc.train(tmp_path / "r.yaml", tmp_path / "back", keys)
    back = wordctc.WordCTC.load(tmp_path / "back")
    torch.testing.assert_close(
        back(posteriors, lengths), before(posteriors, lengths), atol=1e-3, rtol=0
    )


def test_the_guard_takes_back_its_share_and_the_best_weights_are_kept():
    updates = LearnedUpdates(LowRankConfig(1, 2), {"layer": (3, 4)})
    best = BestWeights(torch.nn.ModuleDict({"updates": updates}), guard=0.25)
    changes = []

    def change():
        down, up = updates.factors("layer")
        return up @ down

    for wer in (30.0, 10.0, 20.0):
        changes.append(change())
        best.measure(lambda wer=wer: wer)
        assert torch.equal(change(), changes[-1])
        for weights in updates.parameters():
            weights.data.normal_()
    best.restore()
    torch.testing.assert_close(change(), 0.75 * changes[1])
