"""SubRip and WebVTT, read in place: a library would write back other numbers, notes and markup."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise, zip_longest
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.transcript_files.editing import Copy, TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import (
    FileLine,
    line_end,
    lines_of,
    spoken_before_colons,
    turns_of,
)
from wordctc.transcript_files.passage import Character, Passage, characters

_TIME = r"(?:(\d{1,6}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_BROKEN_TIMING = re.compile(r"(?:[\d\s:,.]*|.*\d:)\d.{0,20}-->|\s*\d+:\d+:\d+[,.]\d+\W+\d+:\d")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?!\S)")
_LINE_BREAK = re.compile(r"<br ?/?>|\\[Nh]")
_SPECIAL = re.compile(
    rf"{_LINE_BREAK.pattern}|<rt>[^<]*|</?[a-zA-Z\d][^<>]*>|\{{\\[^{{}}]*\}}|&#?\w{{1,30}};"
    "|[\u200e\u200f\u2060\ufeff]"
)
_LIBASS_CODE = r"\{(?=\\)|\\(?=[Nnh])"
_SUBRIP_MARKUP = r"[<{]|&(?=#?\w+;)|--(?=>)"
_VOICE = re.compile(r"<v[ .][^<>]*>")


class Cue(NamedTuple):
    """The lines that are shown from `start` to `end`, in seconds."""

    start: float
    end: float
    lines: list[FileLine]


def is_subtitles(lines: Sequence[str]) -> bool:
    """Whether the first `lines` of a file show it to be SubRip or WebVTT."""
    return any(line.startswith("WEBVTT") or _TIMING.match(line) for line in lines)


def read_subtitles(name: str, content: str) -> TranscriptFile:
    """Read the cues of the file `name` in its order. A line that is shown again is read once."""
    vtt = content.lstrip("\ufeff \t\r\n").startswith("WEBVTT")
    escape = partial(as_cue_text, vtt=vtt or name.lower().endswith(".vtt"))
    cues = _read_cues(name, [line for line in lines_of(content) if line.text.strip()], vtt)
    texts = {
        line: " ".join("".join(c.text for c in _read(content, line.start, line.end)).split())
        for cue in cues
        for line in cue.lines
    }
    file, rolls = TranscriptFile(Passage(content, escape)), _rolls(cues, texts)
    distinct = list(dict.fromkeys(texts.values()) if rolls else texts.values())
    spoken, turn, voice = {distinct[i] for i in spoken_before_colons(distinct)}, 0, ""
    shown: dict[str, tuple[int, int]] = {}  # the last cue's lines: first token, and times repeated
    for number, cue in enumerate(cues):
        earlier, shown = shown, {}
        for before, line in zip([None, *cue.lines], cue.lines, strict=False):
            after, text = line_end(before, line) if before else None, texts[line]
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


def as_cue_text(text: str, vtt: bool) -> str:
    """`text` as a WebVTT cue, or else a SubRip one, must hold it if it is to be shown as it is.

    SubRip has no escapes, so a word joiner, which is not shown, breaks up would-be markup. The
    same is done in either format for the codes of libass, with which many players draw cues.
    """
    markup = _LIBASS_CODE if vtt else f"{_LIBASS_CODE}|{_SUBRIP_MARKUP}"
    return re.sub(markup, "\\g<0>\u2060", html.escape(text, quote=False) if vtt else text)


def _read_cues(name: str, lines: Sequence[FileLine], vtt: bool) -> list[Cue]:
    """The cues in the file's order, given its non-empty `lines`."""
    cues, in_note, previous = list[Cue](), False, -1
    for line, following in zip_longest(lines, lines[1:]):
        opens, previous = line.number > previous + 1, line.number
        in_note = vtt and bool(_NO_CUE.match(line.text)) if opens else in_note
        if timing := _TIMING.match(line.text):
            times = timing.groups("0")
            cues.append(Cue(_seconds(*times[:4]), _seconds(*times[4:]), []))
            in_note = False
        elif _BROKEN_TIMING.match(line.text[:100]) and not in_note:
            example = "00:00:01,500 --> 00:00:03,000"
            raise InputError(f"{name}:{line.number}: expected times as in {example}")
        elif cues and not in_note and not (following and _names_cue(line, following, opens)):
            cues[-1].lines.append(line)
    if lines and not (cues or vtt):
        where = f"{name}:{lines[0].number}"
        raise InputError(f"{where}: no cue times in this file, so it is not subtitles")
    return cues


def _names_cue(line: FileLine, following: FileLine, opens_block: bool) -> bool:
    """Whether `line` is the next cue's number or name. A spoken number ends its block instead."""
    adjacent, counter = following.number == line.number + 1, line.text.strip().isdecimal()
    return bool(_TIMING.match(following.text)) and adjacent + opens_block + counter >= 2


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return round(3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}"), 3)


def _rolls(cues: Sequence[Cue], texts: Mapping[FileLine, str]) -> bool:
    """Whether the captions roll or highlight word after word, and so show each line several times.

    In those, many cues start with a line of the one before, and yet differ from it. A line that is
    only said twice gives two cues that are the same, and each lasts long enough to be read.
    """
    carried = sum(
        texts[b.lines[0]] in (texts[line] for line in a.lines)
        and ([x.text for x in a.lines] != [x.text for x in b.lines] or b.end - b.start < 0.1)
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
