"""A transcript as a sequence of words, some runs of which can be replaced."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from wordctc.transcript_files.passage import TOKEN, Character, Passage, Patch


@dataclass(frozen=True, slots=True)
class WrittenWord:
    """A word as it is written between spaces, with its punctuation and without markup."""

    text: str
    cue: int  # its cue, segment, paragraph or line of a manifest, from 0
    turn: int  # increases at a speaker's label, and at a note such as [laughs]
    start: float | None = None  # seconds: its own if the file has them, or else its cue's
    end: float | None = None


class Replacement(NamedTuple):
    """One or more words, with their punctuation, to write for `words[first:stop]`."""

    first: int
    stop: int
    text: str


class Copy(NamedTuple):
    """A passage that repeats the main one, or parts of it."""

    passage: Passage
    tokens: dict[int, int]  # from a token's index in the main passage to its index in this one


class TranscriptFile:
    """A file's `words`, and where each is written. Editing gives new bytes and never changes it."""

    def __init__(self, passage: Passage, encoding: str = "utf-8") -> None:
        self.words: list[WrittenWord] = []
        self.passage, self.encoding = passage, encoding
        self.copies: list[Copy] = []
        self._starts: list[int] = []  # of each word, in the passage

    def add_turns(
        self, turns: Iterable[list[Character]], like: WrittenWord, after: Character | None = None
    ) -> int:
        """Append the `turns` of a line, and return the number of the last.

        The words take the cue and times of `like`, and those of the first part its turn as well.
        `after` is the line end before them, if there is one.
        """
        turn = like.turn
        for turn, said in enumerate(turns, like.turn):
            places = self.passage.add(said, after if turn == like.turn else None)
            for word in re.finditer(r"\S+", self.passage.text(places.start, places.stop)):
                self.words.append(WrittenWord(word[0], like.cue, turn, like.start, like.end))
                self._starts.append(places.start + word.start())
        return turn

    def tokens_of(self, word: int) -> range:
        """The indices of the main passage's tokens that lie in `words[word]`."""
        start = self._starts[word]
        return self._tokens(start, start + len(self.words[word].text))

    def can_replace(self, replacement: Replacement) -> bool:
        """Whether `replacement` can be written. It may cross cues only word for word."""
        return self.patches(replacement) is not None

    def rewritten(self, replacements: Iterable[Replacement] = ()) -> bytes:
        """The file's bytes with `replacements`, which must pass `can_replace` and not overlap."""
        patches, reached = list[Patch](), 0
        for replacement in sorted(replacements):
            if replacement.first < reached or (more := self.patches(replacement)) is None:
                raise ValueError(f"{replacement} overlaps another, or cannot be written")
            patches += more
            reached = replacement.stop
        content, parts, reached = self.passage.content, list[str](), 0
        for patch in sorted(patches):
            parts += content[reached : patch.start], patch.text
            reached = max(reached, patch.end)
        return "".join([*parts, content[reached:]]).encode(self.encoding)

    def patches(self, replacement: Replacement) -> list[Patch] | None:
        """The changes that write `replacement` into every copy, or None if it cannot be written.

        Their positions count characters of `passage.content`, which is the file's decoded text.
        """
        first, stop, new = replacement.first, replacement.stop, replacement.text.split()
        if not (new and 0 <= first < stop <= len(self.words)):
            return None
        if self.words[first].turn != self.words[stop - 1].turn:
            return None
        patches: list[Patch] = []
        for run in _smallest([word.text for word in self.words[first:stop]], new):
            if (more := self._in_every_copy(first + run.first, first + run.stop, run.text)) is None:
                return None
            patches += more
        return patches

    def _in_every_copy(self, first: int, stop: int, text: str) -> list[Patch] | None:
        if self.words[first].cue != self.words[stop - 1].cue:
            return None
        start, end = self._starts[first], self._starts[stop - 1] + len(self.words[stop - 1].text)
        if not (tokens := self._tokens(start, end)):
            return None
        # Punctuation that stays is left as it is written, and is not added to a copy that lacks it.
        before = self.passage.text(start, self.passage.tokens[tokens[0]][0])
        after = self.passage.text(self.passage.tokens[tokens[-1]][1], end)
        lead = _shared(before, text[:-1])
        trail = _shared(after[::-1], text[lead + 1 :][::-1])
        before, after = before[lead:], after[: len(after) - trail]

        patches: list[Patch] = []
        for passage, own in [(self.passage, {t: t for t in tokens}), *self.copies]:
            if not (found := [own[token] for token in tokens if token in own]):
                continue
            if not len(found) == len(tokens) == found[-1] - found[0] + 1:
                return None
            start, end = passage.tokens[found[0]][0], passage.tokens[found[-1]][1]
            start -= len(before) * (passage.text(start - len(before), start) == before)
            end += len(after) * (passage.text(end, end + len(after)) == after)
            if (more := passage.patches(start, end, text[lead : len(text) - trail])) is None:
                return None
            patches += more
        return patches

    def _tokens(self, start: int, end: int) -> range:
        tokens = self.passage.tokens
        return range(bisect_left(tokens, (start, 0)), bisect_left(tokens, (end, 0)))


def _smallest(old: Sequence[str], new: Sequence[str]) -> list[Replacement]:
    """The smallest changes that turn `old` into `new`, so that most words keep times and markup."""
    if len(old) == len(new):
        changed = [Replacement(i, i + 1, word) for i, word in enumerate(new) if word != old[i]]
        if all(TOKEN.search(old[each.first]) for each in changed):
            return changed
        return [Replacement(0, len(old), " ".join(new))]
    spare = min(len(old), len(new)) - 1
    lead = min(spare, _shared(old, new))
    trail = min(spare - lead, _shared(old[::-1], new[::-1]))
    return [Replacement(lead, len(old) - trail, " ".join(new[lead : len(new) - trail]))]


def _shared(a: Sequence[str], b: Sequence[str]) -> int:
    """How many items both start with."""
    return sum(takewhile(bool, (x == y for x, y in zip(a, b, strict=False))))
