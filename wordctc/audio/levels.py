"""Keeping loud audio from masking the quiet speech beside it.

An encoder that normalises over its whole input treats a far quieter voice as background. So the
level of each syllable is measured, and a lasting change in it ends a chunk. Within a chunk, a
quieter voice is amplified and a bang is attenuated. Speech at one level is not changed.
A passage is a stretch of speech at one level, and "voice" is audio that has a pitch.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordctc.audio.envelopes import TICK, Doubles, Marks, around, decibels, moving_mean, runs
from wordctc.audio.timeline import Samples

STEP_DB = 18.0  # the least change of level that ends a chunk
LASTING_STEP_DB = 10.0  # the same, where the passages on both sides are not brief
CHANGE_COST = 300.0  # in dB²: a new passage must cut the variance of the levels by this much
FAINT_DB = 40.0  # a brief passage this far below its neighbour is only background
BRIEF_TICKS = 60  # a passage with less voice than this is brief: two or three words
EVEN_DB = 5.0  # one speaker's words often differ by this much, so it is left alone
QUIETER_DB, QUIETER_TICKS = 9.0, 40  # so much voice, so far below the rest, is amplified
MOST_GAIN_DB = 20.0
BANG_DB = 20.0  # a noise this far above the loud syllables is a bang
UNVOICED_TICKS = 12  # a passage can start only after this long without voice
RAISED_DB = -20.0  # the peak that very quiet speech is brought to
TOO_QUIET_DB = -40.0  # with a lower peak, the weaker bands fall under the floor of the features
SYLLABLE_TICKS = 6
PERIODIC = 0.65  # the least correlation of a voice with itself one period later
PROMINENT_DB = 6.0  # a voice is this far above the background, which a hum in a pause is not
FAINTEST_DB = -75.0  # below full scale; nothing fainter counts as voice
DECIMATION = 4  # pitch is clear at 4 kHz, and cheap to find
BAND_PASS = (1.0, 2.0, 0.0, -2.0, -1.0)  # at that rate, about 300 to 1,000 Hz
PERIODS = range(10, 58)  # in samples at that rate: 400 down to 70 Hz


@dataclass(frozen=True)
class MeasuredAudio:
    """Some audio with the measurements that several steps need, so that each is made only once."""

    ticks: Samples  # (ticks, TICK)

    @cached_property
    def level(self) -> Doubles:
        """(ticks,): the power over 50 ms, in dB."""
        return decibels(self.ticks, 5)

    @cached_property
    def syllables(self) -> tuple[NDArray[np.intp], Doubles]:
        """The voiced runs, as first and stop ticks (syllables, 2), and their peak dB."""
        background = around(around(self.level, 101).min(axis=1), 101).max(axis=1)
        floor = np.maximum(background + PROMINENT_DB, FAINTEST_DB)
        spans = runs(has_pitch(self.ticks) & (self.level > floor), SYLLABLE_TICKS)
        return spans, np.array([self.level[first:stop].max() for first, stop in spans])

    def __getitem__(self, index: slice | Marks) -> "MeasuredAudio":
        return self if len(ticks := self.ticks[index]) == len(self.ticks) else MeasuredAudio(ticks)


def level_changes(audio: MeasuredAudio, least_voice: int) -> list[int]:
    """The ticks at which a new passage starts. Each has `least_voice` voiced ticks or more."""
    spans, levels = audio.syllables
    bounds = _partition(spans, levels, least_voice)
    while len(bounds) > 2:
        passages = [slice(*pair) for pair in pairwise(bounds)]
        loud = np.array([_loud(levels[each]) for each in passages])
        brief = np.array([np.diff(spans[each]).sum() < BRIEF_TICKS for each in passages])
        faint = brief & (loud < around(loud, 3).max(axis=1) - FAINT_DB)
        steps = np.abs(np.diff(loud))
        least = np.where(brief[:-1] | brief[1:], STEP_DB, LASTING_STEP_DB)
        needless = np.flatnonzero((steps < least) | faint[:-1] | faint[1:])
        if not len(needless):
            break
        del bounds[1 + int(needless[steps[needless].argmin()])]
    if len(bounds) <= 2:
        return []
    loudness = decibels(audio.ticks, 10)
    pauses = [(int(spans[bound - 1, 1]), int(spans[bound, 0])) for bound in bounds[1:-1]]
    return [first + int(loudness[first:stop].argmin()) for first, stop in pauses]


def without_bangs(passage: MeasuredAudio) -> MeasuredAudio:
    """`passage` with each bang attenuated to the level of the voice."""
    _, levels = passage.syllables
    if not len(levels):
        return passage
    excess = (passage.level - _loud(levels)).clip(min=0)
    gains = np.zeros(len(excess))  # dB
    for first, stop in runs(excess > 0, 1):
        if excess[first:stop].max() > BANG_DB:
            gains[first:stop] = -excess[first:stop]
    return _amplified(passage, gains)


def levelled(passage: MeasuredAudio) -> MeasuredAudio:
    """`passage` with any quieter voice amplified to match the rest."""
    # A morphological closing, which follows the peaks of words and still has sharp steps.
    peaks = around(around(decibels(passage.ticks, 10), 101).max(axis=1), 71).min(axis=1)
    if (peaks.max() - peaks > QUIETER_DB).sum() < QUIETER_TICKS:
        return passage  # too little of it is quiet, so the search for pitch is spared
    voiced = np.zeros(len(peaks), bool)
    for first, stop in passage.syllables[0]:
        voiced[first:stop] = True
    if not voiced.any():
        return passage
    lack = np.percentile(peaks[voiced], 75) - peaks
    gains = np.zeros(len(peaks))  # dB
    for first, stop in runs(lack > EVEN_DB, 1):
        voice = first + np.flatnonzero(voiced[first:stop])
        if (lack[voice] > QUIETER_DB).sum() >= QUIETER_TICKS:
            # A pause gets no more gain than the voice beside it.
            gains[first:stop] = np.interp(np.arange(first, stop), voice, lack[voice])
            gains[first:stop] = np.minimum(gains, lack)[first:stop]
    return _amplified(passage, moving_mean(gains.clip(max=MOST_GAIN_DB), 21))


def _amplified(passage: MeasuredAudio, gains: Doubles) -> MeasuredAudio:
    """`gains` is (ticks,) in dB, and is interpolated between ticks so that it does not click."""
    if not gains.any():
        return passage
    smooth = np.interp(np.arange(len(gains) * TICK) / TICK - 0.5, np.arange(len(gains)), gains)
    return MeasuredAudio(passage.ticks * (10 ** (smooth / 20)).astype(np.float32).reshape(-1, TICK))


def audible(passage: MeasuredAudio) -> Samples:
    """The (samples,) of `passage`, amplified if they are very quiet."""
    samples, peak = passage.ticks.ravel(), float(passage.level.max())
    return samples * 10 ** ((RAISED_DB - peak) / 20) if peak < TOO_QUIET_DB else samples


def _loud(levels: Doubles) -> float:
    """The level of the louder syllables. A percentile is robust to a thump or a murmur."""
    return float(np.percentile(levels, 75))


def has_pitch(ticks: Samples) -> Marks:
    """Mark the (ticks, TICK) that are periodic at the pitch of a voice, by autocorrelation."""
    decimated = ticks.reshape(-1, DECIMATION).T.copy().mean(axis=0)  # short rows would be slow
    # The first harmonics are the most regular. Rumble below them correlates at any period.
    slow = np.convolve(decimated, BAND_PASS, mode="same")
    size = TICK // DECIMATION
    padded = np.pad(slow, (0, PERIODS.stop))
    windows = sliding_window_view(padded, size)
    energies = np.convolve(np.square(padded), np.ones(size), "valid")  # of each window
    # (ticks, periods, size): each tick's samples, as they are after each period.
    later = sliding_window_view(windows, PERIODS.stop, axis=0)[: len(slow) : size].swapaxes(1, 2)
    products = _over_three(np.einsum("ts,tps->tp", later[:, 0], later))
    powers = _over_three(sliding_window_view(energies, PERIODS.stop)[: len(slow) : size])
    likeness = products / np.sqrt(powers[:, :1] * powers + 1e-30)
    return likeness[:, PERIODS.start :].max(axis=1) > PERIODIC


def _over_three(values: Doubles) -> Doubles:
    """(ticks, periods), each tick averaged with its neighbours."""
    padded = np.concatenate([values[:1], values, values[-1:]])
    return (padded[:-2] + padded[1:-1] + padded[2:]) / 3


def _partition(spans: NDArray[np.intp], levels: Doubles, least_voice: int) -> list[int]:
    """The syllables at which passages start, by optimal partitioning (Jackson et al. 2005)."""
    count = len(levels)
    sums, squares, voiced = (
        np.concatenate([[0], np.cumsum(each)]) for each in (levels, levels**2, np.diff(spans))
    )
    after_pause = np.concatenate([[True], spans[1:, 0] - spans[:-1, 1] >= UNVOICED_TICKS])
    costs, starts = np.zeros(count + 1), np.zeros(count + 1, int)
    for stop in range(1, count + 1):
        means = (sums[stop] - sums[:stop]) ** 2 / np.arange(stop, 0, -1)
        totals = costs[:stop] + squares[stop] - squares[:stop] - means + CHANGE_COST
        totals[~after_pause[:stop] | (voiced[stop] - voiced[:stop] < least_voice)] = np.inf
        costs[stop], starts[stop] = totals.min(), totals.argmin()
    bounds = [count]
    while bounds[0]:
        bounds.insert(0, int(starts[bounds[0]]))
    return bounds
