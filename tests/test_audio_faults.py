"""The recordings of `faults/audio`, by the shipped model."""

import json

import pytest
from sounds import write_fifo

import wordctc

FIRST, SECOND = "the doctor switched her from aspirin", "manner less interesting than his matter"


@pytest.fixture
def heard(english, data, cli, monkeypatch):
    """The text, words and notices of a run that ends with status 0."""
    monkeypatch.setattr("wordctc.load", lambda *_: english)

    def run(name, *options):
        outcome = cli("transcribe", data / "faults/audio" / name, "--format", "jsonl", *options)
        assert outcome.status == 0
        record = json.loads(outcome.out)
        return record["text"], record["words"], outcome.err

    return run


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("joined.mp3", [FIRST, SECOND]),
        ("padded.mp3", [FIRST]),
        ("no-data-frames.amr", [FIRST]),
        ("rate-change.aac", [FIRST, SECOND]),
        ("opposite-phase.wav", [FIRST]),
        ("quiet-second-speaker.wav", [FIRST, SECOND]),
        ("slam-then-quiet.wav", [SECOND]),
    ],
)
def test_all_the_speech_is_heard_with_no_notice(heard, name, said):
    text, _, notices = heard(name)
    assert ([phrase for phrase in said if phrase in text], notices) == (said, "")


@pytest.mark.parametrize(
    ("name", "starts"), [("late-start.mp4", [5.2]), ("timestamp-gap.webm", [0.2, 14])]
)
def test_times_are_the_containers(heard, name, starts):
    _, words, _ = heard(name)
    assert [w["start"] for w in words if w["text"] == "doctor"] == pytest.approx(starts, abs=0.3)


def test_a_bad_packet_costs_its_moment(heard):
    text, words, notices = heard("bad-packet.mp3")
    assert (text.count("doctor"), round(words[-1]["end"] / 5)) == (16, 12)
    assert "damaged audio at 5.9 s" in notices


def test_the_other_track_is_named_and_can_be_chosen(heard, english, data):
    text, _, notices = heard("two-tracks.mp4")
    assert (text, "reading track 0 and not 1" in notices) == ("", True)
    assert FIRST in heard("two-tracks.mp4", "--track", 1)[0]
    assert FIRST in english.transcribe(data / "faults/audio/two-tracks.mp4", track=1).text
    with pytest.raises(wordctc.InputError, match="an array has none"):
        english.transcribe([0.0], 16_000, track=1)


def test_a_pipe_gives_what_the_file_gives(english, data, tmp_path):
    path = data / "faults/audio/piped.mp3"
    piped = english.transcribe(write_fifo(tmp_path / "pipe", path.read_bytes()))
    assert piped == english.transcribe(path)
    assert SECOND in piped.text


def test_hum_gives_no_words(english, data):
    assert english.transcribe(data / "faults/words/hum.flac", add_words=["Ahn"]).text == ""


@pytest.mark.parametrize("name", ["cut.opus", "cut.webm"])
@pytest.mark.parametrize("flags", [(), ("--live",)])
def test_a_cut_file_gives_its_words_and_a_notice(english, data, cli, monkeypatch, name, flags):
    monkeypatch.setattr("wordctc.load", lambda *_: english)
    outcome = cli("transcribe", data / "faults/gaps" / name, *flags)
    assert "set a reminder" in " ".join(outcome.out.split())
    assert (outcome.status, f"{name}: truncated" in outcome.err) == (1, True)
