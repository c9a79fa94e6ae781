"""Whether a sentence calls for an entry or for the everyday word that is said like it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wordctc.text.english import is_ordinary
from wordctc.text.sentences import ends_sentence
from wordctc.vocabulary.text_model import TextModel, text_model

WORDS_BEFORE, WORDS_AFTER, MOST_LETTERS = 8, 4, 40  # what the model reads; the last is of a word
FITTED_LIST = 30  # entries; nothing shorter was fitted, so shorter lists count as this long
SETTLED_NATS = 8.0  # the size of an answer that needs no reading of the sentence
UNHINTED_LEAD_NATS = 3.0  # about the most that an entry's gain rises when the hint is taken away
DETERMINERS = {"a", "an", "the", "my", "your", "his", "its", "our", "their"}
# Fitted by recipes/namesakes.py: for the gain with the hint, the gain without, and the `signs`.
HINTED, UNHINTED = 0.34, 0.28
SIGN_WEIGHTS = -0.04, -0.43, -0.62, -1.43, -1.37, 1.95, 0.56, -0.23


class Namesake(NamedTuple):
    """A place where an entry is said like the everyday words that were written there."""

    before: str  # the chunk's text before the place, as the recogniser wrote it
    heard: str  # the words at the place: "night"
    entry: str  # as typed, with any ending: "Knight"
    after: str
    cased: bool  # whether the recogniser writes capitals and punctuation

    @property
    def is_respelt(self) -> bool:
        """Whether the entry differs from the heard words in more than case, spaces and marks."""
        heard, entry = ([*filter(str.isalnum, text.lower())] for text in (self.heard, self.entry))
        return heard != entry


def log_odds(namesakes: Sequence[Namesake], entries: int) -> list[float]:
    """For each of `namesakes`, the log odds that its entry is meant, on a list of `entries`.

    The first question loads the language model. If it cannot be had, every answer is -inf.
    """
    model = text_model() if namesakes else None
    return [_log_odds(model, in_context(n), entries) if model else -math.inf for n in namesakes]


def in_context(namesake: Namesake) -> Namesake:
    """The place with the few words around it, written like the text that the model learned from."""
    heard, cased = namesake.heard, namesake.cased
    before = [word[-MOST_LETTERS:] for word in namesake.before.split()[-WORDS_BEFORE:]]
    after = [word[:MOST_LETTERS] for word in namesake.after.split()[:WORDS_AFTER]]
    if not cased:
        before, after = list(map(_cased, before)), list(map(_cased, after))
    elif ends_sentence(" ".join(before).rstrip(" \"'“‘(") or "."):
        before, heard = [], heard.lower() if heard[1:].islower() else heard
    # Any word has a capital at the start of a sentence, so another word is put in front of it.
    start, end = " ".join(before) or "So", " ".join(after)
    end = " " * end[:1].isalnum() + end + "." * (not cased and len(after) < WORDS_AFTER)
    return Namesake(start[0].upper() + start[1:], heard, namesake.entry, end, cased)


def gain(model: TextModel, place: Namesake, hinted: bool) -> float:
    """The nats by which the entry makes a likelier text. A hint tells the model of the entry."""
    start = f"Names: {place.entry}\n" * hinted + place.before
    ends = [f" {words}{place.after}" for words in (place.entry, place.heard)]
    with_entry, as_heard = model.log_probabilities(start, ends)
    return with_entry - as_heard


def signs(place: Namesake, entries: int) -> list[float]:
    """What is known of a place without the model, after a constant 1."""
    length = math.log(max(1, entries / FITTED_LIST))
    is_name, has_capital = not place.entry.islower(), not place.heard.islower()
    case = [place.cased and has_capital and is_name, place.cased and has_capital != is_name]
    # Much of what the model has read writes "a follow up", so it misses that this is a noun.
    is_noun = not is_name and place.before.split()[-1].lower() in DETERMINERS
    return [1, length, place.is_respelt, place.is_respelt * length, not is_name, is_noun, *case]


def _log_odds(model: TextModel, place: Namesake, entries: int) -> float:
    if place.heard == place.entry:
        return SETTLED_NATS
    if place.is_respelt and model.is_commonest(place.heard):  # "you" for Yu, or "would" for Wood
        return -SETTLED_NATS
    hinted = gain(model, place, hinted=True)
    odds = float(np.dot(SIGN_WEIGHTS, signs(place, entries))) + HINTED * hinted
    if odds + UNHINTED * (hinted + UNHINTED_LEAD_NATS) < 0:  # most places need no second pass
        return odds + UNHINTED * hinted
    odds += UNHINTED * gain(model, place, hinted=False)
    may_open = not place.cased and ends_sentence(f"{place.before}.")  # but never after "Mrs"
    if odds > 0 and may_open and not place.entry.islower():
        # The model also likes a capital where a sentence begins, as in "he left will you stay".
        ends = [f" {place.entry}{place.after}", f". {place.heard.capitalize()}{place.after}"]
        with_entry, new_sentence = model.log_probabilities(place.before, ends)
        return min(odds, with_entry - new_sentence)
    return odds


def _cased(word: str) -> str:
    """A word with the capital that it usually has, as "monday" and "i'm" do."""
    stem = word.partition("'")[0]
    is_plain = (is_ordinary(stem) and stem != "i") or word.endswith("n't") or not word.islower()
    return word if is_plain else word.capitalize()
