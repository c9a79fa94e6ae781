"""Normalising a reference and a hypothesis, so that differences in writing style are no errors."""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache

from wordctc.errors import InputError
from wordctc.metrics.pairing import Pair
from wordctc.text.spelling import normalise

LOOSE_APOSTROPHE = re.compile(r"(?<!\w)'|'(?!\w)")
SPOKEN_MARKS = "#%&'@"  # Unicode calls these punctuation too, but "C#" is not "C"
CHOICE_MARKS = "{/}()"

# The package has added these to OpenAI's rules. Published figures are made without them, and the
# last turns "the cause" into "the because".
NOT_WHISPERS = (r"\bkinda\b", r"\bsorta\b", r"\bdunno\b", r"\bcause\b")

_OPTIONAL = re.compile(r"\(([^()]*)\)")
_CHOICE_SYNTAX = re.compile(r"(\([^()]*\)|[{}]|(?<!\S)[/@](?!\S))")


def is_written(word: str) -> bool:
    """Whether `word` has a digit or a symbol, and so is a written form and not a spoken one."""
    return not word.replace("'", "").isalpha()


def normalised(pair: Pair) -> Pair:
    """Both texts as Whisper's English normaliser leaves them (Radford et al. 2023, appendix C)."""
    try:
        said = _around_choices(pair.reference) if pair.has_choices else _english(pair.reference)
        return replace(pair, reference=said, hypothesis=_english(pair.hypothesis))
    except (ValueError, AssertionError) as error:  # as for a number of thousands of digits
        raise InputError(f"{pair.id}: a number here cannot be normalised") from error


def normalised_words(words: Iterable[str]) -> frozenset[str]:
    """`words` together with their normalised forms, so that `2` is as common as `two`."""
    return frozenset(form for word in words for form in (word, *_english(word[:200]).split()))


def unpunctuated(pair: Pair) -> Pair:
    """Both texts with spaces for their punctuation."""
    reference = _words_only(pair.reference, SPOKEN_MARKS + CHOICE_MARKS * pair.has_choices)
    return replace(pair, reference=reference, hypothesis=_words_only(pair.hypothesis, SPOKEN_MARKS))


@cache
def _normaliser() -> Callable[[str], str]:
    with warnings.catch_warnings(action="ignore"):  # Python warns of an escape in its docstrings
        from whisper_normalizer.english import EnglishTextNormalizer

    normaliser = EnglishTextNormalizer()
    for pattern in NOT_WHISPERS:
        normaliser.replacers.pop(pattern, None)
    return normaliser


def _english(text: str) -> str:
    """Apply Whisper's rules to `text`, in which they need straight apostrophes."""
    return _normaliser()(normalise(text)).strip()


def _around_choices(text: str) -> str:
    """Normalise `text`, but keep NIST's `{ a / b }` and `(optional)` marks."""
    parts = _CHOICE_SYNTAX.split(text)
    parts[::2] = map(_english, parts[::2])
    text = _OPTIONAL.sub(lambda inside: f"({_english(inside[1])})", " ".join(parts))
    return re.sub(r"(?<=[{/])\s+(?=[/}])", " @ ", _each_optional(text))


def _words_only(text: str, kept: str) -> str:
    """The text with a space for each mark of punctuation that is not `kept`."""
    text = LOOSE_APOSTROPHE.sub(" ", normalise(text))
    marks = {mark for mark in set(text) - set(kept) if unicodedata.category(mark)[0] == "P"}
    return _each_optional(text.translate(dict.fromkeys(map(ord, marks), " ")))


def _each_optional(text: str) -> str:
    """`(a b)` as `(a) (b)`, the only way that sclite reads it."""
    return _OPTIONAL.sub(lambda inside: re.sub(r"(\S+)", r"(\1)", inside[1]), text)
