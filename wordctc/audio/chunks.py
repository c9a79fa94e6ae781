"""Cutting audio at pauses into chunks that an encoder can take, without their silence.

Pretrained encoders normalise features over their whole input, so a long quiet stretch distorts
the speech beside it; and attention makes a long input slow.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordctc.audio.envelopes import TICK as TICK
from wordctc.audio.envelopes import Floats, Marks, decibels, moving_mean
from wordctc.audio.levels import (
    PASSAGE_TICKS,
    audible,
    level_changes,
    levelled,
    syllables,
    without_bangs,
)
from wordctc.audio.silero import speech_probabilities
from wordctc.audio.timeline import SAMPLE_RATE, Samples
from wordctc.audio.tones import is_steady

LONGEST_TICKS = 3000
SHORTEST_TICKS = 10  # too short to hold a word
MARGIN_TICKS = 30  # kept on each side of speech, for weak consonants
TICK_SECONDS = TICK / SAMPLE_RATE
QUIET_DB = 25.0  # below the peak, where a word has died away
SILENT_DB = -85.0  # below full scale: a few steps of 16-bit audio
DETECTOR_DB = -30.0  # the peak at which the detector best tells speech from noise
SPEECH_WINDOWS = 8  # of the detector, over which speech must have even odds


@dataclass(frozen=True)
class Chunk:
    """Up to 30 s of speech, and where each of its ticks lay in the audio that it was cut from."""

    samples: Samples  # (ticks × TICK,)
    times: Floats  # (ticks,) seconds

    @property
    def ticks(self) -> Samples:
        """(ticks, TICK)"""
        return self.samples.reshape(-1, TICK)

    @property
    def end(self) -> float:
        """In seconds."""
        return round(float(self.times[-1]) + TICK_SECONDS, 6)

    @cached_property
    def peak(self) -> float:
        """The level of its loudest tenth of a second, in dB."""
        return float(decibels(self.ticks, 10).max())

    @property
    def breaks_off(self) -> bool:
        """Whether it ends in sound."""
        level = decibels(self.ticks, 5)
        return bool(level[-SHORTEST_TICKS:].max() >= level.max() - QUIET_DB)

    @cached_property
    def voice(self) -> Floats:
        """The times of the ticks that are voiced."""
        return np.concatenate([[], *(self.times[a:b] for a, b in syllables(self.ticks)[0])])

    @cached_property
    def is_speech(self) -> bool:
        """Whether the detector finds a quarter of a second of speech in it, however faint."""
        if len(self.times) < SHORTEST_TICKS:
            return False
        probabilities = speech_probabilities(self.samples * 10 ** ((DETECTOR_DB - self.peak) / 20))
        return bool(np.convolve(probabilities, np.ones(SPEECH_WINDOWS)).max() >= SPEECH_WINDOWS / 2)

    def __getitem__(self, index: slice | Marks) -> "Chunk":
        return Chunk(self.ticks[index].ravel(), self.times[index])

    def __add__(self, other: "Chunk") -> "Chunk":
        samples = np.concatenate([self.samples, other.samples])
        return Chunk(samples, np.concatenate([self.times, other.times]))

    def between(self, start: float, stop: float) -> "Chunk":
        """The ticks whose middles lie between two times."""
        middles = self.times + TICK_SECONDS / 2
        inside = (middles > start) & (middles < stop)
        return self if inside.all() else self[inside]

    def from_pause_to_pause(self, seconds: float) -> "Chunk":
        """From the quietest moment within so long of its start, to that near its end."""
        level, edge = decibels(self.ticks, 5), round(seconds / TICK_SECONDS)
        return self[int(level[:edge].argmin()) : len(level) - int(level[::-1][:edge].argmin())]


class Cutting(NamedTuple):
    """How closely speech is cut."""

    margin_ticks: int = MARGIN_TICKS
    passage_ticks: int = PASSAGE_TICKS  # the least voice that is parted from louder or quieter
    least_ticks: int = 0  # a shorter chunk is filled up with the speech before it
    tail_ticks: int = 0  # of quiet, after a chunk that breaks off in sound
    lookahead_ticks: int = 0  # past a pause, before a live phrase is ended there


CLOSE = Cutting()
# For a recogniser whose text should be what it writes by itself. Its every doubtful word may change
# with the silence around it, and it makes a sentence of any scrap.
# It also guesses at the language of a few words, finishes a sentence that breaks off, and needs the
# next words to tell a comma from a full stop.
LOOSE = Cutting(150, passage_ticks=40, least_ticks=800, tail_ticks=50, lookahead_ticks=100)


def speech_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """The `sound_chunks` that hold more than hum and tones."""
    return (c for c in sound_chunks(blocks, cutting) if not is_steady(c.ticks))


def sound_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """Cut a stream of samples at pauses, holding no more than one chunk and one block at a time."""
    start = 0
    for passage in _passages(blocks, cutting.passage_ticks):
        ticks = without_bangs(passage)
        kept = np.flatnonzero(_sound(ticks, cutting.margin_ticks))
        if len(kept) >= SHORTEST_TICKS:
            yield Chunk(audible(levelled(ticks[kept])).ravel(), (start + kept) * TICK / SAMPLE_RATE)
        start += len(ticks)


def with_context(chunk: Chunk, before: Chunk | None, cutting: Cutting) -> Chunk:
    """A short chunk after the end of the speech `before` it, which is brought to its level."""
    lacking = cutting.least_ticks - len(chunk.times)
    if before is None or lacking <= 0 or chunk.times[0] < before.times[-1]:
        return chunk
    context = before[-lacking:]
    gain = 10 ** ((chunk.peak - before.peak) / 20)
    return Chunk(gain * context.samples, context.times) + chunk


def with_tail(chunk: Chunk, cutting: Cutting) -> Chunk:
    """With faint hiss after it, as far as there is room. The times run on."""
    if (count := min(cutting.tail_ticks, LONGEST_TICKS - len(chunk.times))) <= 0:
        return chunk
    level = decibels(chunk.ticks, 5)
    # Digital silence would upset the normalising of the features.
    size = 10 ** (min(level.min(), level.max() - QUIET_DB) / 20)
    hiss = np.random.default_rng(0).normal(0, size, count * TICK).astype(np.float32)
    return chunk + Chunk(hiss, chunk.end + TICK_SECONDS * np.arange(count))


def _passages(blocks: Iterable[Samples], least_voice: int) -> Iterator[Samples]:
    """Yield (ticks, TICK) stretches, each of speech at one level, that make up the whole stream."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, np.nan_to_num(block, posinf=0.0, neginf=0.0)])
        while len(held) > LONGEST_TICKS * TICK:
            ticks = held[: LONGEST_TICKS * TICK].reshape(-1, TICK)
            # Only the first change is taken, since what follows may move the later ones.
            stop = next(iter(level_changes(ticks, least_voice)), None) or quietest_tick(ticks)
            yield ticks[:stop]
            held = held[stop * TICK :]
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
