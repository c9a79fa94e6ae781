"""Putting listed words right in another recogniser's transcript, on real sound."""

import json
import re
import stat

import numpy as np
import pytest
from sounds import SAMPLE

import wordctc
from benchmarks.loudness import short_turns
from wordctc import Word, audio
from wordctc.corpus.utterance import Utterance
from wordctc.recognition.mending import Speech, mend, mend_file
from wordctc.recognition.recognizer import Options
from wordctc.transcript_files.plain import read_plain

CLINIC = SAMPLE.with_name("clinic.flac")
HEARD = "The doctor switched her from aspirin to a pixaban last week."
RIGHT = HEARD.replace("a pixaban", "apixaban")
OTHER = "Our quarterly revenue grew faster than anyone expected, said a pixaban analyst."
FRENCH = "Nous avons reçu la lettre de Pixaban hier soir, et personne ne peut répondre."
FORMATS = {
    "a.txt": "\ufeffDR LEE: {}\r\n\r\n",
    "a.srt": "1\r\n00:00:00,000 --> 00:00:03,500\r\n<i>{}</i>\r\n",
    "a.vtt": "WEBVTT\n\nNOTE a pixaban\n\n00:00.000 --> 00:03.500 line:0\n<v Lee>{}\n",
    "a.json": '{{"text": " {0}", "segments": [{{"start": 0.0,"end": 3.50, "text": " {0}"}}]}}',
}


@pytest.fixture
def decoder(english):
    return english.decoder(Options(), ["apixaban"])


@pytest.fixture
def run(cli, english, tmp_path, monkeypatch):
    """`wordctc mend` with a list of one drug, on the model that is already open."""
    monkeypatch.setattr("wordctc.load", lambda *_: english)
    (tmp_path / "words.txt").write_text("apixaban\n")
    yield lambda *arguments: cli("mend", *arguments, "--words", tmp_path / "words.txt")
    english.remove_words(["apixaban"])


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_is_mended_in_place_and_every_other_byte_stays(run, tmp_path, name):
    (path := tmp_path / name).write_bytes(FORMATS[name].format(HEARD).encode())
    path.chmod(0o600)
    assert run(SAMPLE, path, "--output", path).status == 0
    assert path.read_bytes() == FORMATS[name].format(RIGHT).encode()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_changes_have_the_time_at_which_the_word_was_heard(run, tmp_path):
    (path := tmp_path / "a.txt").write_text(HEARD)
    done = run(SAMPLE, path, "--format", "changes", "--explain")
    time, *cells = done.out.rstrip("\n").split("\t")
    assert cells == ["a pixaban", "apixaban", "her from aspirin to [apixaban] last week."]
    assert "0:00:01.7" <= time <= "0:00:02.2"
    assert 'wrote "apixaban" for "a pixaban"' in done.err
    assert run(SAMPLE, path, "--format", "changes", "--output", path).status == 2


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.txt", OTHER, "a.txt: only 0 of .* another recording's"),
        ("a.txt", OTHER.replace("a pixaban", "one"), "another recording's"),
        ("a.txt", FRENCH, "it is not English"),
        ("a.srt", "1\n00:00:00,000 --> soon\nHello\n", "a.srt:2: expected times"),
        ("a.json", '{\n"text": "a",}', "a.json:2: not valid JSON"),
    ],
    ids=["another", "another with no candidate", "French", "SubRip", "JSON"],
)
def test_a_bad_transcript_is_refused_and_stays_as_it_was(run, tmp_path, name, text, cause):
    (path := tmp_path / name).write_text(text)
    done = run(SAMPLE, path, "--output", path)
    assert (done.status, path.read_text()) == (1, text)
    assert re.search(cause, done.err.splitlines()[-1])


def test_a_manifest_keeps_its_bad_lines_and_names_them(run, tmp_path):
    def manifest(text):
        lines = [(SAMPLE, text), ("gone.wav", HEARD), (SAMPLE, None), (SAMPLE, OTHER), (SAMPLE, "")]
        records = ({"id": i, "text": t, "audio_filepath": str(p)} for i, (p, t) in enumerate(lines))
        return "\r\n\r\n".join(map(json.dumps, records)).encode()

    (path := tmp_path / "m.jsonl").write_bytes(manifest(HEARD))
    done = run(path, "--output", path)
    assert (done.status, path.read_bytes()) == (1, manifest(RIGHT))
    faults = done.err.splitlines()[-3:]
    for fault, name in zip(
        faults, ["gone.wav", 'm.jsonl:5: no "text"', "m.jsonl:7: "], strict=True
    ):
        assert name in fault


def test_a_wrong_call_is_refused(run, tmp_path):
    (path := tmp_path / "a.txt").write_text(HEARD)
    for arguments in ([SAMPLE], ["m.jsonl", path], [SAMPLE, path, "--output", SAMPLE]):
        assert run(*arguments).status == 2


def test_a_string_or_timed_words_give_a_transcript(english, decoder):
    mended = english.mend(audio.read(SAMPLE), HEARD, 16_000, add_words=["apixaban"])
    assert mended.text == RIGHT
    assert [(w.text, w.heard) for w in mended.words if w.added] == [("apixaban", "a pixaban")]
    given = [Word(text, i / 4, i / 4 + 0.2, 0.7) for i, text in enumerate(HEARD.split())]
    words = english.mend(SAMPLE.read_bytes(), given, add_words=["apixaban"]).words
    assert [*words[:7], *words[8:]] == [*given[:7], *given[9:]]
    assert (words[7].text, words[7].start, words[7].end) == ("apixaban", 1.75, 2.2)
    with pytest.raises(wordctc.InputError, match="expected a string"):
        mend(decoder, SAMPLE, HEARD.split())


def test_the_sound_keeps_a_word_that_is_spelt_like_an_entry(english):
    assert mend(english.decoder(Options(), ["asparin", "aspiring"]), SAMPLE, RIGHT).text == RIGHT


def test_stretches_that_were_not_said_are_left_alone_and_counted(decoder, caplog):
    assert mend(decoder, SAMPLE, f"{FRENCH} {HEARD} {OTHER}").text == f"{FRENCH} {RIGHT} {OTHER}"
    assert "1 stretch(es) not matching the audio, at " in caplog.text
    assert "1 stretch(es) in another language" in caplog.text


def test_only_the_stretch_around_a_candidate_is_heard(english, decoder):
    filler, heard = english.transcribe(CLINIC).text, []
    samples = np.concatenate([*[audio.read(CLINIC)] * 9, audio.read(SAMPLE), audio.read(CLINIC)])
    source = audio.source_of(samples, 16_000)
    seconds, encode = Speech.of(english.encoder, Utterance("", SAMPLE), source)
    speech = Speech(seconds, lambda a, b: heard.append(b - a) or encode(a, b))
    text = " ".join([*[filler] * 9, HEARD, filler])
    mended = mend_file(decoder, speech, read_plain(text), "a.txt")
    assert mended.transcript.text == text.replace(HEARD, RIGHT)
    assert sum(heard) < seconds / 2


def test_the_right_transcript_of_a_short_answer_is_never_refused(english, data):
    turns = [turn for turn in short_turns(data) if len(turn.text.split()) <= 3]
    assert len(turns) > 20
    for turn in turns:
        assert english.mend(turn.samples, turn.text, 16_000, add_words=["Ubuntu"]).text == turn.text
