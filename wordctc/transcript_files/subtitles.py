"""SubRip and WebVTT, read in place: a library would write back other numbers, notes and markup."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from wordctc.corpus.cues import Cue, read_cues
from wordctc.transcript_files.editing import Copy, TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import (
    FileLine,
    line_end,
    lines_of,
    spoken_before_colons,
    turns_of,
)
from wordctc.transcript_files.passage import Character, Passage, characters

_LINE_BREAK = re.compile(r"<br ?/?>|\\[Nh]")
_SPECIAL = re.compile(
    rf"{_LINE_BREAK.pattern}|<rt>[^<]*|</?[a-zA-Z\d][^<>]*>|\{{\\[^{{}}]*\}}|&#?\w{{1,30}};"
    "|[\u200e\u200f\u2060\ufeff]"
)
_VOICE = re.compile(r"<v[ .][^<>]*>")


def read_subtitles(name: str, content: str) -> TranscriptFile:
    """Read the cues of the file `name` in its order. A line that is shown again is read once."""
    lines = {line.number: line for line in lines_of(content) if line.text.strip()}
    vtt = content.lstrip("\ufeff \t\r\n").startswith("WEBVTT")
    escape = _escaped if vtt or name.lower().endswith(".vtt") else _inert
    cues = read_cues(name, [(number, line.text) for number, line in lines.items()])
    texts = {
        number: " ".join("".join(c.text for c in _read(content, *lines[number][2:])).split())
        for cue in cues
        for number, _ in cue.lines
    }
    file, rolls = TranscriptFile(Passage(content, escape)), _rolls(cues, texts)
    distinct = list(dict.fromkeys(texts.values()) if rolls else texts.values())
    spoken, turn, voice = {distinct[i] for i in spoken_before_colons(distinct)}, 0, ""
    shown: dict[str, tuple[int, int]] = {}  # the last cue's lines: first token, and times repeated
    for number, cue in enumerate(cues):
        earlier, shown, own = shown, {}, [lines[n] for n, _ in cue.lines]
        for before, line in zip([None, *own], own, strict=False):
            after, text = line_end(before, line) if before else None, texts[line.number]
            voices = list(_voices(content, line, text not in spoken))
            if rolls and text in earlier:
                first, count = earlier.pop(text)
                _add_repeat(file, [t for _, turns in voices for t in turns], after, first, count)
                shown[text] = first, count + 1
                continue
            shown[text] = len(file.passage.tokens), 0
            for new_voice, turns in voices:
                turn, voice = turn + (new_voice not in ("", voice)), new_voice or voice
                like = WrittenWord("", number, turn, cue.start, cue.end)
                turn, after = file.add_turns(turns, like, after), None
    return file


def _rolls(cues: Sequence[Cue], texts: Mapping[int, str]) -> bool:
    """Whether the captions roll or highlight word after word, and so show each line several times.

    In those, many cues start with a line of the one before, and yet differ from it. A line that is
    only said twice gives two cues that are the same, and each lasts long enough to be read.
    """
    carried = sum(
        texts[b.lines[0][0]] in (texts[number] for number, _ in a.lines)
        and (
            [text for _, text in a.lines] != [text for _, text in b.lines] or b.end - b.start < 0.1
        )
        for a, b in pairwise(cues)
        if b.lines and b.start - a.end < 0.5
    )
    return 4 * carried >= len(cues)


def _add_repeat(
    file: TranscriptFile, turns: list[list[Character]], after: Character | None, first: int, n: int
) -> None:
    """Put a line's nth repeat into the nth copy. `first` is its first token in the main passage."""
    if n == len(file.copies):
        file.copies.append(Copy(Passage(file.passage.content, file.passage.escape), {}))
    passage, tokens = file.copies[n]
    start = len(passage.tokens)
    for place, said in enumerate(turns):
        passage.add(said, None if place else after)
    tokens.update(enumerate(range(start, len(passage.tokens)), first))


def _voices(
    content: str, line: FileLine, has_labels: bool
) -> Iterator[tuple[str, list[list[Character]]]]:
    """Yield each voice's tag with its turns. What comes before any tag has an empty one."""
    tags = list(_VOICE.finditer(content, line.start, line.end))
    edges = [line.start, *(tag.start() for tag in tags), line.end]
    for place, voice in enumerate(["", *(tag[0] for tag in tags)]):
        yield voice, turns_of(_read(content, edges[place], edges[place + 1]), has_labels)


def _read(content: str, start: int, end: int) -> list[Character]:
    def text_of(special: str) -> str:
        if _LINE_BREAK.match(special):
            return "\n"
        return html.unescape(special).strip("\u200e\u200f") if special[0] == "&" else ""

    return list(characters(content, start, end, _SPECIAL, text_of))


def _escaped(text: str) -> str:
    return _without_overrides(html.escape(text, quote=False))


def _inert(text: str) -> str:
    """SubRip has no escapes, so a word joiner, which is not shown, breaks up would-be markup."""
    return _without_overrides(re.sub(r"<|&(?=#?\w+;)|--(?=>)", "\\g<0>\u2060", text))


def _without_overrides(text: str) -> str:
    """Players that draw cues with libass obey its codes in either format."""
    return re.sub(r"\{(?=\\)|\\(?=[Nnh])", "\\g<0>\u2060", text)
