import logging
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from miniatures import tone, write, write_eval2000, write_sphere, write_switchboard

from wordctc.corpus import switchboard
from wordctc.corpus.ctm import read_ctm
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.mississippi import unmarked
from wordctc.corpus.utterance import Utterance


@pytest.fixture
def discs(tmp_path):
    return write_switchboard(tmp_path / "LDC97S62; it's $here")


@pytest.fixture
def prepare(cli, discs, tmp_path):
    """Prepare the discs with two utterances for dev, and give the outcome and all utterances."""

    def run(*options):
        outcome = cli("prepare", "switchboard", discs, tmp_path, "--dev-utterances", 2, *options)
        dev, train = (read_manifest(tmp_path / f"{name}.jsonl") for name in ("dev", "train"))
        assert len(dev) == 2
        return outcome, dev + train

    return run


def test_every_kind_of_markup(prepare):
    outcome, utterances = prepare()
    assert {utterance.id: utterance.text for utterance in utterances} == {
        "sw02001-A_000050-000150": "we sold th- the i._b._m. [noise] -cause boat prices fell",
        "sw02001-A_000200-000300": "i'm gunna call them a boatery [vocalized-noise]",
        "sw02001-A_000500-000600": "not now i._b._m.'s p._c.s and nasa t._v. [laughter]",
        "sw02001-B_000050-000150": "uh-huh",
        "sw02001-B_000200-000300": "cam- -b- ammu-it- them's",
        "sw02001-B_000350-000450": "i think plan b. is the f. b. i. for us",
        "sw03002-A_000050-000150": "uh-huh",
        "sw03002-A_000200-000300": "so- -at is all",
        "sw03002-B_000050-000150": "bye-bye",
    }
    assert outcome.status == 0
    assert "recordings: 2 (expected 2,435 or 2,438)" in outcome.err and "differ" in outcome.err


@given(*[st.text("abZ'", min_size=1, max_size=4)] * 3)
def test_nested_markup_leaves_what_was_spoken(spoken, unspoken, meant):
    assert unmarked(f"[laughter-[{spoken}[{unspoken}]-/{meant}]]") == f"{spoken}-"
    assert unmarked(f"[-[{unspoken}]{spoken}/{meant}]") == f"-{spoken}"
    assert unmarked(f"[laughter-{{{spoken}}}]") == unmarked(f"{spoken}_1") == spoken


def test_each_side_is_a_speaker_heard_alone(prepare):
    _, utterances = prepare()
    for utterance in utterances:
        hertz = np.abs(np.fft.rfft(utterance.read())).argmax()  # each lasts a second
        assert hertz == {"A": 440, "B": 1000}[utterance.channel_name]
    assert len({utterance.speaker for utterance in utterances}) == 4


def test_word_times_spell_each_utterance(prepare, tmp_path):
    _, utterances = prepare()
    words = read_ctm(tmp_path / "words.ctm")
    for each in utterances:
        side = [w for w in words if (w.recording, w.channel) == (each.recording, each.channel_name)]
        inside = [w.word for w in side if 0 <= w.start - each.offset < each.duration]
        assert " ".join(inside) == each.text


def test_transcripts_kept_apart(prepare, cli, discs, tmp_path):
    moved = shutil.move(discs / "swb_ms98_transcriptions", tmp_path / "elsewhere")
    assert "--transcripts" in cli("prepare", "switchboard", discs, tmp_path).err
    assert len(prepare("--transcripts", moved)[1]) == 9


def remove(pattern):
    return lambda sphere: next(sphere.parents[2].rglob(pattern)).unlink()


