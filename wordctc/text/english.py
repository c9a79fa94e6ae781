"""Facts about English for added words: its ordinary words, its endings and its pronunciation."""

import gzip
import re
from functools import cache, lru_cache
from pathlib import Path

ENDINGS = ("'s", "s", "es", "s'", "es'", "'")
# Prefixes that a name may take too.
PREFIXES = ("anti", "multi", "non", "pre", "pro", "semi", "sub")

_HISSES = re.compile(r"(s|z|x|ch|sh)$")
_ENDS_LIKE_A_PLURAL = re.compile(r"((?<!ou|.s)[szx]'?|[scz]e)$")
# Each pattern spells one phoneme, and they are replaced in order. Capitals stand for ch, sh and th.
_SOUNDS = [
    (re.compile(spelling), sound)
    for spelling, sound in {
        r"'": "",
        r"^(kn|gn|pn)": "n",
        r"^ps|^x": "s",
        r"^wr|rh": "r",
        r"^mc": "mak",
        r"mb$": "m",
        r"wh": "w",
        r"ph": "f",
        r"t?ch(?![rl])": "C",
        r"sc?h|[ts]i(?=o[nu])|ci(?=[ao])": "S",
        r"th": "T",
        r"(?<=[aeiou])gh|(?<=[aeiougk])h(?![aeiouy])|(?<=[gkbd])h": "",
        r"dg|g(?=[eiy])": "j",
        r"s?c(?=[eiy])|z": "s",
        r"qu": "kw",
        r"ch|[cq]": "k",
        r"x": "ks",
        r"(?<=[aeiouy][^aeiouy])e(?=s?$)|(?<=[^aeiouy]{2})e$": "",
        r"ae(?=[^aeiouy])": "e",  # as in anaemia
        r"ee|ea|ie|ey$|y": "i",
        r"oo|ew|ue|ou(?!r)": "u",
        r"a[iy]|ei": "a",
        r"oa|ow$|oe|a[uw]|ou": "o",
        r"[eiu]r": "er",
        r"(.)\1+": r"\1",
    }.items()
]


def is_ordinary(word: str) -> bool:
    """Whether `word` is often written in lower case, as "grant" is and "peter" is not."""
    return word in _ordinary_words()


def is_short_name(word: str) -> bool:
    """Whether `word` is a name that could pass for an acronym, as "sam" is and "nasa" is not."""
    return word.capitalize() in _ordinary_words()


def is_mixed_case(text: str) -> bool:
    """Whether `text` has capitals that belong to its spelling, as "iPhone" and "YouTube" have."""
    return text not in (text.lower(), text.upper(), text.capitalize(), text.title())


def takes_ending(stem: str, ending: str) -> bool:
    """Whether `ending`, one of `ENDINGS`, makes a plural or a possessive of `stem`."""
    if ending == "'":
        return stem.endswith("s")
    if ending.startswith("es"):
        return bool(_HISSES.search(stem)) or stem.endswith("o")
    return ending == "'s" or not stem.endswith("s")


def inflections(word: str) -> list[str]:
    """The plural and the possessive of the noun `word`, which may itself be in either form."""
    stem = re.sub("'s$|(?<![isu])s$", "", word)
    if len(stem) <= 3 or not stem.isalpha():
        return []
    return [stem + ("es" if _HISSES.search(stem) else "s"), f"{stem}'s"]


def likely_endings(stem: str, heard: str) -> list[str]:
    """The endings that `stem` may have, judging by `heard`, which is how it was recognised."""
    if heard.endswith("'s") and not stem.endswith("'s"):
        return ["'s"]
    if _HISSES.search(stem):
        return ["es"] if heard.endswith("es") and not stem.endswith("es") else []
    return ["s", "'s"] if _ENDS_LIKE_A_PLURAL.search(heard) else []


@lru_cache(maxsize=50_000)
def sounds_of(text: str) -> str:
    """A rough pronunciation, by rule and without spaces. "Geoff" and "jeoph" get the same."""
    words = text.split()
    for spelling, sound in _SOUNDS:
        words = [spelling.sub(sound, word) for word in words]
    return "".join(words)


@cache
def _ordinary_words() -> frozenset[str]:
    """The set of ordinary words, from the file that `lexicons/ordinary_words.py` writes."""
    packed = Path(__file__).with_name("ordinary.txt.gz").read_bytes()
    return frozenset(gzip.decompress(packed).decode().split())
