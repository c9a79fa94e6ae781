import copy
import csv
import itertools
import json
import shutil
import struct
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file
from sounds import HUMMED, hum, write_audio
from tensorboardX.proto.event_pb2 import Event

from wordctc.model.folder import ModelFolder
from wordctc.settings import build
from wordctc.training.installed import recipe_file
from wordctc.training.optimiser import Optimiser
from wordctc.training.recipe import Recipe, read_values
from wordctc.training.summary import RunSummary
from wordctc.training.tasks.ctc_task import CtcTask
from wordctc.training.tasks.registry import TASKS

KILLED_IN_STEP_23 = """
import os
from wordctc.cli.main import main
from wordctc.training.tasks.ctc_task import CtcTask

def dying(task, number, random, loss=CtcTask.loss):
    return os._exit(9) if number == 23 else loss(task, number, random)

CtcTask.loss = dying
main()
"""

pytestmark = pytest.mark.usefixtures("training")


def curve(folder, column):
    with open(folder / "curves.csv") as file:
        return {int(row["step"]): float(row[column]) for row in csv.DictReader(file) if row[column]}


def test_a_tiny_model_reaches_zero_errors(cli, hummed, tmp_path):
    trained = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "model")
    assert trained.status == 0
    assert "WER 0.00%, blank" in trained.err
    assert "heard: red fox runs" in trained.err
    assert "15 words of speech that it trained on:\n  WER is 0.00%" in trained.err
    assert trained.err.endswith(f"wordctc transcribe RECORDING --model {tmp_path / 'model'}\n")

    manifest, hypotheses = hummed / "train.jsonl", tmp_path / "heard.txt"
    cli("transcribe", manifest, "--model", tmp_path / "model", "--output", hypotheses)
    score = json.loads(cli("score", manifest, hypotheses, "--json").out)
    assert (score["words"], score["wer"]) == (15, 0)


@pytest.mark.parametrize("fixed", [True, False])
def test_a_fixed_character_rnn_keeps_its_weights(cli, hummed, tiny, tmp_path, fixed):
    (recipe := tmp_path / "r.yaml").write_text(f"train: {hummed / 'train.jsonl'}\nsteps: 5\n")
    command = "train", recipe, "--output", tmp_path / "model"
    assert "needs init or spelling" in cli(*command, "fixed_spelling=true").err
    assert cli(*command, f"init={tiny}", f"fixed_spelling={fixed}").status == 0
    before, after = (load_file(m / "head.safetensors") for m in (tiny, tmp_path / "model"))
    changed = {name.split(".")[0] for name in before if not before[name].equal(after[name])}
    assert "spoken" in changed
    assert ("rows" not in changed) == fixed


@pytest.mark.parametrize("keys", ["head.rows=random muon=true", "head.rows=tied"])
def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(cli, hummed, tmp_path, keys):
    words = ("".join(letters) for letters in itertools.product("abdefjorsxy", repeat=3))
    (tmp_path / "lexicon.txt").write_text(" ".join(words))  # enough for hard negatives to matter

    def arguments(name):
        options = f"lexicon={tmp_path / 'lexicon.txt'}", "steps=60", *keys.split()
        return "train", hummed / "recipe.yaml", "--output", tmp_path / name, *options

    command = sys.executable, "-c", KILLED_IN_STEP_23, *arguments("killed"), "checkpoint_every=5"
    assert subprocess.run(command, capture_output=True).returncode == 9
    assert not (tmp_path / "killed/config.json").exists()

    assert "resuming after step 20 " in cli(*arguments("killed")).err
    cli(*arguments("unbroken"))
    resumed, unbroken = (
        load_file(tmp_path / n / "head.safetensors") for n in ("killed", "unbroken")
    )
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=0)
    assert curve(tmp_path / "killed", "loss") == curve(tmp_path / "unbroken", "loss")


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_takes_the_steps_that_pytorchs_takes(shape):
    torch.manual_seed(0)
    theirs = copy.deepcopy(ours := torch.nn.Linear(*shape, bias=False))
    first = ours.weight.detach().clone()
    optimiser = Optimiser(ours, Recipe(muon=True, weight_decay=0.5))
    oracle = torch.optim.Muon(theirs.parameters(), 0.1, 0.5, adjust_lr_fn="match_rms_adamw")
    for gradient in torch.randn(5, *first.shape):
        ours.weight.grad, theirs.weight.grad = gradient.clone(), gradient.clone()
        optimiser.step_at(0.1)
        oracle.step()
    assert (ours.weight - theirs.weight).norm() < 0.03 * (first - theirs.weight).norm()


