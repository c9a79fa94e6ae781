"""`prepare long` and `train` cut a recording whose transcript has no times."""

import csv
import json
import logging

import numpy as np
import pytest
from sounds import SAMPLE, write_audio

from wordctc import audio
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.config import EncoderConfig
from wordctc.training.speech import Splits

CLINIC = "The doctor prescribed tirzepatide for her diabetes."
UNSAID = '"Nobody ever said these 12 words," which the typist copied from somewhere else.'


@pytest.fixture(scope="module")
def talk(english, tmp_path_factory):
    """A folder with two sentences as one recording, and the second in which the first ends."""
    first, second = audio.read(SAMPLE), audio.read(SAMPLE.with_name("clinic.flac"))
    folder = tmp_path_factory.mktemp("talk")
    write_audio(folder / "Talk.flac", np.concatenate([first, np.zeros(8000), second]))
    return folder, len(first) / 16_000


@pytest.fixture(autouse=True)
def _one_encoder(english, monkeypatch):
    encoder = english.encoder
    monkeypatch.setattr(EncoderConfig, "open", lambda *_: encoder)


def test_speech_with_no_text_is_reported_and_left_out(talk, cli, tmp_path):
    folder, boundary = talk
    (folder / "talk.TXT").write_text(f"Dr. Lee: {CLINIC}\r\n", encoding="utf-8-sig")
    assert cli("prepare", "long", folder, tmp_path / "a.jsonl").status == 0
    (utterance,) = read_manifest(tmp_path / "a.jsonl")
    assert utterance.text == CLINIC
    assert utterance.offset == pytest.approx(boundary + 0.25, abs=0.5)
    table = (tmp_path / "a.disagreements.tsv").read_text().splitlines()
    (row,) = csv.DictReader(table, delimiter="\t")
    assert (row["id"], row["kind"], row["text"]) == ("Talk.flac", "missing text", "")
    assert float(row["start"]) < 1 < float(row["end"]) < boundary


def test_another_recordings_transcript_is_refused_and_nothing_is_written(talk, cli, tmp_path):
    (other := tmp_path / "other.txt").write_text(UNSAID)
    outcome = cli("prepare", "long", talk[0] / "Talk.flac", tmp_path / "a", "--transcript", other)
    assert outcome.status == 1
    assert "Talk.flac: only 0 of 18 words heard" in outcome.err
    assert list(tmp_path.iterdir()) == [other]


def test_a_recording_without_a_transcript_is_named(cli, tmp_path):
    outcome = cli("prepare", "long", SAMPLE, tmp_path / "a.jsonl")
    assert outcome.status == 1
    assert "no transcript beside it, such as sample.txt" in outcome.err


def test_training_cuts_its_long_lines_alone(talk, english, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("wordctc.training.speech.LONGEST_LINE_SECONDS", talk[1] + 1)
    first = english.transcribe(SAMPLE).text
    texts = {"long": f"{first} {UNSAID} {UNSAID} {CLINIC}", "wrong": f"{UNSAID} " * 3}
    lines = [
        {"id": id, "audio_filepath": str(talk[0] / "Talk.flac"), "text": t}
        for id, t in texts.items()
    ]
    lines.append({"id": "short", "audio_filepath": str(SAMPLE), "text": texts["wrong"]})
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    with caplog.at_level(logging.INFO):
        speech = Splits.read([str(tmp_path / "a.jsonl")], (), 0)
    assert [example.text for example in speech.train] == [first, CLINIC, texts["wrong"]]
    assert "extra text at" in caplog.text
    assert "left out 1 utterance(s) that cannot be aligned: wrong: only" in caplog.text
