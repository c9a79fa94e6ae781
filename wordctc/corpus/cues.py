"""The cues of a SubRip or WebVTT file, and their text without markup."""

import html
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.files import NumberedLine

_TIME = r"(?:(\d{1,6}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?!\S)")
_BROKEN_TIMING = re.compile(r"(?:[\d\s:,.]*|.*\d:)\d.{0,20}-->|\s*\d+:\d+:\d+[,.]\d+\W+\d+:\d")
_NO_CUE = re.compile(r"(?:NOTE|STYLE|REGION)(?!\S)")
_WORD_TIME = re.compile(rf"<{_TIME}>")
_MARKUP = re.compile(r"<rt>[^<]*|</?[a-zA-Z\d][^<>]*>|\{\\[^{}]*\}")
_TURN = re.compile(r"(?<!\S)>>+|^[-–—]\s*(?=\D)|^[A-Z]: ")  # the last is a channel, as we write it
_INVISIBLE = re.compile("[\u200e\u200f\u2060\ufeff]")


class Cue(NamedTuple):
    """Times are in seconds."""

    start: float
    end: float
    lines: list[NumberedLine]


def is_subtitles(lines: Sequence[str]) -> bool:
    """Whether a file of any name has these among its first lines."""
    return any(line.startswith("WEBVTT") or _TIMING.match(line) for line in lines)


def read_cues(name: object, lines: Sequence[NumberedLine]) -> list[Cue]:
    """In the file's order, from its non-empty lines."""
    cues, in_note, previous = list[Cue](), False, -1
    vtt = bool(lines) and lines[0][1].lstrip().startswith("WEBVTT")
    for (number, line), following in zip(lines, [*lines[1:], (0, "")], strict=False):
        opens, previous = number > previous + 1, number
        in_note = vtt and bool(_NO_CUE.match(line)) if opens else in_note
        if timing := _TIMING.match(line):
            times = timing.groups("0")
            cues.append(Cue(_seconds(*times[:4]), _seconds(*times[4:]), []))
            in_note = False
        elif _BROKEN_TIMING.match(line[:100]) and not in_note:
            raise InputError(f"{name}:{number}: expected times as in 00:00:01,500 --> 00:00:03,000")
        elif cues and not in_note and not _names_cue((number, line), following, opens):
            cues[-1].lines.append((number, line))
    if lines and not (cues or vtt):
        raise InputError(f"{name}:{lines[0][0]}: no cue times in this file, so it is not subtitles")
    return cues


def cue_texts(path: Path, lines: Sequence[NumberedLine]) -> list[str]:
    """The cues' lines of text, in order of time."""
    cues = sorted(read_cues(path, lines), key=lambda cue: cue.start)
    marked = [line for cue in cues for _, line in cue.lines]
    texts = [text for text in map(_plain, marked) if text]
    if any(map(_WORD_TIME.search, marked)):  # automatic captions roll: each line is shown again
        return [text for text, _ in groupby(texts)]
    return texts


def _names_cue(line: NumberedLine, following: NumberedLine, opens_block: bool) -> bool:
    """Whether it is the next cue's number or name. A number that is said ends its block."""
    adjacent, counter = following[0] == line[0] + 1, line[1].lstrip("\ufeff").strip().isdecimal()
    return bool(_TIMING.match(following[1])) and adjacent + opens_block + counter >= 2


def _seconds(hours: str, minutes: str, seconds: str, fraction: str) -> float:
    return round(3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}"), 3)


def _plain(line: str) -> str:
    text = html.unescape(_MARKUP.sub("", re.sub(r"<br ?/?>|\\[Nh]", " ", line))).strip()
    return " ".join(_INVISIBLE.sub("", _TURN.sub("", text)).split())