def test_a_stored_checkpoint_resumes(cli, hummed, tiny, tmp_path, monkeypatch):
    shutil.copytree(tiny, tmp_path / "run")
    monkeypatch.chdir(hummed)
    resumed = cli("train", tiny / "recipe.yaml", "--output", tmp_path / "run", "steps=155")
    assert "resuming after step 150 of 155" in resumed.err
    assert "WER 0.00%" in resumed.err


def test_adapting_keeps_the_old_words_and_learns_a_new_one(cli, hummed, tiny, tmp_path):
    write_audio(tmp_path / "new.wav", hum("red owl sings"))
    (tmp_path / "new.jsonl").write_text('{"audio_filepath": "new.wav", "text": "Red owl sings."}')
    (tmp_path / "r.yaml").write_text(f"train: [{tmp_path / 'new.jsonl'}, {hummed / 'train.jsonl'}]")
    options = f"init={tiny}", "steps=80", "learning_rate=1e-2"
    assert cli("train", tmp_path / "r.yaml", "--output", tmp_path / "m", *options).status == 0
    heard = cli("transcribe", tmp_path / "new.wav", hummed / "1.wav", "--model", tmp_path / "m")
    assert [line.split("\t")[1] for line in heard.out.splitlines()] == ["red owl sings", HUMMED[1]]


def test_a_head_key_keeps_the_search_weights_that_it_does_not_name(cli, hummed, tiny, tmp_path):
    keys = f"init={tiny}", "steps=1", "head.decoding.alone.rarity=0.3"
    assert cli("train", hummed / "recipe.yaml", "--output", tmp_path / "m", *keys).status == 0
    before, after = (
        asdict(ModelFolder(folder).config.head.decoding) for folder in (tiny, tmp_path / "m")
    )
    assert before["rescored"] == after["rescored"]
    assert before["alone"] | {"rarity": 0.3} == after["alone"]


