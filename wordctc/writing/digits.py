"""English numbers as people write them: 25%, $5.50, 10:30, March 3rd and 1984.

text2num finds each number and its value. What is left here is to tell what kind of thing it is.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from text_to_num import find_numbers

from wordctc.text.transcript import Word

PAUSE_SECONDS = 0.7  # no number goes on over a pause as long as this
SMALLEST = 10  # a lone number below it stays a word, as in "one of them"

_PARTS = re.compile(r"""(["“‘(]*)(.*?)([,;:.?!…"”’)]*)""", re.DOTALL)
_MONTHS = "january february april june july august september october november december"
_MONTH = re.compile(
    rf"\b(?:{_MONTHS.replace(' ', '|')}|(?:on|by|of|from|until|since) (?:march|may))(?: the)?$"
)
_OF_MONTH = re.compile(rf"of (?:{_MONTHS.replace(' ', '|')}|march|may)\b")
_OF_THE_CLOCK = re.compile(r"(?:[ap]\.? ?m|o'clock)\b")
_SIGNS = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
_SCALES = {"million": 10**6, "billion": 10**9, "trillion": 10**12}


@dataclass(frozen=True)
class _Token:
    """A word as text2num asks for it."""

    word: str

    def text(self) -> str:
        return self.word

    def nt_separated(self, previous: object) -> bool:
        return False

    def not_a_number_part(self) -> bool:
        return False


class _Number(NamedTuple):
    """`text` is to stand for the words from `first` to `stop`."""

    first: int
    stop: int
    text: str


def with_digits(words: Sequence[Word]) -> list[Word]:
    """A number has the start of its first word and the end of its last. Added words stay."""
    written: list[Word] = []
    for phrase in _phrases(words):
        parts = [_parts(word.text) for word in phrase]
        said = [
            "" if w.added else core.lower() for w, (_, core, _) in zip(phrase, parts, strict=True)
        ]
        reached = 0
        for first, stop, text in _rewritten(said):
            run, text = phrase[first:stop], parts[first][0] + text + parts[stop - 1][2]
            confidence = min(word.confidence for word in run)
            number = Word(text, run[0].start, run[-1].end, confidence, run[0].channel)
            written += *phrase[reached:first], number
            reached = stop
        written += phrase[reached:]
    return written


def _parts(text: str) -> tuple[str, ...]:
    """The punctuation before a word, the word, and the punctuation after it."""
    return found.groups() if (found := _PARTS.fullmatch(text)) else ("", text, "")


def _phrases(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    first = 0
    for stop, (a, b) in enumerate(pairwise(words), 1):
        parted = _parts(a.text)[2] or _parts(b.text)[0] or a.channel != b.channel
        if parted or b.start - a.end >= PAUSE_SECONDS:
            yield words[first:stop]
            first = stop
    yield words[first:]


def _rewritten(said: Sequence[str]) -> Iterator[_Number]:
    reached = 0
    for group in _groups(said):
        first, stop = group[0].first, group[-1].stop
        before, after = " ".join(said[max(0, first - 3) : first]), " ".join(said[stop : stop + 3])
        if first < reached:
            continue
        if not group[0].text[-1].isdecimal():
            number = _ordinal(group[0], said[stop - 1], before, after)
        elif len(group) == 1 or (len(group) == 2 and said[group[1].first] in _SCALES):
            number = _amount(group, said)
        else:
            text = _in_a_row([each.text for each in group], before, after)
            number = _Number(first, stop, text) if text else None
        if number:
            yield number
            reached = number.stop


def _groups(said: Sequence[str]) -> list[list[_Number]]:
    """Cardinals that follow each other, with "oh" among them as a zero; and each ordinal alone."""
    groups: list[list[_Number]] = []
    # text2num would take "o lord", "hundreds" and "two thirds" for numbers.
    tokens = [_Token("x" if word in ("", "o") or word.endswith("s") else word) for word in said]
    for found in find_numbers(tokens, "en", 0):
        number = _Number(found.start, found.end, found.text)
        last = groups[-1][-1] if groups else None
        joins = last and not found.is_ordinal and last.text[-1].isdecimal()
        if last and joins and set(between := said[last.stop : number.first]) <= {"oh", "o"}:
            groups[-1].append(number._replace(text="0" * len(between) + number.text))
        else:
            groups.append([number])
    return groups


def _ordinal(number: _Number, last_word: str, before: str, after: str) -> _Number | None:
    if _MONTH.search(before) or _OF_MONTH.match(after):
        return number
    # "A twenty second delay" has no ordinal, and "a tenth" and "one hundredth" are fractions.
    is_fraction = before.split()[-1:] in (["a"], ["one"]) or int(number.text[:-2]) % 100 == 0
    small = int(number.text[:-2]) < SMALLEST
    return None if small or is_fraction or last_word.endswith("second") else number


def _in_a_row(texts: Sequence[str], before: str, after: str) -> str | None:
    """A time, a year or a string of digits. Any other run, such as "fifty fifty", is unclear."""
    spaced = " ".join(texts)
    is_time = _OF_THE_CLOCK.match(after) or re.search(r"\b(?:at|until|till)$", before)
    if is_time and re.fullmatch(r"(?:[1-9]|1[012]) [0-5]\d", spaced):
        return ":".join(texts)
    if re.fullmatch(r"(?:1[3-9]|20) \d\d", spaced):
        return "".join(texts)
    digits = "".join(texts)
    return digits if len(digits) > 3 and re.fullmatch(r"0*\d(?: 0*\d)+", spaced) else None


def _amount(group: Sequence[_Number], said: Sequence[str]) -> _Number | None:
    first, stop, text = group[0].first, group[-1].stop, group[0].text
    if said[first] in ("hundred", "thousand", *_SCALES):  # "a few hundred" is no exact number
        if said[first - 1 : first] != ["a"] or said[first] in _SCALES:
            return None
        first -= 1
    unit, following = " ".join(said[stop : stop + 1]), " ".join(said[stop : stop + 2])
    if (scale := said[stop - 1]) in _SCALES:
        count = text if group[1:] else f"{int(text) // _SCALES[scale]:,}"
        text = f"{count} {scale}"
    elif text.isdecimal() and text[0] != "0" and (unit in _SIGNS or not 1000 < int(text) < 2100):
        text = f"{int(text):,}"  # what may be a year has no comma

    if unit == "percent" or following == "per cent":
        return _Number(first, stop + 1 + (unit == "per"), f"{text}%")
    if unit in _SIGNS:
        cents = _cents(said, stop + 1) if text.replace(",", "").isdecimal() else None
        return _Number(
            first,
            cents.stop if cents else stop + 1,
            _SIGNS[unit] + text + (cents.text if cents else ""),
        )
    if text.isdecimal() and int(text) < SMALLEST and len(text) < 3:
        timed = _OF_THE_CLOCK.match(following) or unit in ("cent", "cents")
        return _Number(first, stop, text) if timed else None
    return _Number(first, stop, text)


def _cents(said: Sequence[str], first: int) -> _Number | None:
    """The "and fifty cents" that may follow a sum."""
    start = first + (said[first : first + 1] == ["and"])
    match _groups(said[start : start + 3])[:1]:
        case [[_Number(0, stop, text)]] if re.fullmatch(r"\d\d?", text):
            if said[start + stop : start + stop + 1] in (["cent"], ["cents"]):
                return _Number(first, start + stop + 1, f".{text:0>2}")
    return None
