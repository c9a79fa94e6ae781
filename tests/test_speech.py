"""From manifests as people have them to what is trained on."""

import json
import logging

import pytest
import torch
from sounds import SAMPLE

from wordctc.encoders.subwords import Subwords
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.training.speech import Splits
from wordctc.training.spoken_forms import as_said, ways_to_say

LETTERS = Subwords(["<blank>", "▁", *ENGLISH_LETTERS], blank=0)


def spoken(text):
    """The scores of an encoder that hears just this."""
    frames = [column for piece in LETTERS.split(text) for column in (piece, 0)]
    return (8 * torch.eye(len(LETTERS.pieces))[frames]).log_softmax(dim=1).numpy()


@pytest.fixture
def manifest(tmp_path):
    def write(lines, name="train"):
        sound = {"audio_filepath": str(SAMPLE), "text": "yes", "duration": 10}
        rows = (
            sound | {"id": f"{name}{i}", "offset": 10 * i} | line for i, line in enumerate(lines)
        )
        (tmp_path / name).write_text("\n".join(map(json.dumps, rows)))
        return [str(tmp_path / name)]

    return write


@pytest.fixture
def heard_as(manifest, tmp_path):
    """Speech from pairs of a text and what is heard, with the same lines for dev."""

    def read(*pairs):
        speech = Splits.read(manifest([{"text": text} for text, _ in pairs]), (), 0)
        scores = {
            e.utterance: spoken(heard) for e, (_, heard) in zip(speech.train, pairs, strict=True)
        }
        return speech.as_said(
            ENGLISH_LETTERS, tmp_path, LETTERS, lambda example: scores[example.utterance]
        )

    return read


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("In 1984, he left.", "in nineteen eighty four he left"),
        ("It holds 1984 seats", "it holds one thousand nine hundred and eighty four seats"),
        ("‘Bravo,’ said the 'Pink City'.", "bravo said the pink city"),
        ("Room 101", "room one oh one"),
        ("About 100 of 2,500", "about a hundred of twenty five hundred"),
        ("the 21st, in the '90s", "the twenty first in the nineties"),
        ("Call 555-0102", "call five five five zero one zero two"),
        ("pages 10–12", "pages ten to twelve"),
        ("It's $5.50, or €1", "it's five dollars and fifty cents or one euro"),
        ("$2.5 million", "two point five million dollars"),
        ("up 3.14% to -5°", "up three point one four percent to minus five degrees"),
        ("at 9:00 or 10:05 p.m.", "at nine o'clock or ten oh five p m"),
        ("take 20 mg, not 5mg", "take twenty milligrams not five milligrams"),
        ("Dr. Müller’s well-known café—“Chez Zoë”…", "doctor muller's well known cafe chez zoe"),
        ("Henry VIII of St. Ives", "henry the eighth of saint ives"),
        ("R&D at AT&T & co, and/or B2B", "r and d at at and t and co and or b two b"),
        ("[noise] 'Yes' - I <unk> SAID (twice) *", "yes i said twice"),
    ],
)
def test_the_reading_that_was_said_is_chosen(heard_as, written, said):
    speech = heard_as((written, said))
    assert [speech.train[0].text, speech.dev[0].text] == [said, said]


def test_an_alphabet_that_spells_a_text_keeps_it():
    assert as_said(ways_to_say("Uh-huh, café 2!", ENGLISH_LETTERS + "é2-")) == "uh-huh café 2"


def test_a_line_that_does_not_match_is_named_and_one_heard_badly_is_not(heard_as, caplog, tmp_path):
    text = "mark is going to see the elephant"
    speech = heard_as(
        (text, text),
        (text, "mug is go in two seed a lift"),
        (text, "what time does our train leave"),
        ("go", "no"),
    )
    assert [example.utterance.id for example in speech.train] == ["train0", "train1", "train3"]
    assert "does not match their text" in caplog.text
    assert (tmp_path / "mismatches.tsv").read_text().splitlines()[1:] == [
        f"train2\t{text}\twhat time does our train leave"
    ]
    assert len(heard_as((text, "what time does our train leave")).train) == 1
    assert "slipped by a row" in caplog.text


def test_whole_speakers_are_held_out_from_the_noisy_speech_too(manifest, caplog):
    lines = [{"speaker": "host"}] * 100 + [{"speaker": f"s{i % 25}"} for i in range(100)]
    speech = Splits.read(manifest(lines), (), 0.1, noisy=manifest(lines, "noisy"))
    trained, held = ({e.utterance.speaker for e in part} for part in (speech.train, speech.dev))
    assert (len(speech.dev), len(speech.train), trained & held) == (20, 360, set())
    assert not [record for record in caplog.records if record.levelno > logging.INFO]


@pytest.mark.parametrize(
    "line", [lambda i: {"speaker": "me"}, lambda i: {"audio_filepath": f"call{i % 10}.wav"}]
)
def test_without_speakers_other_lines_are_held_out_with_a_notice(manifest, caplog, line):
    speech = Splits.read(manifest(map(line, range(100))), (), 0.1)
    assert (len(speech.dev), len(speech.train), set(speech.dev) & set(speech.train)) == (
        10,
        90,
        set(),
    )
    assert len({example.utterance.path for example in speech.dev}) == 1
    assert "voices of training" in caplog.text


@pytest.mark.parametrize(
    ("dev", "notice"),
    [
        ({"offset": 15}, "dev overlaps train in 1 of its 1"),
        ({"offset": 9000, "speaker": "ann"}, "dev shares 1 speaker(s)"),
        ({"offset": 15, "channel": 1}, None),
        ({"offset": 999.9}, None),
    ],
)
def test_a_dev_that_overlaps_train_gets_a_notice(manifest, caplog, dev, notice):
    Splits.read(manifest([{"speaker": "ann", "channel": 0}] * 100), manifest([dev], "dev"), 0.1)
    assert notice in caplog.text if notice else not caplog.text


def test_little_speech_gets_a_notice(manifest, caplog):
    Splits.read(manifest([{}] * 3), (), 0.1)
    assert "only 0.5 minutes" in caplog.text and "lines that are trained on" in caplog.text
