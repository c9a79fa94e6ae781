"""Which mistakes of the recogniser are safe to write into a word list as sounds-like forms.

A form that is recognised exactly always becomes its entry, so it must never be a real word. No
lexicon has every drug and name, so a form must also be pronounced almost as its entry is.
"""

import re
from collections.abc import Iterable
from functools import cache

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
# The generic names of a class of drugs share an ending, and two of them may differ by one letter.
_DRUG = re.compile(
    "(?:[ae]pam|[az]olam|azam|mab|[bmnr]ib|cept|pril|sartan|olol|statin|[ao]zole?|vir|[cx]illin"
    "|[cmx][aiy]cin|cycline|[dnptxz][aei][pdntz]ine|caine|[ls]one|[dt]one|tide|[mnz]ide|flozin"
    "|gliptin|parin|[gx]aban|triptan|setron|afil|fen|platin|taxel|dronate)s?$"
)
# Recognisers confuse vowels freely, and also consonants that are made alike, such as b, p and v.
_CONSONANT_CLASSES = str.maketrans("bvfdTgmCSj", "pppttknsss", "aeiouyhw")


def safe_form(entry: Entry, heard: str) -> str | None:
    """The recognised words `heard` as a new form of `entry`, or None if that could do harm."""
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
    ways = {_consonants(way) for reading in own for way in (reading, *respellings(reading))}
    # If it fits without its first or last word, that word was said beside the entry.
    shorter = (_consonants(" ".join(rest)) for rest in (words[1:], words[:-1]))
    return form if _consonants(form) in ways and ways.isdisjoint(shorter) else None


def is_in_any(form: str, texts: Iterable[str]) -> bool:
    """Whether one of a user's own `texts` has the words of `form`, which shows them to be real."""
    return any(f" {form} " in f" {' '.join(plain_words(text))} " for text in texts)


@cache
def shipped_lexicon() -> Lexicon:
    """The default model's lexicon, which stands for the words of English whatever the model."""
    return Lexicon.from_bytes((DEFAULT_MODEL / LEXICON).read_bytes())


def _is_known(word: str) -> bool:
    """Whether it is a known word or name, one with another prefix or ending, or a drug's name."""
    if pronunciations(word) or _DRUG.search(word):
        return True
    known = shipped_lexicon().ids
    roots = (stem.removesuffix(ending) for stem in _stems(word) for ending in _ENDINGS)
    kin = (root + ending for root in roots if len(root) > SHORTEST_STEM for ending in _ENDINGS)
    return word in known or any(each in known for each in kin)


def _stems(word: str) -> set[str]:
    """The word itself, and what is left of it without each prefix that it may have."""
    stems = {word.removeprefix(prefix) for prefix in _PREFIXES.split()}
    return {word, *(stem for stem in stems if len(stem) >= SHORTEST_STEM)}


def _consonants(text: str) -> str:
    """The class of each consonant in the pronunciation of `text`, after any opening vowel."""
    phonemes = sounds_of(text)
    return "a" * phonemes.startswith(tuple("aeiou")) + phonemes.translate(_CONSONANT_CLASSES)
