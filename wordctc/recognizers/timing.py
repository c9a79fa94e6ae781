"""Converting the frames at which a word was emitted to the seconds in which it was said."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from wordctc.text.transcript import Transcript, Word

# CTC emits a word's pieces a little after they begin, and returns to blank before they end.
CTC_SHIFT = CTC_LEAD_SECONDS, CTC_TAIL_SECONDS = 0.1, 0.12


@dataclass(frozen=True)
class FrameTimes:
    """Gives a word's times from when each of the word head's frames starts and ends, in seconds."""

    starts: list[float]
    ends: list[float]
    limits: tuple[float, float]  # the chunk's start and end

    def __call__(self, word: Word) -> tuple[float, float]:
        start = self._start(word.start)
        end = self.ends[math.ceil(word.end) - 1] + CTC_TAIL_SECONDS
        end = min(end, self._start(word.end) if word.end < len(self.starts) else self.limits[1])
        return round(start, 3), round(max(start, end), 3)

    def _start(self, frame: float) -> float:
        whole, fraction = int(frame), frame % 1  # a phrase's words can share a frame
        time = self.starts[whole] + fraction * (self.ends[whole] - self.starts[whole])
        return max(self.limits[0], time - CTC_LEAD_SECONDS)


def in_seconds(
    transcript: Transcript, times: Sequence[float], step: float, shift: tuple[float, float]
) -> Transcript:
    """Convert words' frame numbers to seconds. Frames start at `times` and last `step` seconds.

    `shift` moves each word's start earlier and its end later, but never into the next word.
    """
    gaps = [t for t in range(1, len(times)) if times[t] - times[t - 1] > 1.5 * step]

    def span(word: Word) -> tuple[float, float]:
        # If a word spans a pause that was cut out, it is placed on the side with more frames.
        edges = [word.start, *(gap for gap in gaps if word.start < gap < word.end), word.end]
        start, end = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
        first, last = min(int(start), len(times) - 1), max(0, math.ceil(end) - 1)
        return (
            max(times[0], times[first] + (start - first) * step - shift[0]),
            min(times[-1] + step, times[last] + (end - last) * step + shift[1]),
        )

    starts = [*(span(word)[0] for word in transcript.words), math.inf]

    def timed(word: Word) -> tuple[float, float]:
        start, end = span(word)
        following = starts[bisect_right(starts, start)]
        return round(start, 3), round(max(start, min(end, following)), 3)

    return transcript.retimed(timed)
