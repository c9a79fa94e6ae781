"""Lookups in the pronouncing dictionary: phones, respellings and homophones."""

import gzip
from functools import cache
from pathlib import Path

from wordctc.text.phones import PHONES

FIRST_PHONE = "A"  # the table has one character for each of `PHONES`, counting up from this one


def pronunciations(word: str) -> list[tuple[str, ...]]:
    """The ways to say a lower-case word, in ARPAbet with no stress; none if it is unknown."""
    ways = _table("pronunciations").get(word, "").split()
    return [tuple(PHONES[ord(phone) - ord(FIRST_PHONE)] for phone in way) for way in ways]


def respellings(text: str) -> list[str]:
    """Respell the lower-case words that are not said as written: "siobhan" gives "shavon"."""
    table, words = _table("respellings"), text.split()
    if table.keys().isdisjoint(words):
        return []
    choices = [table.get(word, word).split() for word in words]
    count = max(map(len, choices))
    return [" ".join(each[i % len(each)] for each in choices) for i in range(count)]


def homophones(word: str) -> list[str]:
    """The other lower-case words that may be said exactly like it."""
    return _table("homophones").get(word, "").split()


@cache
def _table(name: str) -> dict[str, str]:
    """Load one of the tables that `lexicons/pronunciations.py` writes."""
    packed = Path(__file__).with_name(f"{name}.tsv.gz").read_bytes()
    fields = gzip.decompress(packed).decode().replace("\t", "\n").split("\n")
    return dict(zip(fields[::2], fields[1::2], strict=True))
