"""Loudness over time, in ticks of 10 ms, and the moving windows that smooth it."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from wordctc.audio.timeline import SAMPLE_RATE, Samples

TICK = SAMPLE_RATE // 100  # samples

Doubles = NDArray[np.float64]
Marks = NDArray[np.bool_]


def decibels(ticks: Samples, window: int) -> Doubles:
    """(ticks, TICK) → (ticks,): the mean power over `window` ticks, in dB of full scale."""
    return 10 * np.log10(moving_mean(ticks.var(axis=1), window) + 1e-12)


def moving_mean(values: NDArray[Any], window: int) -> Doubles:
    """(ticks,) → (ticks,): the mean of the `window` values around each one."""
    padded = _padded(values.astype(np.float64), window)
    return np.convolve(padded, np.full(window, 1 / window), mode="valid")


def around(values: NDArray[Any], window: int) -> NDArray[Any]:
    """(ticks,) → (ticks, window): each value among its neighbours."""
    return sliding_window_view(_padded(values, window), window)


def runs(marks: Marks, shortest: int) -> NDArray[np.intp]:
    """(runs, 2): the first tick and the stop of each marked run of at least `shortest`."""
    edges = np.flatnonzero(np.diff(marks, prepend=False, append=False)).reshape(-1, 2)
    return edges[edges[:, 1] - edges[:, 0] >= shortest]


def _padded(values: NDArray[Any], window: int) -> NDArray[Any]:
    """`values` with the first and the last repeated. `np.pad` takes several times as long."""
    return values.take(np.arange(len(values) + window - 1) - window // 2, mode="clip")