@pytest.mark.parametrize(
    ("damage", "cause", "left"),
    [
        (remove("sw3002B*trans.text"), "no sw3002B-ms98-a-trans.text", 8),
        (remove("sw3002B*word.text"), "no sw3002B-ms98-a-word.text", 9),
        (Path.unlink, "no audio for sw03002", 6),
        (lambda path: write_sphere(path, tone(440, 4)), "side B is missing", 8),
        (lambda path: path.write_bytes(path.read_bytes()[:-1]), "sw03002.sph: truncated", 6),
        (
            lambda path: write_sphere(path, tone(1), coding="ulaw,embedded-shorten-v2.00"),
            "convert it with: sph2pipe -f wav -p",
            6,
        ),
    ],
)
def test_damage_is_named_and_counted(prepare, discs, damage, cause, left):
    damage(discs / "swb1_d3/data/sw03002.sph")
    outcome, utterances = prepare()
    assert (outcome.status, len(utterances)) == (1, left)
    assert outcome.err.count(cause) == 1 and outcome.err.endswith("named above: 1\n")


def test_a_whole_release_may_lack_calls_that_have_transcripts(prepare, discs, monkeypatch):
    monkeypatch.setattr(switchboard, "RELEASES", (1, 2))
    (discs / "swb1_d3/data/sw03002.sph").unlink()
    assert prepare()[0].status == 0


def test_too_little_for_the_dev_set(cli, discs, tmp_path):
    outcome = cli("prepare", "switchboard", discs, tmp_path / "out")
    assert outcome.status == 1 and "lower --dev-utterances" in outcome.err
    assert not (tmp_path / "out").exists()


def test_thinning_keeps_about_300_of_a_transcript():
    texts = ["uh-huh"] * 5000 + ["right"] * 299
    kept = switchboard.thinned([Utterance(str(n), Path(), text) for n, text in enumerate(texts)])
    counts = Counter(utterance.text for utterance in kept)
    assert counts == {"uh-huh": pytest.approx(300, abs=10), "right": 299}


def test_only_counts_that_differ_are_warned_of(caplog):
    switchboard.check_count("calls", 2438, 2435, 2438)
    switchboard.check_count("hours", 5.14, 5.1, tolerance=0.1)
    switchboard.check_count("sides", 79, 80)
    [warning] = [each.message for each in caplog.records if each.levelno == logging.WARNING]
    assert warning.startswith("sides: 79 (expected 80)")


def test_eval2000(cli, tmp_path):
    source = write_eval2000(tmp_path / "hub5")
    options = ["--transcripts", source / "LDC2002T43"]
    outcome = cli("prepare", "eval2000", source / "LDC2002S09", tmp_path, *options)
    utterances = read_manifest(tmp_path / "eval2000.jsonl")
    assert [(u.recording, u.channel, u.offset, u.duration, u.text) for u in utterances] == [
        ("en_4001", 0, 0.4, 1.2, "%hesitation th- it is red"),
        ("en_4001", 1, 0.4, 1.2, "yes go away"),
        ("sw_4002", 0, 0.4, 1.2, "i am going to sell i b m's well-known colour"),
        ("sw_4002", 0, 1.9, 1.2, ""),
        ("sw_4002", 1, 0.4, 1.2, "uh-huh ok the laughter stopped"),
    ]
    assert outcome.status == 0 and "CallHome segments: 2 (expected 2,628)" in outcome.err


def test_eval2000_padding_stops_halfway_to_a_neighbour(cli, tmp_path):
    source = write_eval2000(tmp_path / "hub5")
    lines = ["0.05 1 A", "1.1 2 B", "1.9 2.5 C", "2.5 3 IGNORE_TIME_SEGMENT_IN_SCORING"]
    write(next(source.rglob("*.stm")), "".join(f"sw_4002 A x {line}\n" for line in lines))
    outcome = cli("prepare", "eval2000", source, tmp_path)
    spans = [(each.offset, each.duration) for each in read_manifest(tmp_path / "eval2000.jsonl")]
    assert spans == [(0, 1.05), (1.05, 0.95), (1.9, 0.6)]
    assert outcome.status == 1 and "hub5e_00.pem:2: no transcript" in outcome.err
