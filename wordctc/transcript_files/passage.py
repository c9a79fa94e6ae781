"""Decoded text that keeps the position in its file of each character."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

# Copies are matched by their runs of letters and digits, since some of them lack punctuation.
TOKEN = re.compile(r"[^\W_]+")


class Character(NamedTuple):
    """A character, and its position in the file's text, where it may be written as an escape."""

    text: str
    start: int
    end: int


class Patch(NamedTuple):
    """What to write in place of a part of the file's own text."""

    start: int
    end: int
    text: str


def characters(
    content: str, start: int, end: int, special: re.Pattern[str], read: Callable[[str], str]
) -> Iterator[Character]:
    """Yield the characters of `content[start:end]`. `read` decodes each match of `special`."""
    for found in special.finditer(content, start, end):
        yield from (Character(content[i], i, i + 1) for i in range(start, found.start()))
        yield from (Character(each, *found.span()) for each in read(found[0]))
        start = found.end()
    yield from (Character(content[i], i, i + 1) for i in range(start, end))


class Passage:
    """One copy of a transcript in a file. JSON may have several, such as its text and its words."""

    def __init__(self, content: str, escape: Callable[[str], str]) -> None:
        self.content, self.escape = content, escape
        self.characters: list[Character] = []
        self.tokens: list[tuple[int, int]] = []  # the start and end of each, in `characters`

    def add(self, more: Iterable[Character], after: Character | None = None) -> range:
        """Append a line or a string, and give its places. `after` is a line end before it."""
        self.characters.append(after or Character(" ", 0, 0))
        first = len(self.characters)
        self.characters += more
        text = self.text(first, len(self.characters))
        self.tokens += [(first + t.start(), first + t.end()) for t in TOKEN.finditer(text)]
        return range(first, len(self.characters))

    def text(self, start: int, end: int) -> str:
        """The text of `characters[start:end]`."""
        return "".join(character.text for character in self.characters[max(0, start) : end])

    def patches(self, start: int, end: int, text: str) -> list[Patch] | None:
        """The patches that write `text` for `characters[start:end]` and keep their markup, if any.

        A line end among them moves to the next space, so that a cue keeps its lines.
        """
        first, *rest = self.characters[start:end]
        patches = [Patch(first.start, first.end, self.escape(text))]
        patches += [Patch(each.start, each.end, "") for each in dict.fromkeys(rest)]
        line_end = next((each for each in rest if each.text == "\n"), None)
        if line_end and (space := self._next_space(end)):
            moved = self.content[line_end.start : line_end.end]
            patches.append(Patch(space.start, space.end, moved))
        return patches

    def _next_space(self, start: int) -> Character | None:
        """The next space, if a word follows it on its line: an empty line would end a cue."""
        for place in range(start, len(self.characters) - 1):
            space, following = self.characters[place : place + 2]
            if space.text.isspace():
                written = space.text == " " and space.end > 0
                return space if written and not following.text.isspace() else None
        return None
