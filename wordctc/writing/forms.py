"""Which mistakes of the recogniser are safe to write into a word list as sounds-like forms.

A form that is recognised exactly always becomes its entry. So it must be something that nobody
says in earnest, and it must stand for the entry alone.
"""

from collections.abc import Sequence
from functools import cache

from rapidfuzz.distance import Levenshtein

from wordctc.model.folder import DEFAULT_MODEL, LEXICON
from wordctc.text.dictionary import pronunciations, respellings
from wordctc.text.english import sounds_of
from wordctc.text.readings import readings
from wordctc.text.spelling import ENGLISH_LETTERS, plain_words
from wordctc.text.wordlist import MAX_CHARACTERS, MAX_FORMS, Entry
from wordctc.vocabulary.lexicon import Lexicon

SHORTEST_FORM = 4  # letters
# Technical words are built from these freely, and no lexicon holds all of the results.
_PREFIXES = (
    "a ab ad an ante anti bi brady de di dis dys ecto endo epi exo extra hemi hetero homo hyper "
    "hypo im in infra inter intra macro micro mis mono multi non over para peri poly post pre pro "
    "pseudo re retro semi sub super supra tachy trans tri un under uni"
)
_ENDINGS = ("", "s", "e", "y", "a", "al", "ed", "es", "ia", "ic", "is", "um", "us", "ing", "sis")
SHORTEST_STEM = 5  # letters


def safe_form(entry: Entry, heard: str) -> str | None:
    """The recognised words `heard` as a new form of the entry, or None if that could do harm."""
    form = " ".join(words := plain_words(heard))
    letters = "".join(words)
    if not (letters.isascii() and letters.isalpha() and len(entry.sounds_like) < MAX_FORMS):
        return None
    if len(letters) < SHORTEST_FORM or len(form) > MAX_CHARACTERS or form in entry.sounds_like:
        return None
    own = readings(entry, ENGLISH_LETTERS)
    own_stems = {stem for reading in own for word in reading.split() for stem in _stems(word)}

    def is_real(word: str) -> bool:
        # A word that differs from the entry by a prefix alone is likely to be its opposite.
        return _is_known(word) or not own_stems.isdisjoint(_stems(word))

    if is_real(letters) or all(map(is_real, words)):
        return None
    ways = [sounds_of(way) for reading in own for way in (reading, *respellings(reading))]
    return None if _has_a_neighbour(words, ways) else form


@cache
def shipped_lexicon() -> Lexicon:
    """The default model's lexicon, which stands for the words of English whatever the model."""
    return Lexicon.from_bytes((DEFAULT_MODEL / LEXICON).read_bytes())


def _is_known(word: str) -> bool:
    """Whether it is a known word or name, or is one with another prefix or ending."""
    known = shipped_lexicon().ids
    roots = (stem.removesuffix(ending) for stem in _stems(word) for ending in _ENDINGS)
    kin = (root + ending for root in roots if len(root) > SHORTEST_STEM for ending in _ENDINGS)
    return word in known or bool(pronunciations(word)) or any(each in known for each in kin)


def _stems(word: str) -> set[str]:
    """The word itself, and what is left of it without each prefix that it may have."""
    stems = {word.removeprefix(prefix) for prefix in _PREFIXES.split()}
    return {word, *(stem for stem in stems if len(stem) >= SHORTEST_STEM)}


def _has_a_neighbour(words: Sequence[str], ways: Sequence[str]) -> bool:
    """Whether most sounds of the first or last word are in none of the ways to say the entry."""

    def distance(some: Sequence[str]) -> int:
        return min(Levenshtein.distance(sounds_of(" ".join(some)), way) for way in ways)

    edges = ((words[0], words[1:]), (words[-1], words[:-1])) if words[1:] else ()
    return any(2 * (distance(rest) - distance(words)) <= len(sounds_of(w)) for w, rest in edges)
