"""Added words in punctuated text, with a stand-in for the recogniser's decoder."""

import math
import string

import numpy as np
import pytest
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from wordctc import Transcript, Word, WordCTC
from wordctc.recognizers.autoregressive import Token, hypothesis_of
from wordctc.recognizers.timing import in_seconds
from wordctc.vocabulary.pronouncing import are_homophones

LETTERS = "▁" + string.printable[:94] + "éíóôçñá«»’Москва"
TOKENIZER = Tokenizer(models.BPE({letter: i for i, letter in enumerate(LETTERS)}, []))
TOKENIZER.pre_tokenizer, TOKENIZER.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
UNSURE, SURE = -1.5, -25.0


class Scripted:
    """It has written a text, a letter a frame, and finds any other so many nats less likely."""

    language = None

    def __init__(self, text, nats):
        ids, self.nats = TOKENIZER.encode(text).ids, nats
        doubt = -0.1 if nats == UNSURE else 0.0
        self.tokens = [Token(id, frame, frame + 1, doubt) for frame, id in enumerate(ids)]

    def following(self, place, count):
        return [*(token.id for token in self.tokens[place:]), -1][:count]

    def start(self, places):
        return [(place, ()) for place in places.tolist()]

    def advance(self, state, rows, ids):
        return [(state[r][0], (*state[r][1], i)) for r, i in zip(rows, ids.tolist(), strict=True)]

    def totals(self, state, rows, ids):
        longer = self.advance(state, rows, ids)
        own = (list(ids) == self.following(place, len(ids)) for place, ids in longer)
        return torch.tensor([0.0 if same else self.nats for same in own])


@pytest.fixture(scope="module")
def decode():
    head = WordCTC.load()

    def run(text, entries, nats=UNSURE):
        hypothesis = hypothesis_of(Scripted(text, nats), TOKENIZER)
        return head.vocabulary(entries).apply(hypothesis)

    return run


@pytest.mark.parametrize(
    ("heard", "entries", "written"),
    [
        ("Take terzepatide, then rest.", "tirzepatide", "Take tirzepatide, then rest."),
        ("Stop. Terzepatide helps.", "tirzepatide", "Stop. Tirzepatide helps."),
        ("We use Terzepatide here.", "tirzepatide", "We use tirzepatide here."),
        ('Is it ("a pixaban")?', "apixaban", 'Is it ("apixaban")?'),
        ("It was Kowalsky's turn.", "Kowalski", "It was Kowalski's turn."),
        ("Ask Kowalsky-Nakamora.", "Kowalski; Nakamura", "Ask Kowalski-Nakamura."),
        ("Il aime l'Ouzbekistant.", "Ouzbékistan", "Il aime l'Ouzbékistan."),
    ],
)
def test_a_misheard_entry_is_put_right_and_the_rest_stays(decode, heard, entries, written):
    assert decode(heard, [entries]).text == written
    assert decode(heard, []).text == heard


@pytest.mark.parametrize(
    ("word", "entry"), [("panting", "painting"), ("inhuman", "inhumane"), ("relieving", "reliving")]
)
def test_words_that_differ_in_a_vowel_are_no_homophones(decode, word, entry):
    assert not are_homophones(entry, word)
    assert decode(f"It was {word} then.", [entry]).text == f"It was {word} then."


@pytest.mark.parametrize(
    ("heard", "entry", "written"),
    [
        *((f"Take {b}, please.", "B12", "Take B12, please.") for b in ("B 12", "B-12", "b twelve")),
        ("Take B12.", "B-12", "Take B-12."),
        ("Iphones sell.", "iPhone", "iPhones sell."),
        ("Call Acme Inc. now.", "ACME Inc.", "Call ACME Inc. now."),
        ("We write c++.", "C++", "We write C++."),
        ("By J. K. Rowling.", "JK Rowling", "By JK Rowling."),
        ("Ask Jose.", "José", "Ask José."),
        ("Ask o'connor.", "Oconnor :30", "Ask O'Connor."),
        ("Ask D'Angelo.", "Dangelo :30", "Ask D'Angelo."),
        ("Please ask grant.", "Grant :1", "Please ask Grant."),
    ],
)
def test_an_entry_matches_however_it_was_written(decode, heard, entry, written):
    assert decode(heard, [entry], SURE).text == written


@pytest.mark.parametrize(
    ("heard", "entry", "nats"),
    [
        ("She has hypertension.", "hypotension", SURE),
        ("Take B6 daily.", "B12", SURE),
        ("Take B 12,000 times.", "B12", SURE),
        ("We grant it. Grant agrees.", "Grant", UNSURE),
        ("It is the best buy in town.", "Best Buy", UNSURE),
        ("It is a one-way street.", "A1", UNSURE),
        ("They flew to London.", "london", UNSURE),
        ("I met John. Smith was there.", "John Smith", UNSURE),
        ("Les paris sont ouverts de chaque côté.", "Paris; Cote", SURE),
        ("Llamó a María García ayer.", "Maria; Garcia", SURE),
        ("Llamó a María García ayer.", "Maria Garcia", SURE),
        ("«Москва», Москва.", "Moskva", UNSURE),
        ("...", "Kowalski", UNSURE),
        ("", "Kowalski", UNSURE),
    ],
)
def test_what_was_heard_right_is_left_to_the_byte(decode, heard, entry, nats):
    assert decode(heard, [entry], nats).text == heard


def test_a_plural_is_never_lost(decode):
    assert decode("Two Chrombooks.", ["Chromebook"]).text == "Two Chromebooks."


def test_a_word_says_what_stood_there_and_a_near_miss_is_kept(decode):
    said = "Take a pixaban, for hypertension."
    _, added, *_ = decode(said, ["apixaban"]).words
    assert (added.text, added.added, added.heard) == ("apixaban,", True, "a pixaban,")
    assert (added.start, added.end, added.confidence > 0.5) == (6, 15, True)
    taken = added.confidence
    boost = round(-0.7 - math.log(taken / (1 - taken)), 2)  # which leaves it just short
    (refused,) = decode(said, [f"apixaban :{boost}"]).refused
    assert (refused.text, refused.heard) == ("apixaban", "a pixaban,")
    assert refused.confidence == pytest.approx(1 / (1 + math.exp(0.7)), abs=0.01)
    assert decode("Please ask Grant.", ["Grant"]).refused == ()


def test_a_boost_works_both_ways(decode):
    assert decode("For hypertension.", ["hypotension :30"], SURE).text == "For hypotension."
    assert decode("Take terzepatide.", ["tirzepatide :-30"]).text == "Take terzepatide."


def test_a_word_does_not_span_a_pause_that_was_left_out():
    times = np.array([0.0, 0.1, 0.2, 0.3, 9.0, 9.1, 9.2, 9.3])
    words = Transcript((Word("a", 0, 2, 1.0), Word("b", 2, 3, 1.0), Word("c", 3, 8, 1.0)))
    timed = in_seconds(words, times, 0.1, (0.0, 0.05)).words
    assert [(word.start, word.end) for word in timed] == [(0.0, 0.2), (0.2, 0.35), (9.0, 9.4)]