def test_reports_do_not_change_what_is_learned(cli, hummed, tmp_path):
    words = ("".join(letters) for letters in itertools.product("abdefjorsxy", repeat=3))
    (tmp_path / "lexicon.txt").write_text(" ".join(words))  # more than a batch's sample
    for every in (3, 100):
        keys = f"lexicon={tmp_path / 'lexicon.txt'}", "steps=12", f"report_every={every}"
        cli("train", hummed / "recipe.yaml", "--output", tmp_path / str(every), *keys)
    often, seldom = (load_file(tmp_path / name / "head.safetensors") for name in ("3", "100"))
    torch.testing.assert_close(often, seldom, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("learnig_rate=1", "the nearest is learning_rate"),
        ("head.network.widht=3", "the nearest is head.network.width"),
        ("dim=3", "the nearest is head.dim"),
        ("steps=many", "steps must be a whole number"),
        ("seed=-1", "seed must not be negative"),
        ("head=3", "head must be `key: value` pairs"),
        ("steps=0", "steps must be above 0"),
        ("learning_rate=.nan", "must be finite"),
        ("head.rows=free", "must be one of tied"),
        ("steps", "expected key=value"),
        ("device=tpu", "the device is cpu"),
        ("splice.words=4", "stride of 1"),
        ("regularisation=0.5", "no effect"),
    ],
)
def test_a_wrong_recipe_is_refused_before_any_work(cli, hummed, tmp_path, override, message):
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "model", override)
    assert outcome.status == 2
    assert message in outcome.err
    assert outcome.err.count("\n") == 1
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps: 1\nsteps: 2", "r.yaml:2: steps is given twice"),
        ("train: [a\nsteps: 1", "r.yaml:2:"),
        ("steps: 1", "the key train is required"),
        ("a: " + "[" * 5000, "nested more than"),
        ("a: &x [1]\nb: *x", "aliases"),
        ("train: !!python/name:os.getcwd", "r.yaml:1:"),
    ],
)
def test_a_broken_recipe_names_its_fault(cli, tmp_path, text, message):
    (tmp_path / "r.yaml").write_text(text)
    outcome = cli("train", tmp_path / "r.yaml", "--output", tmp_path / "model")
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_unusable_utterances_are_counted_and_named(cli, hummed, tmp_path):
    lines = [
        {"id": "rushed", "audio_filepath": str(hummed / "0.wav"), "text": "a b " * 30},
        {"id": "lost", "audio_filepath": "lost.wav", "text": "fox"},
    ]
    (tmp_path / "more.jsonl").write_text("\n".join(map(json.dumps, lines)))
    manifests = f"train=[{hummed / 'train.jsonl'}, {tmp_path / 'more.jsonl'}]"
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "m", manifests, "steps=8")
    assert "left out 1 utterance(s) too short for their words: rushed" in outcome.err
    assert "lost.wav" in outcome.err


def test_blank_output_is_warned_of(cli, hummed, tmp_path, monkeypatch):
    def only_blanks(task, step, random):
        return task.module.spoken.start.bias.sum()

    monkeypatch.setattr(CtcTask, "loss", only_blanks)
    options = "steps=20", "learning_rate=1"
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "m", *options)
    assert "the output is all blank" in outcome.err
    assert "blank 100%" in outcome.err


def test_a_lasting_non_finite_loss_stops_at_a_good_checkpoint(cli, hummed, tmp_path, monkeypatch):
    loss = CtcTask.loss
    monkeypatch.setattr(
        CtcTask, "loss", lambda task, step, rng: loss(task, step, rng) * (step < 12 or torch.nan)
    )
    arguments = "train", hummed / "recipe.yaml", "--output", tmp_path, "checkpoint_every=5"
    outcome = cli(*arguments)
    assert outcome.status == 1
    assert "not been finite since step 13" in outcome.err
    assert all(t.isfinite().all() for t in load_file(tmp_path / "checkpoint.safetensors").values())
    monkeypatch.setattr(CtcTask, "loss", loss)
    assert "resuming after step 10" in cli(*arguments, "steps=12").err


def test_another_run_or_other_files_are_never_overwritten(cli, hummed, tiny, tmp_path):
    shutil.copytree(tiny, tmp_path / "run")
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "run", "seed=1")
    assert (outcome.status, "holds a run with another seed" in outcome.err) == (2, True)
    assert cli("train", hummed / "recipe.yaml", "--output", tmp_path).status == 2
    assert [path.name for path in tmp_path.iterdir()] == ["run"]


def test_a_run_that_diverges_at_once_claims_no_checkpoint(cli, hummed, tmp_path, monkeypatch):
    loss = CtcTask.loss
    monkeypatch.setattr(CtcTask, "loss", lambda *arguments: loss(*arguments) * torch.nan)
    arguments = "train", hummed / "recipe.yaml", "--output", tmp_path, "steps=20"
    outcome = cli(*arguments)
    assert (outcome.status, "nothing was saved" in outcome.err) == (1, True)
    assert "checkpoint" not in outcome.err.replace(str(tmp_path), "")
    monkeypatch.setattr(CtcTask, "loss", loss)
    assert cli(*arguments).status == 0


