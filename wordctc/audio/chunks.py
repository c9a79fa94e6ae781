"""Cutting audio at pauses into chunks for an encoder, and leaving out the silence.

Pretrained encoders normalise their features over the whole input, so a long silence distorts the
speech beside it. Attention also makes a long input slow. A tick is 10 ms of samples.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordctc.audio.envelopes import TICK as TICK
from wordctc.audio.envelopes import Doubles, Marks, decibels, moving_mean
from wordctc.audio.levels import MeasuredAudio, audible, level_changes, levelled, without_bangs
from wordctc.audio.silero import speech_probabilities
from wordctc.audio.timeline import SAMPLE_RATE, Samples
from wordctc.audio.tones import is_steady

LONGEST_TICKS = 3000
SHORTEST_TICKS = 10  # anything shorter cannot hold a word
MARGIN_TICKS = 30  # kept on each side of speech, for weak consonants
TICK_SECONDS = TICK / SAMPLE_RATE
DECAYED_DB = 25.0  # this far below the peak, a word has died away
SILENT_DB = -85.0  # below full scale: a few steps of 16-bit audio
DETECTOR_DB = -30.0  # the peak level at which Silero VAD best tells speech from noise
SPEECH_WINDOWS = 8  # over so many of its windows, speech has a mean probability of 0.5 or more
POSSIBLE_SPEECH = 0.25  # a probability that a short word reaches in at least one window


@dataclass(frozen=True)
class Chunk:
    """Up to 30 s of speech, and where each of its ticks lay in the audio that it was cut from."""

    samples: Samples  # (ticks × TICK,)
    times: Doubles  # (ticks,) seconds

    @property
    def ticks(self) -> Samples:
        """The samples as (ticks, TICK)."""
        return self.samples.reshape(-1, TICK)

    @property
    def end(self) -> float:
        """The time at which its last tick ends, in seconds."""
        return round(float(self.times[-1]) + TICK_SECONDS, 6)

    @cached_property
    def peak(self) -> float:
        """The level of its loudest tenth of a second, in dB."""
        return float(decibels(self.ticks, 10).max())

    @property
    def breaks_off(self) -> bool:
        """Whether it ends while the speech is still loud."""
        level = decibels(self.ticks, 5)
        return bool(level[-SHORTEST_TICKS:].max() >= level.max() - DECAYED_DB)

    @cached_property
    def voice(self) -> Doubles:
        """The times of the ticks that are voiced."""
        spans, _ = MeasuredAudio(self.ticks).syllables
        return np.concatenate([[], *(self.times[first:stop] for first, stop in spans)])

    @property
    def is_speech(self) -> bool:
        """Whether Silero VAD finds a quarter of a second of speech in it, at whatever level."""
        return bool(np.convolve(self._vad, np.ones(SPEECH_WINDOWS)).max() >= SPEECH_WINDOWS / 2)

    @property
    def may_be_speech(self) -> bool:
        """Whether Silero VAD responds at all. A short, distant word gets no more than that."""
        return bool(self._vad.max() >= POSSIBLE_SPEECH)

    @cached_property
    def _vad(self) -> Samples:
        if len(self.times) < SHORTEST_TICKS:
            return np.zeros(1, np.float32)
        return speech_probabilities(self.samples * 10 ** ((DETECTOR_DB - self.peak) / 20))

    def __getitem__(self, index: slice | Marks) -> "Chunk":
        return Chunk(self.ticks[index].ravel(), self.times[index])

    def __add__(self, other: "Chunk") -> "Chunk":
        samples = np.concatenate([self.samples, other.samples])
        return Chunk(samples, np.concatenate([self.times, other.times]))

    def between(self, start: float, stop: float) -> "Chunk":
        """The ticks whose middles lie between `start` and `stop` seconds."""
        middles = self.times + TICK_SECONDS / 2
        inside = (middles > start) & (middles < stop)
        return self if inside.all() else self[inside]

    def from_pause_to_pause(self, seconds: float) -> "Chunk":
        """The chunk trimmed to the quietest tick within `seconds` of each end."""
        level, edge = decibels(self.ticks, 5), round(seconds / TICK_SECONDS)
        return self[int(level[:edge].argmin()) : len(level) - int(level[::-1][:edge].argmin())]


class Cutting(NamedTuple):
    """How audio is cut for one kind of encoder."""

    margin_ticks: int = MARGIN_TICKS
    passage_ticks: int = 15  # so much voiced audio at another level gets a chunk of its own
    least_ticks: int = 0  # a shorter chunk is filled up with the speech before it
    tail_ticks: int = MARGIN_TICKS  # of hiss to append, as a word that ends the input is often lost
    tail_first: bool = False  # a chunk that breaks off gets the tail at once, not on a second try
    lookahead_ticks: int = 0  # to wait past a pause, before a live phrase is ended there


CLOSE = Cutting()
# For a published transducer, whose doubtful words change with the silence around them. Given only a
# few words, it guesses their language and completes the sentence. It also needs the next words to
# tell a comma from a full stop.
LOOSE = Cutting(150, 40, 800, tail_ticks=50, tail_first=True, lookahead_ticks=100)


def speech_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """The `sound_chunks` of `blocks`, without those that hold only hum, hiss or tones."""
    return (c for c in sound_chunks(blocks, cutting) if not is_steady(c.ticks))


def sound_chunks(blocks: Iterable[Samples], cutting: Cutting = CLOSE) -> Iterator[Chunk]:
    """Cut `blocks` of samples at pauses. Only one chunk and one block are in memory at a time."""
    start = 0
    for passage in map(without_bangs, _passages(blocks, cutting.passage_ticks)):
        kept = _not_silent(passage.level, cutting.margin_ticks)
        if kept.sum() >= SHORTEST_TICKS:
            times = (start + np.flatnonzero(kept)) * TICK / SAMPLE_RATE
            yield Chunk(audible(levelled(passage[kept])), times)
        start += len(kept)


def with_context(chunk: Chunk, before: Chunk | None, cutting: Cutting) -> Chunk:
    """`chunk`, filled up to the least length with the speech `before` it, scaled to its level."""
    lacking = cutting.least_ticks - len(chunk.times)
    if before is None or lacking <= 0 or chunk.times[0] < before.times[-1]:
        return chunk
    context = before[-lacking:]
    gain = 10 ** ((chunk.peak - before.peak) / 20)
    return Chunk(gain * context.samples, context.times) + chunk


def with_tail(chunk: Chunk, cutting: Cutting) -> Chunk:
    """`chunk` with faint hiss after it, as far as there is room. The times continue."""
    if (count := min(cutting.tail_ticks, LONGEST_TICKS - len(chunk.times))) <= 0:
        return chunk
    level = decibels(chunk.ticks, 5)
    # Digital silence would upset the normalising of the features.
    size = 10 ** (min(level.min(), level.max() - DECAYED_DB) / 20)
    hiss = np.random.default_rng(0).normal(0, size, count * TICK).astype(np.float32)
    return chunk + Chunk(hiss, chunk.end + TICK_SECONDS * np.arange(count))


def _passages(blocks: Iterable[Samples], least_voice: int) -> Iterator[MeasuredAudio]:
    """Yield stretches, each of speech at one level, that make up the whole stream."""
    held = np.zeros(0, np.float32)
    for block in blocks:
        held = np.concatenate([held, np.nan_to_num(block, posinf=0.0, neginf=0.0)])
        while len(held) > LONGEST_TICKS * TICK:
            audio = MeasuredAudio(held[: LONGEST_TICKS * TICK].reshape(-1, TICK))
            # Only the first change is taken, since what follows may move the later ones.
            changes = level_changes(audio, least_voice)
            stop = changes[0] if changes else quietest_tick(audio.ticks)
            yield audio[:stop]
            held = held[stop * TICK :]
    if len(held) >= SHORTEST_TICKS * TICK:
        audio = MeasuredAudio(held[: len(held) // TICK * TICK].reshape(-1, TICK))
        edges = [0, *level_changes(audio, least_voice), len(audio.ticks)]
        yield from (audio[first:stop] for first, stop in pairwise(edges))


def quietest_tick(ticks: Samples, margin: int = MARGIN_TICKS) -> int:
    """Where to cut (ticks, TICK) in its later half, at least `margin` ticks before its end."""
    # The short window finds a gap between words; the long one prefers a real pause.
    loudness = decibels(ticks, 10) + decibels(ticks, 50)
    earliest = len(ticks) // 2
    return earliest + int(loudness[earliest:-margin].argmin())


def _not_silent(level: Doubles, margin: int) -> Marks:
    """Mark the ticks whose `level` in dB stands out from the background, and their margins."""
    background, peak = np.percentile(level, 10), level.max()
    # In loud noise nothing is dropped. Beside digital silence, faint hiss still counts as silence.
    threshold = max(min(background + 6, peak - 20), peak - 50, SILENT_DB)
    return moving_mean(level > threshold, 2 * margin + 1) > 0
