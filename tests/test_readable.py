"""Digits, fillers and the lines of changes."""

import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sounds import hum, write_audio
from test_published import TDT, published

from wordctc import audio
from wordctc.text.readings import readings
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.text.transcript import Edit, Transcript, Word
from wordctc.text.wordlist import Entry
from wordctc.writing.readable import Style


def said(text, start=0.0, channel=None):
    """A word a half second. `New<old_words` was added in place of those."""
    words = []
    for place, written in enumerate(text.split()):
        new, _, old = written.partition("<")
        at, heard = start + place / 2, old.replace("_", " ") or None
        words.append(Word(new, at, at + 0.4, 0.9, channel, bool(old), heard))
    return Transcript(tuple(words))


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("twenty five percent of three hundred and twelve dollars", "25% of $312"),
        ("five per cent or zero point five percent", "5% or 0.5%"),
        ("five dollars and five cents or one euro", "$5.05 or €1"),
        ("five dollars and fifty people", "$5 and 50 people"),
        (
            "two point five million dollars for two million people",
            "$2.5 million for 2 million people",
        ),
        ("a hundred and one of fifteen hundred dollars", "101 of $1,500"),
        ("in nineteen eighty four and nineteen oh five", "in 1984 and 1905"),
        ("two thousand and five or twelve thousand", "2005 or 12,000"),
        ("on march third twenty twenty four", "on march 3rd 2024"),
        ("the first of May, her twenty first birthday", "the 1st of May, her 21st birthday"),
        ("at ten thirty or seven p m or nine oh five a m", "at 10:30 or 7 p m or 9:05 a m"),
        ("call five five five oh one two three", "call 5550123"),
        ('"Twenty-five," he said. Ten, twenty, thirty.', '"25," he said. 10, 20, 30.'),
        ("In 1984, twenty people died.", "In 1984, 20 people died."),
        ("give one point twenty five or two milligrams", "give 1.25 or 2 milligrams"),
        ("they raised one billion two hundred million dollars", "they raised $1,200,000,000"),
        ("two to three million dollars", "2 to 3 million dollars"),
        ("between five and ten percent", "between 5 and 10%"),
        ("from nineteen eighty to nineteen ninety", "from 1980 to 1990"),
        ("the nineteen eighty four election", "the 1984 election"),
        ("in two thousand twenty we opened stores", "in 2020 we opened stores"),
        ("in two thousand twenty revenue grew", "in 2020 revenue grew"),
        ("in two thousand one the towers fell", "in 2001 the towers fell"),
        ("in nineteen ninety people died", "in 1990 people died"),
        ("about two thousand twenty people died", "about 2020 people died"),
        ("In two thousand twenty, people died.", "In 2020, people died."),
        ("five feet eleven in room one oh one", "5 feet 11 in room 101"),
        ("oh twenty came at minus five degrees", "oh 20 came at -5 degrees"),
        ("Forty<fourty Two<too and twelve", "Forty Two and 12"),
    ],
)
def test_numbers_are_written_as_people_write_them(spoken, written):
    assert Style(digits=True)(said(spoken)).text == written


@pytest.mark.parametrize(
    "text",
    [
        *("one of them", "no one knows", "one or two things", "the first second third time"),
        *("you may first ask", "a twenty second delay", "two thirds", "a tenth of it"),
        *("a few hundred people", "thanks a million", "fifty fifty", "one point of view"),
        *("oh i see o lord", "hundreds in their twenties", "one two three go", "It cost $25.", ""),
    ],
)
def test_what_is_no_amount_stays(text):
    assert Style(digits=True)(said(text)) == said(text)


@pytest.mark.parametrize(
    "text",
    [
        *("fifteen twenty minutes", "one twenty over eighty", "two or three hundred dollars"),
        *("nineteen ninety nine a month", "at one point two people left", "Forty, two."),
        *("take two hundred milligram tablets", "a hundred dollar bill", "twenty first graders"),
        *("five dollars fifty", "it costs five dollars and fifty", "a million and a half"),
        *("between a hundred and twenty", "we meet at twenty to five", "the ninth and tenth"),
        *("he weighed in at two twenty", "the meeting is at two twenty baker street"),
        *("tested negative twenty times", "one two three four", "five and twenty", "half ten"),
        *("One hundred twenty-five-year-olds", "eleven and three-quarter miles", "two or 300"),
        *("We saw Twelfth Night.", "twenty One<won", "Ten dom jest bardzo duży."),
    ],
)
def test_what_has_two_readings_or_cannot_be_converted_whole_stays(text):
    assert Style(digits=True)(said(text)) == said(text)


@pytest.mark.parametrize("cue", ["in", "since", "by", "in june", "on may third"])
@pytest.mark.parametrize(
    "rest",
    [
        *("two thousand twenty people died", "two thousand and twenty people died"),
        *("nineteen eighty four people died", "twenty twenty three new stores opened"),
        *("nineteen hundred twelve of them left", "two thousand five hundred were killed"),
        *("two thousand twenty percent had left", "two thousand one man died"),
        *("two thousand twenty million people voted", "two thousand five point five tons fell"),
    ],
)
def test_a_year_that_may_end_in_a_count_stays(cue, rest):
    assert Style(digits=True)(said(f"{cue} {rest}")).text.endswith(rest)


@given(st.integers(2100, 999_999))
def test_a_number_read_aloud_comes_back_with_its_times(value):
    spoken = next(way for way in readings(Entry(str(value)), ENGLISH_LETTERS) if "thousand" in way)
    words = Style(digits=True)(said(f"about {spoken} people")).words
    assert [word.text for word in words] == ["about", f"{value:,}", "people"]
    assert (words[1].start, words[1].end) == (0.5, said(f"about {spoken}").words[-1].end)


