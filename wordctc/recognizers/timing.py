"""Converting the frames at which a word was emitted to the seconds in which it was said."""

import math
from bisect import bisect_right
from dataclasses import replace
from itertools import pairwise

import numpy as np

from wordctc.nn.forward import Doubles
from wordctc.text.transcript import Transcript, Word

# CTC emits a word's pieces a little after they begin, and returns to blank before they end.
CTC_SHIFT = 0.1, 0.12  # seconds


def in_seconds(
    transcript: Transcript, times: Doubles, step: float, shift: tuple[float, float]
) -> Transcript:
    """Convert words' frame numbers to seconds. Frames start at `times` and last `step` seconds.

    `shift` moves each word's start earlier and its end later, but never into the next word.
    """
    gaps = (1 + np.flatnonzero(np.diff(times) > 1.5 * step)).tolist()

    def span(word: Word) -> tuple[float, float]:
        # If a word spans a pause that was cut out, it is placed on the side with more frames.
        edges = [word.start, *(gap for gap in gaps if word.start < gap < word.end), word.end]
        start, end = max(pairwise(edges), key=lambda pair: pair[1] - pair[0])
        first, last = (min(t, len(times) - 1) for t in (int(start), max(0, math.ceil(end) - 1)))
        return (
            float(max(times[0], times[first] + (start - first) * step - shift[0])),
            float(min(times[-1] + step, times[last] + (end - last) * step + shift[1])),
        )

    spans, words = list(map(span, transcript.words)), []
    starts = [*(start for start, _ in spans), math.inf]
    for word, (start, end) in zip(transcript.words, spans, strict=True):
        end = max(start, min(end, starts[bisect_right(starts, start)]))
        words.append(replace(word, start=round(start, 3), end=round(end, 3)))
    nbest = tuple(in_seconds(other, times, step, shift) for other in transcript.nbest)
    return replace(transcript, words=tuple(words), nbest=nbest)
