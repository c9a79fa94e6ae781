"""Speakers from RTTM files, paragraphs, and Python's way to all that the command writes."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from sounds import hum, write_audio

import wordctc
from wordctc import InputError, Transcript, Word
from wordctc.corpus.utterance import Utterance
from wordctc.writing.speakers import SpeakerTurn, turns_by_recording, with_speakers
from wordctc.writing.turns import paragraphs

# It has each thing that NIST's definition allows beside plain turns.
NIST = """;; a comment
SPKR-INFO call 1 <NA> <NA> <NA> adult_female Ann <NA>
SPKR-INFO call 1 <NA> <NA> <NA> unknown SPEAKER_01 <NA> <NA>
SEGMENT call 1 0.0 9.0 <NA> eval Ann <NA>
SPEAKER call 1 0.10 1.9* <NA> <NA> Ann 0.9
LEXEME call 1 0.2 0.3 red lex Ann <NA>

speaker\tcall  1 2 3.5 <NA> <NA> SPEAKER_01 <NA> <NA>
"""
TURNS = [SpeakerTurn(0.1, 2.0, "Ann"), SpeakerTurn(2.0, 5.5, "SPEAKER_01")]


def turns_in(tmp_path, text, *names):
    (path := tmp_path / "call.rttm").write_text(text, newline="")
    return turns_by_recording(path, [Utterance(n, Path(n)) for n in names or ["calls/Call.wav"]])


def said(text, start=0.0):
    times = ((word, start + i / 2) for i, word in enumerate(text.split()))
    return tuple(Word(word, time, time + 0.4, 1.0) for word, time in times)


def test_a_file_that_nist_accepts_gives_its_turns(tmp_path):
    assert turns_in(tmp_path, "\ufeff" + NIST.replace("\n", "\r\n")) == {"call": TURNS}
    assert turns_in(tmp_path, NIST) == {"call": TURNS}
    if not shutil.which("sctk"):
        pytest.skip("needs NIST's SCTK")
    (tmp_path / "call.rttm").write_text(NIST.replace("speaker\t", "SPEAKER\t"))
    command = ["sctk", "rttmValidator", "-u", "-i", tmp_path / "call.rttm"]
    checked = subprocess.run(command, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout


@pytest.mark.parametrize("name", ["Dr. Ann Lee", "Speaker 1", "0"])
def test_a_name_that_a_person_typed_stays_whole(tmp_path, name):
    (turns,) = turns_in(tmp_path, f"SPEAKER call 1 0 1 <NA> <NA> {name} <NA> <NA>").values()
    assert turns == [SpeakerTurn(0, 1, name)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("call 1 Ann 0.0 2.0 hello", "call.rttm:9: expected a line of RTTM"),
        ("SPEAKER call 1 0.5 <NA> <NA> Ann <NA> <NA>", "call.rttm:9: expected a line of RTTM"),
        ("SPEAKER call 1 0 1 <NA> <NA> Ann <NA> <NA> x 5", "call.rttm:9: expected a line of RTTM"),
        ("SPEAKER call 1 0,5 1 <NA> <NA> Ann <NA> <NA>", "call.rttm:9: the start must be seconds"),
        ("SPEAKER call 1 5 -1 <NA> <NA> Ann <NA> <NA>", "call.rttm:9: the duration must be"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        turns_in(tmp_path, NIST + line)


def test_turns_go_only_to_their_own_recording(tmp_path, caplog):
    assert turns_in(tmp_path, NIST, "call.wav", "b.wav") == {"call": TURNS, "b": []}
    assert "no turns for 1 recording(s), such as 'b.wav'" in caplog.text
    assert turns_in(tmp_path, NIST, "b.wav") == {"b": TURNS}
    assert "taking the turns of 'call'" in caplog.text
    with pytest.raises(InputError, match="it names others, such as 'call'"):
        turns_in(tmp_path, NIST, "a.wav", "b.wav")


def test_a_word_goes_to_the_turn_that_covers_it_or_is_near():
    words = said("one two three four five") + said("near", 4) + said("far", 20)
    turns = [SpeakerTurn(0, 1.1, "Ann"), SpeakerTurn(0.5, 0.9, "Cy"), SpeakerTurn(1.1, 3, "Bo")]
    labelled = with_speakers(Transcript(words), turns)
    assert labelled.render("txt") == "Ann: one two\nBo: three four five near\nfar\n"
    assert labelled.render("srt").splitlines()[2::4] == [
        *("Ann: one two", "Bo: three four five", "Bo: near", "far")
    ]


def test_each_channel_takes_its_own_turns():
    turns = [SpeakerTurn(0, 9, "agent", "1"), SpeakerTurn(0, 9, "caller", "2")]
    assert with_speakers(Transcript(said("hi")).on_channel(1), turns).words[0].speaker == "caller"


def test_words_of_a_real_meeting_get_their_speakers(english, data, tmp_path):
    rows = [line.split() for line in (data / "ami/ref.stm").read_text().splitlines()]
    (rttm := tmp_path / "ami.rttm").write_text(
        "".join(
            f"SPEAKER {name} 1 {start} {float(end) - float(start):.2f} <NA> <NA> {who} <NA> <NA>\n"
            for name, _, who, start, end, *_ in rows
        )
    )
    words = english.transcribe(data / "ami/dev00.flac", speakers=rttm).words
    speakers = {word.text: word.speaker for word in words}
    expected = {"ready": "MEE009", "group": "MEE009", "would": "MEE012", "role": "MEE009"}
    assert {text: speakers[text] for text in expected} == expected


def test_paragraphs_end_at_a_long_pause_and_long_ones_at_a_sentence():
    long = said("word " * 59 + "end. Then " + "word " * 59)
    texts = [p.text.split() for p in paragraphs(Transcript(long + said("later", 63)))]
    assert [(len(words), words[-1]) for words in texts] == [
        (60, "end."),
        (60, "word"),
        (1, "later"),
    ]


@given(st.lists(st.text("ab1_*`[]()<>&#;~\\!-.|=", min_size=1, max_size=6), min_size=1))
def test_markdown_shows_users_text_as_text(words):
    text, label = " ".join(words), words[0]
    markdown = with_speakers(Transcript(said(text, 3661)), [SpeakerTurn(0, 9999, label)])
    _, inline, _ = MarkdownIt().enable("strikethrough").parse(markdown.render("md"))
    assert [(token.type, token.content) for token in inline.children] == [
        *(("text", "[1:01:01] "), ("strong_open", ""), ("text", f"{label}:")),
        *(("strong_close", ""), ("text", f" {text}")),
    ]


@pytest.fixture
def call(tiny, tmp_path, monkeypatch):
    """A recording whose speaker changes after the second of its four words."""
    monkeypatch.chdir(tmp_path)
    write_audio("call.wav", hum("red jay runs home"))
    change = wordctc.load(tiny).transcribe("call.wav").words[1].end
    Path("call.rttm").write_text(
        f"SPEAKER call 1 0 {change} <NA> <NA> Ann <NA> <NA>\n"
        f"SPEAKER call 1 {change} 9 <NA> <NA> SPEAKER_01 <NA> <NA>\n"
    )
    Path("words.txt").write_text("Jay :1\n")


@pytest.mark.parametrize("format", ["txt", "md", "html", "jsonl", "srt", "vtt"])
def test_python_renders_what_the_command_writes(cli, tiny, call, format):
    options = "--words", "words.txt", "--speakers", "call.rttm", "--format", format
    outcome = cli("transcribe", "call.wav", "--model", tiny, *options)
    transcript = wordctc.load(tiny).transcribe(
        "call.wav", add_words=Path("words.txt"), speakers="call.rttm"
    )
    assert (outcome.status, outcome.out) == (0, transcript.render(format))
    assert "Ann" in outcome.out and "SPEAKER_01" in outcome.out
    if format == "md":
        paragraph = r"\[0:00:0\d\] \*\*{}:\*\* {}\n".format
        expected = paragraph("Ann", "red Jay"), paragraph("SPEAKER_01", "runs home")
        assert re.fullmatch("\n".join(expected), outcome.out)
    if format == "jsonl":
        assert json.loads(outcome.out)["words"][1]["speaker"] == "Ann"


def test_several_recordings_are_sections_of_markdown(cli, tiny, call):
    write_audio("a_.wav", hum("fox sings"))
    outcome = cli("transcribe", "a_.wav", "a_.wav", "--model", tiny, "--format", "md")
    assert outcome.out == "## a\\_.wav\n\n[0:00:00] fox sings\n\n" * 2


def test_samples_take_turns_as_tuples_and_must_be_given_again_for_html(tiny):
    samples, model = hum("red fox runs"), wordctc.load(tiny)
    transcript = model.transcribe(samples, 16_000, add_words="Fox :1", speakers=[(0, 9, "Ann")])
    assert transcript.render("txt") == "Ann: red Fox runs\n"
    with pytest.raises(InputError, match="html needs the audio"):
        transcript.render("html")
    assert '"audio":"GkXf' in transcript.render("html", samples, 16_000)  # how WebM starts
    with pytest.raises(InputError, match="start, end, name"):
        model.transcribe(samples, 16_000, speakers=[(0, 9)])


@pytest.mark.parametrize(
    "options",
    [
        ["--speakers", "call.rttm", "--format", "ctm"],
        ["--speakers", "call.rttm", "--live"],
        ["--speakers", "call.rttm", "--output", "call.rttm"],
        ["--format", "html", "--live"],
        ["--format", "html", "call.wav"],
    ],
)
def test_an_option_that_cannot_work_is_refused(cli, call, options):
    outcome = cli("transcribe", "call.wav", *options)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
