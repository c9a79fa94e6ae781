"""Cutting audio at pauses into chunks that an encoder can take, without their silence.

Pretrained encoders normalise features over their whole input, so a long quiet stretch distorts
the speech beside it; and attention makes a long input slow.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wordctc.audio.envelopes import TICK as TICK
from wordctc.audio.envelopes import Floats, Marks, decibels, moving_mean
from wordctc.audio.levels import PASSAGE_TICKS, audible, level_changes, without_bangs
from wordctc.audio.timeline import SAMPLE_RATE, Samples
from wordctc.audio.tones import is_steady

LONGEST_TICKS = 3000
SHORTEST_TICKS = 10  # too short to hold a word
MARGIN_TICKS = 30  # kept on each side of speech, for weak consonants
SILENT_DB = -85.0  # below full scale: a few steps of 16-bit audio


@dataclass(frozen=True)
class Chunk:
    """Up to 30 s of speech, and where each of its ticks lay in the audio that it was cut from."""

    samples: Samples  # (ticks × TICK,)
    times: Floats  # (ticks,) seconds


class Cutting(NamedTuple):
    """How closely speech is cut."""

    margin_ticks: int = MARGIN_TICKS
    passage_ticks: int = PASSAGE_TICKS  # the least voice that is parted from louder or quieter


CLOSE = Cutting()
# For a recogniser whose text should be what it writes by itself. Its every doubtful word may change
# with the silence that it hears, and it makes a sentence of any scrap.
LOOSE = Cutting(margin_ticks=150, passage_ticks=40)


def speech_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """The `sound_chunks` that hold more than hum and tones."""
    return (c for c in sound_chunks(blocks, cutting) if not is_steady(c.samples.reshape(-1, TICK)))


def sound_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """Cut a stream of samples at pauses, holding no more than one chunk and one block at a time."""
    start = 0
    for passage in _passages(blocks, cutting.passage_ticks):
        ticks = without_bangs(passage)
        kept = np.flatnonzero(_sound(ticks, cutting.margin_ticks))
        if len(kept) >= SHORTEST_TICKS:
            yield Chunk(audible(ticks[kept]).ravel(), (start + kept) * TICK / SAMPLE_RATE)
        start += len(ticks)


def _passages(blocks: Iterable[Samples], least_voice: int) -> Iterator[Samples]:
    """Yield (ticks, TICK) stretches, each of speech at one level, that make up the whole stream."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, np.nan_to_num(block, posinf=0.0, neginf=0.0)])
        while len(held) > LONGEST_TICKS * TICK:
            ticks = held[: LONGEST_TICKS * TICK].reshape(-1, TICK)
            # Only the first change is taken, since what follows may move the later ones.
            cut = next(iter(level_changes(ticks, least_voice)), None) or quietest_tick(ticks)
            yield ticks[:cut]
            held = held[cut * TICK :]
    if len(held) >= SHORTEST_TICKS * TICK:
        ticks = held[: len(held) // TICK * TICK].reshape(-1, TICK)
        yield from np.split(ticks, level_changes(ticks, least_voice))


def quietest_tick(ticks: Samples, margin: int = MARGIN_TICKS) -> int:
    """Where to cut (ticks, TICK) in its later half, at least `margin` ticks before its end."""
    # The short window finds a gap between words; the long one prefers a real pause.
    loudness = decibels(ticks, 10) + decibels(ticks, 50)
    earliest = len(ticks) // 2
    return earliest + int(loudness[earliest:-margin].argmin())


def _sound(ticks: Samples, margin: int = MARGIN_TICKS) -> Marks:
    """Mark the ticks that stand out from the background, and their margins."""
    level = decibels(ticks, 5)
    background, peak = np.percentile(level, 10), level.max()
    # In loud noise nothing is dropped; in digital silence, faint hiss still counts as quiet.
    threshold = max(min(background + 6, peak - 20), peak - 50, SILENT_DB)
    return moving_mean(level > threshold, 2 * margin + 1) > 0
