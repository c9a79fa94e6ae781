"""A line of a transcript: its end, its speakers' labels, and its notes on what is not speech."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wordctc.transcript_files.passage import Character

TIME = r"(?:\d{1,6}:)?\d\d?:\d\d?(?:[,.]\d{1,3})?"

_LINE = re.compile(r"([^\r\n]*)(\r*\n|\r|\Z)")
_NAME = r"[A-ZÀ-Þ][\w.'’-]{0,30}(?: [A-ZÀ-Þ\d][\w.'’-]{0,30}){0,3}"
_STAMP = rf"[\[(]?{TIME}[\])]?"
_UNSAID = re.compile(
    rf"^\s*(?:[-–—]\s*(?=[^\d-])|>>+\s*)?(?:{_STAMP}\s+|\[[^\[\]]{{1,60}}\]\s+)?"
    rf"(?:\*\*)?(?:{_NAME}|\[[^\[\]]{{1,60}}\])(?: {_STAMP})?(?:\*\*)?:(?:\*\*)?(?!\S)"
    rf"|^\s*{_NAME}(?:\s\s+|\t){_STAMP}\s*$"  # a heading, as meeting tools write one
    r"|^\s*[-–—](?=[^\d-])|(?<!\S)>>+"
    rf"|(?<!\S)\[[^\[\]]{{1,60}}\](?!\w)|\({TIME}\)|^\s*\d\d:\d\d:\d\d\S*"  # notes and times
    r"|^\d+\t\d+\t"  # milliseconds, in Whisper's tables
)


class Line(NamedTuple):
    """`start` and `end` count in the file's text, and leave out the line end."""

    number: int  # from 1
    text: str
    start: int
    end: int


def lines_of(content: str) -> Iterator[Line]:
    """Yield every line, empty or not, without a byte-order mark."""
    for number, found in enumerate(_LINE.finditer(content), 1):
        text = found[1].lstrip("\ufeff")
        yield Line(number, text, found.end(1) - len(text), found.end(1))


def line_end(before: Line, line: Line) -> Character:
    """What is written between two lines."""
    return Character("\n", before.end, line.start)


def turns_of(line: Sequence[Character]) -> list[list[Character]]:
    """What is said between labels and notes. The first part goes on from the line before."""
    text = "".join(character.text for character in line).replace("\xa0", " ")
    edges = [0, *(edge for found in _UNSAID.finditer(text) for edge in found.span()), len(text)]
    return [list(line[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]
