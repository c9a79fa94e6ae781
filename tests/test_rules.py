"""What no entry may do, even where the sound would allow it: each rule on a hundred cases."""

import itertools
import random
import string

import pytest

from wordctc import Transcript, Word, WordCTC
from wordctc.text.dictionary import homophones
from wordctc.text.english import is_ordinary
from wordctc.text.numbers import ROMAN, cardinal, ordinal
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.vocabulary.hypothesis import Hypothesis

NUMERALS = {value: numeral.upper() for numeral, value in ROMAN.items()}


@pytest.fixture(scope="module")
def apply():
    """A recogniser whose decoder likes any other words as well as its own."""
    head = WordCTC.load()

    def run(text, *entries, boost=None):
        words = tuple(Word(word, i, i + 1, 0.5) for i, word in enumerate(text.split()))
        hypothesis = Hypothesis(
            Transcript(words), not text.islower(), force=lambda others: [(0.0, -2.0)] * len(others)
        )
        return head.vocabulary(entries, boost).apply(hypothesis)

    return run


def test_a_number_never_changes_however_it_is_written(apply):
    ways = (cardinal, str, NUMERALS.get, lambda value: NUMERALS[value].lower())
    rng = random.Random(0)
    for said, listed in rng.sample(list(itertools.permutations(range(1, 21), 2)), 100):
        text = f"He has type {rng.choice(ways)(said)} diabetes."
        entry = f"type {rng.choice(ways[:3])(listed)} diabetes"
        assert apply(text, entry, boost=20).text == text


@pytest.mark.parametrize("value", range(1, 13))
def test_the_same_number_takes_the_entrys_form(apply, value):
    entry = f"Henry {NUMERALS[value]}"
    assert apply(f"it was henry the {ordinal(cardinal(value))}", entry).text == f"it was {entry}"
    assert apply(f"it was henry {cardinal(value)}", entry).text == f"it was {entry}"


@pytest.mark.parametrize(
    ("text", "entry"),
    [
        ("take twenty five mg daily", "5 mg"),
        ("see route sixty six", "Route 60"),
        ("in phase two hundred", "phase 2"),
        ("he has type to diabetes", "type I diabetes"),
        ("it was the ninth", "ninja"),
    ],
)
def test_no_part_of_a_number_is_taken(apply, text, entry):
    assert apply(text, entry, boost=20).text == text


def test_a_spoken_letter_never_changes(apply):
    rng = random.Random(0)
    for _ in range(100):
        said, listed, shared = rng.sample(string.ascii_uppercase, 3)
        forms = f"{said}{shared}", f"{said} {shared}".lower(), f"{said}{shared}".lower()
        text = f"she takes metformin {rng.choice(forms)} daily"
        assert apply(text, f"metformin {listed}{shared}", boost=20).text == text
        text = f"she lacks vitamin {said} today"
        assert apply(text, f"vitamin {listed}", boost=20).text == text


@pytest.mark.parametrize(
    ("text", "entry", "written"),
    [
        ("i have to do that", "to-do", None),
        ("we follow up with her", "follow-up", None),
        ("please check in early", "Check-in", None),
        ("add it to my to do list", "to-do", "add it to my to-do list"),
        ("book a follow up", "follow-up", "book a follow-up"),
        ("she peeled an apple", "Apple", None),  # the dictionary respells these two
        ("the arrow hit the target", "Target", None),
        ("i left my glove", "GloVe", None),
        ("patch the kernel", "Colonel", None),
        ("I gave it to Sam.", "SAM", None),
        ("i gave it to sam", "SAM", None),
        ("wipe it with a rag", "RAG", None),
        ("she works at nasa", "NASA", "she works at NASA"),
        ("ask google", "Google", "ask Google"),
        ("it threw a type error", "TypeError", "it threw a TypeError"),
        ("call calculate total", "calculate_total", "call calculate_total"),
        ("call calculate underscore total", "calculate_total", "call calculate_total"),
        ("We moved from.NET last year.", ".NET", "We moved from .NET last year."),
        ("we moved from dot net", ".NET", "we moved from .NET"),
        ("It is ASP.NET now.", ".NET", None),
        ("time for q and a now", "Q&A", "time for Q&A now"),
        ("Time for Q and A, now.", "Q&A", "Time for Q&A, now."),
    ],
)
def test_case_and_symbols(apply, language_model, text, entry, written):
    assert apply(text, entry).text == (written or text)


def test_no_name_takes_the_ordinary_word_that_it_sounds_like(apply, data, language_model):
    rng, cases = random.Random(0), []
    for line in rng.sample(next((data / "text").iterdir()).read_text().splitlines(), 400):
        words = plain_words(line)
        names = [n for w in words if is_ordinary(w) for n in homophones(w) if n.isalpha()]
        names = [name for name in names if not is_ordinary(name) and name not in words]
        cases += [(" ".join(words), rng.choice(names).title())] if names else []
    assert len(cases) >= 100
    # This decoder would let an entry have any word, so only the homophone's own places count.
    swapped = [
        edit
        for text, name in cases[:100]
        for edit in apply(text, name).edits
        if edit.is_made and text_of(edit.heard) in homophones(name.lower())
    ]
    assert swapped == []


@pytest.mark.parametrize("around", ["for {}", "{} to", "the {}", "{} um", "we {} at"])
def test_an_entry_takes_no_word_beside_the_one_that_it_mends(apply, around):
    long = [word for word in WordCTC.load().lexicon.words[30_000:] if len(word) > 9]
    for word in [word for word in long if word.isalpha() and not word.endswith("s")][:20]:
        entry = word + "ic"
        written = apply(around.format(word), entry, boost=10).text
        assert written == around.format(entry)


@pytest.mark.parametrize("word", ["gratuitous", "hopelessness"])
def test_a_last_s_that_is_no_plural_gives_an_entry_none(apply, word):
    assert apply(word, word + "ic", boost=10).text == word + "ic"


def test_a_close_call_names_the_rule_that_decided(apply):
    (refused,) = apply("It is a phase III trial.", "phase II").refused
    assert (refused.text, refused.heard) == ("phase II", "phase III")
    assert refused.reason == "a number never changes"
    assert apply("The weather is lovely.", "leather jacket", "lively").refused == ()


@pytest.mark.parametrize(
    ("said", "other"),
    [("maxima", "minima"), ("hypokalemia", "hyperkalemia"), ("warsaw", "walsall")],
)
def test_a_phrase_takes_no_listed_word_that_was_recognised_exactly(apply, said, other):
    text = f"there was one {said} then"
    assert apply(text, f"one {other} :15").text.endswith(f"one {other} then")
    assert apply(text, f"one {other} :15", said).text.endswith(f"one {said} then")
