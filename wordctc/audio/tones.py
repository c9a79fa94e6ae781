"""Telling hum, hiss and signalling tones from audio that changes as speech does.

A model that was not trained on noise decodes a steady noise as words, so none is ever encoded.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from wordctc.audio.envelopes import TICK, Doubles, Marks, around, runs
from wordctc.audio.timeline import Samples

FFT_SAMPLES = 512
LOW_BINS = 32  # up to 1 kHz, where the strongest harmonics of a voice are
STEADY_TICKS = 60  # nothing shorter is tested, as a clip of one vowel would look steady
CLICK_TICKS = 4  # the window spreads a click over this many ticks
SMEAR_TICKS = 7  # power is summed over this many, to find a change that lasts
PROMINENT = 16.0  # times a frequency's median power; noise gets there in one bin of 65,000
LASTING = 7.0  # the same for the mean over SMEAR_TICKS
TONES = 2  # the most that play at once, as on a telephone's keypad
TONE_BINS = 2  # a tone spreads over this many bins on each side of its own
TONE_SHARE = 0.99  # in a pure signal, the tones have this share of the prominent power
HELD = 0.88  # the least ratio between the peaks of a tone that keeps its level
HANN = np.hanning(FFT_SAMPLES).astype(np.float32)  # in float64 the FFT would take twice as long


def is_steady(ticks: Samples) -> bool:
    """Whether (ticks, TICK) holds only an unchanging background, and tones of even level."""
    if len(ticks) < STEADY_TICKS:
        return False
    padded = np.pad(ticks.ravel(), (FFT_SAMPLES - TICK) // 2)
    # Only with a `norm` does NumPy transform in float32. The scale has no effect on the result.
    spectra = np.fft.rfft(sliding_window_view(padded, FFT_SAMPLES)[::TICK] * HANN, norm="forward")
    power = np.square(np.abs(spectra))  # (ticks, frequencies)
    floor, held, low = 1e-7 * power.max(), holds_level(ticks), power[:, :LOW_BINS]
    if _changes_outside(held, low, np.median(low, axis=0).clip(min=floor)):
        return False  # as for nearly all speech, so the rest of the work is seldom done
    background = np.median(power, axis=0).clip(min=floor)
    above = np.where(power > PROMINENT * background, power, 0.0)
    # A voice with one harmonic above a loud hiss would look pure too.
    pure = _is_pure(above) & (2 * above.sum(axis=1) > power.sum(axis=1))
    return not _changes_outside(pure & held, power, background)


def _changes_outside(tones: Marks, power: Doubles, background: Doubles) -> bool:
    """Whether `power` stays above the `background` for a while, away from the ticks of `tones`."""
    # Summed over time, the harmonics of a voice stand out even from a louder hiss.
    padded = np.pad(power, ((SMEAR_TICKS // 2,) * 2, (0, 0)))
    lasting = sliding_window_view(padded, SMEAR_TICKS, axis=0).sum(axis=2)
    changing = (lasting > SMEAR_TICKS * LASTING * background).any(axis=1)
    near = around(tones, SMEAR_TICKS + 2 * CLICK_TICKS).any(axis=1)
    return bool(len(runs(changing & ~near, SMEAR_TICKS + CLICK_TICKS)))


def _is_pure(power: Doubles) -> Marks:
    rest, bins = power, np.arange(power.shape[1])
    for _ in range(TONES):
        rest = rest * (np.abs(bins - rest.argmax(axis=1)[:, None]) > TONE_BINS)
    return rest.sum(axis=1) < (1 - TONE_SHARE) * power.sum(axis=1)


def holds_level(ticks: Samples) -> Marks:
    """Mark where the level holds for 50 ms, or for 110 ms if two close tones make it beat."""
    peaks = np.abs(ticks).max(axis=1)
    held = np.zeros(len(ticks), bool)
    for envelope, window in ((peaks, 5), (around(peaks, 3).max(axis=1), 11)):
        near = around(envelope, window)
        held |= around(near.min(axis=1) > HELD * near.max(axis=1), window).any(axis=1)
    return held
