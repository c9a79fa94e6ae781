"""A transcript as Markdown: paragraphs, each of which opens with its time and its speaker."""

import re

from wordctc.files import one_cell
from wordctc.text.transcript import Transcript, text_of
from wordctc.writing.subtitles import clock
from wordctc.writing.turns import Turn, paragraphs

# What Markdown would take for markup inside a line. The review page's script uses this pattern too.
MARKDOWN_SYNTAX = r"[\\`*\[<~]|&(?=#?\w+;)|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"


def to_markdown(transcript: Transcript, title: str | None = None) -> str:
    """The paragraphs. A `title` makes them one section of a document with several recordings."""
    blocks = [f"{opening(p)}{_escaped(text_of(p.words))}\n" for p in paragraphs(transcript)]
    return "\n".join([f"## {_escaped(one_cell(title))}\n", *blocks, ""] if title else blocks)


def opening(paragraph: Turn) -> str:
    """The Markdown that stands before a paragraph's words."""
    label = f"**{_escaped(paragraph.label)}:** " if paragraph.label else ""
    return f"[{clock(paragraph.start, 1)[:-2]}] {label}"


def _escaped(text: str) -> str:
    return re.sub(MARKDOWN_SYNTAX, r"\\\g<0>", text)
