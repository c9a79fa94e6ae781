"""SubRip and WebVTT, read in place: a library would write back other numbers, notes and markup."""

import html
import re
from collections.abc import Iterator

from wordctc.corpus.cues import read_cues
from wordctc.transcript_files.editing import Copy, TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import TIME, Line, line_end, lines_of, turns_of
from wordctc.transcript_files.passage import Character, Passage, characters

_LINE_BREAK = re.compile(r"<br ?/?>|\\[Nh]")
_SPECIAL = re.compile(
    rf"{_LINE_BREAK.pattern}|<rt>[^<]*|</?[a-zA-Z\d][^<>]*>|\{{\\[^{{}}]*\}}|&#?\w{{1,30}};"
    "|[\u200e\u200f\u2060\ufeff]"
)
_VOICE = re.compile(r"<v[ .][^<>]*>")
# Captions that roll, and those that underline word after word, show each line several times.
_SHOWN_AGAIN = re.compile(rf"<{TIME}>|<u>")


def read_subtitles(name: str, content: str) -> TranscriptFile:
    """The cues' words in the file's order. A line that is shown again is read once."""
    lines = list(lines_of(content))
    vtt = content.lstrip("\ufeff \t\r\n").startswith("WEBVTT")
    escape = _escaped if vtt or name.lower().endswith(".vtt") else _inert
    file, repeats = TranscriptFile(Passage(content, escape)), bool(_SHOWN_AGAIN.search(content))
    turn, voice = 0, ""
    shown: dict[str, tuple[int, int]] = {}  # the last cue's lines: first token, and times repeated
    filled = [(line.number, line.text) for line in lines if line.text.strip()]
    for number, cue in enumerate(read_cues(name, filled)):
        earlier, shown, own = shown, {}, [lines[n - 1] for n, _ in cue.lines]
        for before, line in zip([None, *own], own, strict=False):
            after = line_end(before, line) if before else None
            text = "".join(each.text for each in _read(content, line.start, line.end)).strip()
            if repeats and text in earlier:
                first, count = earlier.pop(text)
                _add_repeat(file, line, after, first, count)
                shown[text] = first, count + 1
                continue
            shown[text] = len(file.passage.tokens), 0
            for new_voice, turns in _voices(content, line):
                turn, voice = turn + (new_voice not in ("", voice)), new_voice or voice
                for place, said in enumerate(turns):
                    turn += bool(place)
                    file.add(said, WrittenWord("", number, turn, cue.start, cue.end), after)
                    after = None
    return file


def _add_repeat(
    file: TranscriptFile, line: Line, after: Character | None, first: int, count: int
) -> None:
    """Put a line's nth repeat into the nth copy. `first` is its first token in the passage."""
    content = file.passage.content
    if count == len(file.copies):
        file.copies.append(Copy(Passage(content, file.passage.escape), {}))
    passage, tokens = file.copies[count]
    start = len(passage.tokens)
    for _, turns in _voices(content, line):
        for said in turns:
            passage.add(said, after)
            after = None
    tokens.update(enumerate(range(start, len(passage.tokens)), first))


def _voices(content: str, line: Line) -> Iterator[tuple[str, list[list[Character]]]]:
    """Yield each voice's tag with its turns. What comes before any tag has an empty one."""
    tags = list(_VOICE.finditer(content, line.start, line.end))
    edges = [line.start, *(tag.start() for tag in tags), line.end]
    for place, voice in enumerate(["", *(tag[0] for tag in tags)]):
        yield voice, turns_of(_read(content, edges[place], edges[place + 1]))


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
