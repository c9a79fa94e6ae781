"""What a word list changed in a transcript, in lines that a person can check quickly."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from wordctc.files import one_cell
from wordctc.text.transcript import Transcript, Word

CONTEXT_WORDS = 4  # on either side


class Change(NamedTuple):
    """An entry that was written as `words[first:stop]`, and what stood there without the list."""

    first: int
    stop: int
    heard: str


def changes(words: Sequence[Word]) -> list[Change]:
    """In order. The words of one phrase share what was heard, and their probability."""
    found, first = [], 0
    runs = groupby(words, lambda word: (word.added, word.heard, word.confidence, word.channel))
    for (added, heard, *_), run in runs:
        stop = first + len(list(run))
        if added:
            found.append(Change(first, stop, heard or ""))
        first = stop
    return found


def unlisted_text(words: Sequence[Word]) -> str:
    """The text as it would be with no list."""
    texts = [word.text for word in words]
    for first, stop, heard in reversed(changes(words)):
        texts[first:stop] = heard.split()
    return " ".join(texts)


def change_lines(transcript: Transcript, id: str | None = None) -> str:
    """A line for each change, in order of time. Its cells have tabs between them.

    They are the `id` if there is one, the time, what was heard, what was written, and the words
    around it. An entry that was heard just as it is typed changed nothing.
    """
    rows = []
    for words in (side.words for side in transcript.sides or [transcript]):
        for first, stop, heard in changes(words):
            if heard != (written := _text(words[first:stop])):
                before = _text(words[max(0, first - CONTEXT_WORDS) : first])
                context = f"{before} [{written}] {_text(words[stop : stop + CONTEXT_WORDS])}"
                rows.append((words[first].start, heard, written, context.strip()))
    prefix = [] if id is None else [id]
    lines = ([*prefix, _clock(start), *cells] for start, *cells in sorted(rows))
    return "".join("\t".join(map(one_cell, cells)) + "\n" for cells in lines)


def _text(words: Sequence[Word]) -> str:
    return " ".join(word.text for word in words)


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"