def test_resuming_refuses_a_manifest_that_has_changed(cli, hummed, tmp_path):
    manifest = shutil.copytree(hummed, tmp_path / "data") / "train.jsonl"
    arguments = "train", hummed / "recipe.yaml", "--output", tmp_path / "m", f"train={manifest}"
    cli(*arguments, "steps=2")
    manifest.write_text(text := manifest.read_text())
    assert "resuming after step 2" in cli(*arguments, "steps=3").err
    manifest.write_text(text.replace("fox sings", "jay sings"))
    outcome = cli(*arguments, "steps=4")
    assert (outcome.status, f"{manifest} has changed" in outcome.err) == (2, True)


def test_a_run_that_ends_worse_says_so_and_its_curves_show_it(cli, hummed, tiny, tmp_path):
    keys = f"init={tiny}", "steps=4", "report_every=2", "learning_rate=3"
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path, *keys)
    wers, losses = curve(tmp_path, "dev_wer"), curve(tmp_path, "loss")
    assert (list(wers), list(losses)) == ([0, 2, 4], [1, 2, 3, 4])
    assert f"WER was 0.00% before, and is {wers[4]:.2f}% after" in outcome.err
    assert "worse than it was" in outcome.err

    (events,) = (tmp_path / "tensorboard").glob("events.out.tfevents.*")
    content, shown = events.read_bytes(), {}
    while content:  # a TFRecord has its length and a checksum before it, and a checksum after
        (size,) = struct.unpack("<Q", content[:8])
        event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
        shown.update((event.step, v.simple_value) for v in event.summary.value if v.tag == "loss")
    assert shown == pytest.approx(losses, rel=1e-4)


def test_a_full_disk_is_found_before_the_work(cli, hummed, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    outcome = cli("train", hummed / "recipe.yaml", "--output", tmp_path / "m")
    assert (outcome.status, "set WORDCTC_CACHE" in outcome.err) == (1, True)
    assert not list(tmp_path.iterdir())


def test_installed_recipes_are_listed_printed_and_valid(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [line.split()[0] for line in cli("train").out.splitlines()]
    assert {"adapt", "fine-tune", "phones", "switchboard"} <= set(names)
    for name in set(names) - {"switchboard"}:
        (tmp_path / "edited.yaml").write_text(cli("train", name, "--show").out)
        for recipe in (name, "edited.yaml"):
            assert "the key train is required" in cli("train", recipe, "--output", "m").err
        values = read_values(tmp_path / "edited.yaml", ["train=calls.jsonl"])
        assert build(TASKS[values.get("task", "ctc")][0], values).train == ("calls.jsonl",)
    assert "try `wordctc train adapt`" in cli("train", "recipes/adapt.yaml", "--output", "m").err
    assert "switchboard=DIR" in cli("train", "switchboard", "--output", "m").err
    assert "--output" in cli("train", "adapt", "train=calls.jsonl").err


def test_a_recipe_takes_what_it_leaves_out_from_its_base(tmp_path):
    (tmp_path / "r.yaml").write_text("base: adapt\nsplice: {words: 5}")
    values, adapt = read_values(tmp_path / "r.yaml"), read_values(recipe_file("adapt"))
    assert values == adapt | {"splice": {"share": adapt["splice"]["share"], "words": 5}}


def test_the_report_puts_a_word_that_is_always_wrong_before_a_common_one():
    pairs = [("the xarelto dose", "a zarelto dose"), ("the the the xarelto", "the the the")]
    pairs += [("the end", "a end"), ("the end", "the end")]
    assert list(RunSummary(pairs, held_out=True, wer_before=50.0).lines()) == [
        "Measured on 11 words of held-out speech:",
        "  WER was 50.00% before, and is 36.36% after",
        "Most often wrong (put names and terms in a word list, for --words):",
        "  xarelto  2 of 2, as zarelto, (nothing)",
        "  the      2 of 6, as a",
    ]
