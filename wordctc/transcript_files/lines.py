"""The lines of a transcript, with their speakers' labels and their notes on what is not speech."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wordctc.transcript_files.passage import Character

_TIME = r"(?:\d{1,6}:)?\d\d?:\d\d?(?:[,.]\d{1,3})?"
_LINE = re.compile(r"([^\r\n]*)(\r*\n|\r|\Z)")
_NAME = r"[A-ZÀ-Þ][\w.'’-]{0,30}(?:[ \xa0][A-ZÀ-Þ\d][\w.'’-]{0,30}){0,3}"
_STAMP = rf"[\[(]?{_TIME}[\])]?"
_NOTE = r"\[[^\[\]]{1,60}\]"
_NOTES = re.compile(rf"(?<!\S)(?:>>+|{_NOTE}(?!\w))|\({_TIME}\)")
_LABEL = (
    rf"^\s*(?:[-–—]\s*(?=[^\d-])|>>+\s*)?(?:{_STAMP}\s+|{_NOTE}\s+)?"
    rf"(?:{_NAME}|{_NOTE})(?: {_STAMP})?:(?!\S)"
)
_LABELS_AND_NOTES = re.compile(
    rf"{_LABEL}|^\s*{_NAME}(?:\s\s+|\t){_STAMP}\s*$"  # or a heading, as meeting tools write one
    rf"|^\s*[-–—](?=[^\d-])|^\s*\d\d:\d\d:\d\d\S*|{_NOTES.pattern}"
)
_BARE_NAME = re.compile(rf"\s*({_NAME}):(?!\S)")
_UNFINISHED = re.compile(r"(?:\b[a-z]+|,)$")


class FileLine(NamedTuple):
    """A line of a file. `start` and `end` are positions in its text, without the line end."""

    number: int  # from 1
    text: str
    start: int
    end: int


def lines_of(content: str) -> Iterator[FileLine]:
    """Yield every line of a file's text, empty or not, without a byte-order mark."""
    for number, found in enumerate(_LINE.finditer(content), 1):
        text = found[1].lstrip("\ufeff")
        yield FileLine(number, text, found.end(1) - len(text), found.end(1))


def located(name: str, content: str, place: int) -> str:
    """A position in the text of the file `name`, written as `name:line`."""
    line = content.count("\n", 0, place) + 1
    return f"{name}:{line}"


def line_end(before: FileLine, line: FileLine) -> Character:
    """The line end between two lines, as one character."""
    return Character("\n", before.end, line.start)


def turns_of(line: Sequence[Character], has_labels: bool = False) -> list[list[Character]]:
    """Split a line at its notes, and with `has_labels` at a speaker's label or time too.

    The first part, which may be empty, goes on from the line before.
    """
    text = "".join(character.text for character in line)
    unsaid = (_LABELS_AND_NOTES if has_labels else _NOTES).finditer(text)
    edges = [0, *(edge for found in unsaid for edge in found.span()), len(text)]
    return [list(line[start:end]) for start, end in zip(edges[::2], edges[1::2], strict=True)]


def spoken_before_colons(lines: Sequence[str]) -> set[int]:
    """The indices of the lines that start like `Warfarin: twice a day`, where no speaker is named.

    A speaker's name comes again, or has capitals throughout or a number. Any other name is speech
    if it goes on with a sentence, or if it comes after the first line and nothing else is a label.
    """
    names = {i: found[1] for i, line in enumerate(lines) if (found := _BARE_NAME.match(line))}
    labels = {i for i, line in enumerate(lines) if re.match(_LABEL, line)}
    counts, spoken = Counter(names.values()), set[int]()
    for i, name in names.items():
        if i and counts[name] == 1 and not (name.isupper() or name[-1].isdigit()):
            is_open = i - 1 in spoken or i - 1 not in labels  # a turn may lack its full stop
            if len(labels) == 1 or (is_open and _UNFINISHED.search(lines[i - 1].rstrip()[-40:])):
                spoken.add(i)
    return spoken
