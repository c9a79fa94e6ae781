from dataclasses import replace

import pytest
from miniatures import STM_HEADER, Turn, write, write_eval2000, write_switchboard
from small_encoders import save_parakeet
from sounds import HUMMED, hum

from wordctc import Transcript, Word, WordCTC
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.metrics.scoring import align_hub5_files
from wordctc.metrics.sctk import find
from wordctc.metrics.wer import count
from wordctc.text.spelling import ENGLISH_LETTERS, words_of
from wordctc.training import switchboard
from wordctc.training.recipe import merged
from wordctc.training.spoken_forms import as_said, ways_to_say
from wordctc.training.switchboard import plain_text, rejoined
from wordctc.training.tasks import registry

SMALL = ["head.dim=16", "head.letter_width=8", "head.network.width=16", "head.network.layers=1"]
LEARNS = {
    "steps": 100,
    "learning_rate": 1e-2,
    "head": {"network": {"dropout": 0, "spec_augment": 0}},
}
TURNS = [Turn(text, hum(text)) for text in HUMMED]
CALLS = {"2001": (TURNS[:3], TURNS[3:])}
# CallHome's reference has one word wrong in seven, and Switchboard's none in six.
EVAL2000 = {
    "en_4001": ([Turn("RED FOX GOES", TURNS[0].samples)], TURNS[3:4]),
    "sw_4002": (TURNS[4:], TURNS[1:2]),
}
BACKCHANNELS = "uh-huh um-hum mhm mm-hm mm-hmm um-hmm uh-hmm mm-huh uh-uh huh-uh"

needs_sctk = pytest.mark.skipif(not find("sclite"), reason="needs NIST's SCTK")

pytestmark = pytest.mark.usefixtures("training")


@needs_sctk
def test_one_command_writes_the_table_and_then_has_nothing_left_to_do(cli, tmp_path, monkeypatch):
    swb = write_switchboard(tmp_path / "swb", CALLS)
    hub5 = write_eval2000(tmp_path / "hub5", EVAL2000)
    out, run, encoder = tmp_path / "out", registry.run_task, save_parakeet(tmp_path / "encoder")
    # The shipped model would spend a minute on its lexicon's rows, so a small one stands in.
    stand_ins = {
        # One system learns the test speech by heart, so that its errors are known.
        "tied-5": LEARNS | {"train": str(tmp_path / "answers.jsonl")},
        "pretrained": {"init": None, "splice": None, "encoder": {"source": encoder}},
        "fine-tuned": {"init": str(out / "pretrained")},
    }

    def small(values, folder):
        if folder.name == "tied-5":
            said = zip(read_manifest(out / "data/eval2000.jsonl"), (0, 3, 4, 1), strict=True)
            answers = [replace(utterance, text=HUMMED[i]) for utterance, i in said]
            write_manifest(tmp_path / "answers.jsonl", answers)
        run(merged(values, stand_ins.get(folder.name, {})), folder)

    monkeypatch.setattr(registry, "run_task", small)
    keys = [*SMALL, "steps=2", "layers=1", "significance=1", "head.network.stride=8"]
    folders = f"switchboard={swb}", f"hub5={hub5}"
    outcome = cli(
        "train",
        "switchboard",
        "--output",
        out,
        *folders,
        *keys,
        "dev_utterances=1",
        "vocabularies=[5]",
    )
    assert outcome.status == 0, outcome.err
    table = (out / "table.md").read_text()
    rows = [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    assert len(rows) == 1 + 4 * 2 + 2 + 2
    assert (out / "fine-tuned/encoder.safetensors").exists()
    wers = {tuple(row[:2]): list(map(float, row[2:])) for row in rows}
    assert wers["BiLSTM, tied, 5 words", "all training words"] == [0.0, 14.3, 7.7]
    assert wers["BiLSTM, tied, 5 words", "those words"][2] > 7.7

    monkeypatch.setattr(registry, "run_task", None)
    monkeypatch.setattr(switchboard, "load", None)
    registry.train("switchboard", out, [*folders, *keys, "dev_utterances=1", "vocabularies=[5]"])
    assert (out / "table.md").read_text() == table
    assert (
        "unknown key stpes" in cli("train", "switchboard", "--output", out, *folders, "stpes=1").err
    )


def test_markup_is_rewritten_for_the_pretrained_encoder():
    said = "uh-huh [noise] th- the i._b._m.'s -cause p._c.s plan b. well-known um-hum a.'s"
    assert plain_text(said) == "uhhuh the i b m's p c's plan b well known mhm a's"
    assert set(plain_text(BACKCHANNELS).split()) <= set(WordCTC.load().lexicon.words)
    assert words_of("all a.'s and i._b._m.'s") == ["all", "a.'s", "and", "i._b._m.'s"]


@needs_sctk
@pytest.mark.parametrize("system", ["bilstm", "pretrained", "pretrained, in halves"])
def test_a_perfect_hypothesis_with_every_backchannel_scores_zero(system, data, tmp_path):
    said = f"{BACKCHANNELS} uh th- all a.'s at i._b._m. uh-oh"
    reference = f"{BACKCHANNELS} (%hesitation) (th-) all a's at i b m uh-oh".upper()
    heard = words_of(said)  # what training teaches each system to say
    if system != "bilstm":
        text = as_said(ways_to_say(plain_text(said), ENGLISH_LETTERS))
        text = (
            text.replace("uhhuh", "uh huh").replace("mhm", "mm hmm") if "halves" in system else text
        )
        heard = rejoined(Transcript(tuple(Word(w, 0, 0, 1) for w in text.split()))).text.split()
    stm = write(tmp_path / "r.stm", f"{STM_HEADER}sw_1 A ann 0 99 <O,sw> {reference}\n")
    ctm = write(tmp_path / "h.ctm", "".join(f"sw_1 A {i} 1 {w}\n" for i, w in enumerate(heard)))
    (aligned,) = align_hub5_files(stm, ctm, data / "hub5/en20030506.glm", Failures())
    assert (count(aligned.steps).total, count(aligned.steps).words) == (0, 20)
