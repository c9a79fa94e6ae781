"""The readings by which a model looks for an entry: spelt, respelt, taught, and in part."""

from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from wordctc.errors import InputError
from wordctc.text.dictionary import homophones, respellings
from wordctc.text.english import is_ordinary
from wordctc.text.readings import hinted, readings
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.lexicon import Lexicon

VARIANT_LETTERS = 7
SHORTEST_PART = 4  # letters in a word that may stand for its whole entry


class Reading(NamedTuple):
    """One way in which an entry may be spoken."""

    spoken: str  # lower-case words of the model's alphabet
    entry: Entry
    text: str  # what to write: the entry's text, or the one word of it that this reading is for
    insisted: bool = False  # whether the user asked for it, by a boost or a sounds-like form
    respells: str | None = None  # the reading as it is spelt, if this one is from the dictionary
    is_taught: bool = False  # its row is the entry's `sound`

    @property
    def key(self) -> str:
        """Its letters without spaces, which are not pronounced. Readings of one key share a row."""
        return f"={self.text}" if self.is_taught else self.spoken.replace(" ", "")

    @property
    def is_part(self) -> bool:
        """Whether it is for one word of an entry that has several."""
        return self.text != self.entry.text

    @property
    def is_also_a_word(self) -> bool:
        """Whether it is a name like "Grant", which is an ordinary word too, and is not insisted."""
        return not self.insisted and self.text != self.spoken and is_ordinary(self.spoken)


def readings_of(entry: Entry, lexicon: Lexicon, alphabet: str) -> list[Reading]:
    """An entry's readings, less the everyday words that the user has not asked for."""
    found = []
    if entry.sound:
        (spoken,) = hinted(entry.sound.heard, alphabet)
        found.append(Reading(spoken, entry, entry.text, insisted=True, is_taught=True))
    asked = {spoken for form in entry.sounds_like for spoken in hinted(form, alphabet)}
    try:
        spelt = readings(entry, alphabet)
    except InputError:
        if not entry.sound:  # a taught word needs no spelling that can be read
            raise
        spelt = ()
    found += [
        # Sharing the entry's string saves 60 MB on a list of a million lower-case words.
        Reading(entry.text if spoken == entry.text else spoken, entry, entry.text, insisted)
        for spoken in spelt
        if (insisted := entry.is_boosted or spoken in asked)
        or spoken == entry.text.lower() != entry.text  # the sentence decides on a name like "Will"
        or not lexicon.is_everyday(spoken)
        or (spoken == entry.text and _has_another_spelling(spoken))
    ]
    if " " in entry.text:
        found += _parts_of(entry, lexicon, alphabet)
    if entry.sound or entry.sounds_like:  # its author knows better than any dictionary
        return found
    return found + [
        reading._replace(spoken=plain, respells=reading.spoken)
        for reading in found
        for plain in respellings(reading.spoken)
        if lexicon.is_english and not plain.strip(alphabet + " ")
        if not lexicon.is_everyday(plain)
        if all(plain.replace(" ", "") != other.key for other in found)
    ]


def _has_another_spelling(word: str) -> bool:
    """Whether the recogniser may write a long word otherwise, as "defence" for "defense"."""
    others = homophones(word) if len(word) >= VARIANT_LETTERS else ()
    return any(other.isalpha() and Levenshtein.distance(word, other) == 1 for other in others)


def _parts_of(entry: Entry, lexicon: Lexicon, alphabet: str) -> Iterator[Reading]:
    """A phrase's rare words, since people often say half of a name."""
    for word in entry.text.replace(",", " ").split():
        if len(word) >= SHORTEST_PART and word.replace("'", "").isalpha():
            with suppress(InputError):  # the entry is read by its sounds-like forms alone
                spoken = readings(Entry(word), alphabet)[0]
                if not (is_ordinary(spoken) or lexicon.is_everyday(spoken)):
                    yield Reading(spoken, entry, word)
