"""SubRip and WebVTT cues that can be read in the time that they are shown.

pysubs2 would not do: it drops text in braces, and leaves WebVTT's `&` and `<` unescaped.
"""

import math
import textwrap
from collections.abc import Iterator, Sequence

from wordctc.text.sentences import ends_clause, ends_sentence, is_abbreviation
from wordctc.text.transcript import Transcript, Word
from wordctc.transcript_files.subtitles import as_cue_text
from wordctc.writing.turns import Turn, turns

CUE_WIDTH = 42  # characters
SHORTEST_LINE = 12  # characters, for a line that is broken at a clause
LONGEST_CUE_SECONDS = 7.0
SHORTEST_CUE_SECONDS = 1.0
CUE_PAUSE_SECONDS = 0.7  # a cue ends at a pause as long as this


def to_srt(transcript: Transcript) -> str:
    """The `transcript` as a whole SubRip file."""
    return _subtitles(transcript, vtt=False)


def to_vtt(transcript: Transcript) -> str:
    """The `transcript` as a whole WebVTT file."""
    return _subtitles(transcript, vtt=True)


def cues(transcript: Transcript) -> list[Turn]:
    """The cues in the order of their starts, which players need even where turns overlap."""
    found = [Turn(turn.label, words) for turn in turns(transcript) for words in _cue_words(turn)]
    return sorted(found, key=lambda cue: cue.start)


def cue_text(cue: Turn, number: int, room: float, vtt: bool) -> str:
    """One block of a file. `room` is when the next cue starts."""
    end = max(cue.words[-1].end, min(cue.start + SHORTEST_CUE_SECONDS, room))
    text = as_cue_text("\n".join(_lines(cue.text)), vtt)
    times = " --> ".join(clock(time, 3).zfill(12) for time in (cue.start, end))
    return f"{times}\n{text}\n" if vtt else f"{number}\n{times.replace('.', ',')}\n{text}\n"


def clock(seconds: float, decimals: int) -> str:
    """A time in `seconds` as `1:02:03.4`, with so many `decimals`."""
    minutes, rest = divmod(round(seconds * 10**decimals), 60 * 10**decimals)
    return f"{minutes // 60}:{minutes % 60:02}:{rest / 10**decimals:0{decimals + 3}.{decimals}f}"


def _subtitles(transcript: Transcript, vtt: bool) -> str:
    ordered = cues(transcript)
    rooms = [*(cue.start for cue in ordered[1:]), math.inf]
    blocks = [cue_text(cue, i + 1, rooms[i], vtt) for i, cue in enumerate(ordered)]
    return "\n".join(["WEBVTT\n", *blocks] if vtt else blocks)


def _cue_words(turn: Turn) -> Iterator[list[Word]]:
    """A cue ends at a pause or with its sentence. One that overflows ends at its last clause."""
    words: list[Word] = []
    for word in turn.words:
        if words and (word.start - words[-1].end >= CUE_PAUSE_SECONDS or _is_whole(words, word)):
            yield words
            words = []
        while words and not _fits(Turn(turn.label, [*words, word])):
            split = _best_split([*words, word])
            yield words[:split]
            words = words[split:]
        words.append(word)
    yield words


def _is_whole(words: Sequence[Word], following: Word) -> bool:
    """Whether they end a sentence, and can be shown for long enough to be read."""
    long_enough = following.start - words[0].start >= SHORTEST_CUE_SECONDS
    return long_enough and ends_sentence(words[-1].text, following.text)


def _best_split(words: Sequence[Word]) -> int:
    """Cut after the last clause, or else as late as keeps an abbreviation with its name."""

    def merit(split: int) -> tuple[bool, bool, int]:
        last, following = words[split - 1], words[split]
        is_readable = last.end - words[0].start >= SHORTEST_CUE_SECONDS
        is_clause = is_readable and ends_clause(last.text, following.text)
        parts_name = is_abbreviation(last.text) or is_abbreviation(following.text)
        return is_clause, is_clause or (is_readable and not parts_name), split

    return max(range(1, len(words)), key=merit)


def _fits(cue: Turn) -> bool:
    return len(_lines(cue.text)) <= 2 and cue.words[-1].end - cue.start <= LONGEST_CUE_SECONDS


def _lines(text: str) -> list[str]:
    """Wrap a cue. Two lines are broken at the clause nearest their middle, if both then fit."""
    lines = textwrap.wrap(text, CUE_WIDTH, break_long_words=False, break_on_hyphens=False)
    words = text.split(" ")
    splits = (
        i for i in range(1, len(words)) if len(lines) == 2 and ends_clause(*words[i - 1 : i + 1])
    )
    halves = ([" ".join(words[:split]), " ".join(words[split:])] for split in splits)
    fitting = (h for h in halves if all(SHORTEST_LINE <= len(x) <= CUE_WIDTH for x in h))
    return min(fitting, key=lambda pair: max(map(len, pair)), default=lines)
