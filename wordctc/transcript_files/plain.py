"""Plain text and Markdown, whose paragraphs stand for cues."""

import re

from wordctc.transcript_files.editing import TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import line_end, lines_of, spoken_before_colons, turns_of
from wordctc.transcript_files.passage import Passage, Patch, characters

# Emphasis at either edge of a word, and all of a link but its text.
_MARKS = r"(?:[*_`]|~~){1,6}+"
_TAGS = "[biu]|em|strong|mark"
_MARKUP = re.compile(
    rf"(?<![\w*.]){_MARKS}(?=[^\s*_])|(?<=[^\s*_]){_MARKS}(?!\w)"
    r"|\[(?=[^\[\]]{1,200}\]\([^\s()]{1,999}\))|\]\([^\s()]{1,999}\)"
    rf"|<({_TAGS})>(?=.{{0,999}}</\1>)|</(?:{_TAGS})>"
)


class _Prose(Passage):
    def patches(self, start: int, end: int, text: str) -> list[Patch] | None:
        first, last = self.characters[start].start, self.characters[end - 1].end
        if self.content[first:last].split() != self.text(start, end).split():
            return None  # Markdown would display a mark that has no word left to format
        # The marks of an entry such as `A*` were read as markup, and must not be written twice.
        lead, trail = text[: -len(text.lstrip("*_"))], text[len(text.rstrip("*_")) :]
        text = text.removeprefix(lead) if self.content.endswith(lead, 0, first) else text
        text = text.removesuffix(trail) if self.content.startswith(trail, last) else text
        return super().patches(start, end, text)


def read_plain(content: str) -> TranscriptFile:
    """Read any string as prose, without its labels, notes and Markdown's emphasis and links."""
    file, paragraph, turn = TranscriptFile(_Prose(content, str)), 0, 0
    lines = list(lines_of(content.rstrip()))
    first = next((i for i, line in enumerate(lines) if line.text.strip()), 0)
    spoken, before = spoken_before_colons([line.text for line in lines[first:]]), None
    for place, line in enumerate(lines[first:]):
        if not line.text.strip():
            paragraph, before = paragraph + bool(before), None
            continue
        written = list(characters(content, line.start, line.end, _MARKUP, lambda _: ""))
        like, after = WrittenWord("", paragraph, turn), line_end(before, line) if before else None
        turn, before = file.add_turns(turns_of(written, place not in spoken), like, after), line
    return file
