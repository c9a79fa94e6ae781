import json

import numpy as np
import pytest
import torch
from sounds import hum, write_audio

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings import context
from wordctc.encoders.features import Features

CLEAN = "recording,word,start,end\nu0,red,0.16,0.4\nu0,café,0.56,0.8\n"
EXPECTED = [("red", 0.16, 0.24), ("café", 0.56, 0.24)]


@pytest.fixture
def cut(cli, hummed, tmp_path):
    def run(times, *options, name="times.csv", manifest=hummed / "train.jsonl"):
        (tmp_path / name).write_bytes(times.encode())
        output = tmp_path / "words.jsonl"
        options += ("--times", tmp_path / name, "--output", output)
        outcome = cli("embed", "segments", manifest, *options)
        return outcome, read_manifest(output) if output.exists() else []

    return run


@pytest.mark.parametrize(
    "times",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        "Word times, checked\n\n" + CLEAN.replace(",", ";") + ";;;\n",
        ',Word,File name,Start (s),Duration\n0,red,0.wav,0.16,0.24\n1,"café",0,0.56,0.24\n',
        CLEAN + "u0,red,0.16,0.4\nelsewhere,red,0,1\n",
        CLEAN + "Total,,,\n",
        CLEAN + "u0 Total,2,0.72,1.2\nGrand Total,2,0.72,1.2\n",
        CLEAN + ",TOTAL:,,0.48\n",
        (CLEAN + "Total,,,\n").replace(",", "\t"),
    ],
)
def test_a_table_is_read_however_it_was_saved(cut, times):
    outcome, segments = cut(times)
    assert (outcome.status, [(s.text, s.offset, s.duration) for s in segments]) == (0, EXPECTED)


def test_a_ctm_is_matched_by_recording_channel_and_time(cut, tmp_path):
    write_audio(tmp_path / "call.wav", np.zeros((48_000, 2)))
    line = {"audio_filepath": "call.wav", "duration": 1.0}
    sides = [(0, 0, "ann"), (2, 0, "ann again"), (0, 1, "bob")]
    lines = [line | {"offset": t, "channel": c, "speaker": who} for t, c, who in sides]
    (tmp_path / "m.jsonl").write_text("\n".join(map(json.dumps, lines)))
    ctm = ";; note\ncall B 0.1 0.3 yes\ncall A 2.2 0.3 no\ncall A 1.4 0.2 gap\nCALL 1 0.5 0.1 hi"
    outcome, segments = cut(ctm, name="t.ctm", manifest=tmp_path / "m.jsonl")
    found = [(s.text, s.speaker) for s in segments]
    assert found == [("yes", "bob"), ("no", "ann again"), ("hi", "ann")]
    assert "1 word(s) lie in no utterance" in outcome.err


def test_the_spoken_word_total_is_no_row_of_sums(cut):
    outcome, segments = cut("word,file,start,end\nTotal,u0,0.16,0.4\nTotal,,0.16,0.4\n")
    assert [s.text for s in segments] == ["Total"] and "no utterance" not in outcome.err


def test_short_words_can_be_left_out(cut):
    assert [s.text for s in cut(CLEAN, "--min-letters", 4)[1]] == ["café"]
    assert "no word segment is left" in cut(CLEAN, "--min-seconds", 0.3)[0].err


@pytest.mark.parametrize(
    ("row", "message", "kept"),
    [
        ("u0,fox,90,91", "times.csv:4: starts at 90 s", 2),
        ("u0,fox,1,91", "times.csv:4: ends at 91 s", 2),
        ("u0,42,1,1.2", "times.csv:4: the word '42' has no letters", 2),
        ("u0,fox,1.2,1", "times.csv:4: the end, 1, lies before the start", 0),
        ('u0,fox,"1,1",1.2', "times.csv:4: the start must be seconds", 0),
        ("u0,fox,1,1,1,2", "times.csv:4: more than 4 columns", 0),
    ],
)
def test_a_bad_row_is_named(cut, row, message, kept):
    outcome, segments = cut(CLEAN + row)
    assert (outcome.status, len(segments)) == (1, kept) and message in outcome.err


def test_a_table_needs_a_heading_and_some_word_in_the_manifest(cut):
    assert "heading row names the columns" in cut("u0,red,0.16,0.4")[0].err
    assert "none of its words" in cut(CLEAN.replace("u0", "other"))[0].err


def test_a_long_recording_is_heard_only_around_the_stretch(tmp_path, monkeypatch):
    monkeypatch.setattr(context, "ENCODED_SECONDS", 2.0)
    monkeypatch.setattr(context, "OVERLAP_SECONDS", 0.5)
    path = write_audio(tmp_path / "long.wav", hum("red fox " * 10))  # 0.4 s a word
    red, again, fox = (Utterance("", path, offset=t, duration=0.24) for t in (0.16, 4.96, 5.36))
    (heard,) = context.contexts(Features("mfcc"), [again, fox])
    assert len(heard.frames) == 300
    cuts = context.cut_frames(Features("mfcc"), [red, again, fox])
    first, same, other = (frames.float().flatten() for frames in cuts)
    assert torch.cosine_similarity(first, same, 0) > 0.6 > torch.cosine_similarity(first, other, 0)


def test_forced_alignment_agrees_with_the_montreal_aligner(cli, english, data, tmp_path):
    audio = data / "LibriSpeech/dev-other/4515/11057/4515-11057-0045.opus"
    line = {"audio_filepath": str(audio), "text": english.transcribe(audio).text}
    (tmp_path / "m.jsonl").write_text(json.dumps(line))
    for name, options in (("ours", ()), ("theirs", ("--times", data / "word-times/dev-other.csv"))):
        cli("embed", "segments", tmp_path / "m.jsonl", "--output", tmp_path / name, *options)
    ours = {segment.text: segment for segment in read_manifest(tmp_path / "ours")}
    theirs = read_manifest(tmp_path / "theirs")
    assert theirs
    for word in theirs:
        assert ours[word.text].offset == pytest.approx(word.offset, abs=0.2)
        assert ours[word.text].duration == pytest.approx(word.duration, abs=0.25)