def test_no_number_spans_a_pause_or_two_speakers():
    paused = Transcript(said("twenty").words + said("five", 2).words)
    assert Style(digits=True)(paused) == paused  # it may be one number or two
    both = Transcript(said("twenty").words + said("five", 0.5, channel=1).words)
    assert Style(digits=True)(both).text == "20 five"


NUMBERISH = (
    "a and oh o zero one two ten twenty hundred thousand million point first second twentieth "
    "thirds percent dollars cents may of at am um x<y"
)


@given(st.lists(st.sampled_from(NUMBERISH.split()), max_size=8))
def test_any_words_keep_their_order_and_their_added_words(texts):
    before = said(" ".join(texts))
    after = Style(digits=True, fillers=False)(before).words
    times = [time for word in after for time in (word.start, word.end)]
    assert times == sorted(times)
    assert [w for w in after if w.added] == [w for w in before.words if w.added]


@pytest.mark.parametrize(
    ("spoken", "written"),
    [
        ("uh i um think so uhm", "i think so"),
        ("Um, uh, we left. Er, then it rained.", "We left. Then it rained."),
        ("It was the, uh, red one, um.", "It was the red one."),
        ("Well, um, is it, uh?", "Well, is it?"),
        ("Yes. Um. Um... okay.", "Yes. Okay."),
        ('She said, "Um, no, uh."', 'She said, "No."'),
        ("Um, iPhone sales. Uh, kubectl<cube_cuttle too.", "iPhone sales. kubectl too."),
        ("uh huh the ER uh-huh to err Um<um", "uh huh the ER uh-huh to err Um"),
        ("Um.", ""),
        ("i er think so", "i think so"),
        ("Uh, uh, it is, er, fine. Um, oh, I see.", "It is fine. Oh, I see."),
        ("I UM THINK THE ER IS FULL", "I THINK THE ER IS FULL"),
        ("twenty um five or 5 uh 20", "twenty, five or 5, 20"),
        ("Two hundred and, um, fifty.", "Two hundred and, fifty."),
    ],
)
def test_fillers_go_and_leave_good_sentences(spoken, written):
    assert Style(fillers=False)(said(spoken)).text == written


def test_every_side_and_hypothesis_is_rewritten():
    one = said("um twenty two")
    whole = Style(digits=True, fillers=False)(replace(one, nbest=(one,), sides=(one,)))
    assert [whole.text, whole.nbest[0].text, whole.sides[0].text] == ["22"] * 3


@pytest.mark.parametrize(
    "text",
    [
        *("Ich weiß nicht, ob er um acht Uhr mit der Bahn kommt.", "Er kommt.", "Um acht."),
        *("Tenho um carro.", "Um momento.", "uh uh i did not", "Uh, uh.", "uh oh"),
        *("he is in the er", "er visits are up", "take metformin er daily"),
    ],
)
def test_what_only_looks_like_a_filler_stays(text):
    assert Style(fillers=False)(said(text)) == said(text)


def test_the_edits_and_the_heard_words_stay():
    heard = said("um twenty two fox")
    zorro = replace(heard.words[3], text="Zorro", added=True, heard="fox")
    edited = heard.edited([Edit("Zorro", "Zorro", heard.words[3:], (zorro,), 0.9, first=3)])
    styled = Style(digits=True, fillers=False)(edited)
    assert (styled.text, styled.edits, styled.heard) == ("22 Zorro", edited.edits, heard.words)


@pytest.mark.parametrize("name", [None, TDT])
def test_recordings_of_numbers_and_fillers(english, data, name):
    folder, model = data / "faults/style", published(name) if name else english
    lines = map(json.loads, (folder / "cases.jsonl").read_text().splitlines())
    cases = [case for case in lines if case.get("model") == name and "--words" not in case["flags"]]
    assert cases
    for case in cases:
        style = Style("digits" in case["flags"], "--no-fillers" not in case["flags"])
        text = style(model.transcribe(folder / case["audio_filepath"])).text
        phrases = case["contains"] + case["lacks"]
        held = [p for p in phrases if re.search(rf"(?<![\w'-]){re.escape(p)}(?![\w'-])", text)]
        assert held == case["contains"], text


@pytest.mark.parametrize("live", [[], ["--live"]], ids=["file", "live"])
def test_transcribe_prints_only_the_changes(cli, tiny, tmp_path, live):
    (words := tmp_path / "words.txt").write_text("Zorro = fox\n")
    command = ["transcribe", write_audio(tmp_path / "a.wav", hum("red fox runs")), "--model", tiny]
    done = cli(*command, "--words", words, "--format", "changes", *live)
    assert done.out.split("\t")[1:] == ["fox", "Zorro", "red [Zorro] runs\n"]
    assert cli(*command, "--format", "changes").status == 2
    assert cli(*command, "--no-fillers", "--language", "de").status == 2


@pytest.mark.parametrize("live", [[], ["--live"]], ids=["file", "live"])
def test_transcribe_writes_digits(cli, english, data, tmp_path, monkeypatch, live):
    monkeypatch.setattr("wordctc.load", lambda *_: english)
    path = write_audio(tmp_path / "a.wav", audio.read(data / "dictation/dictation.opus", 46.5, 6))
    assert "800 by 600" in cli("transcribe", path, "--numbers", "digits", "--no-fillers", *live).out
