"""Bytes to samples: any container that FFmpeg knows, as float32 at 16 kHz."""

import logging
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from wordctc.audio.containers import chosen_track, name_other_tracks, opened
from wordctc.audio.mixing import Mixer
from wordctc.audio.signals import each_uninterrupted, uninterrupted
from wordctc.audio.sources import Source, reopenable
from wordctc.audio.timeline import SAMPLE_RATE, Samples, Timeline
from wordctc.errors import AudioError, InputError, TruncatedAudioError

log = logging.getLogger(__name__)

PREROLL_SECONDS = 1.0  # lossy codecs and the resampler need a run-up after a seek


def stream(
    path: Source,
    offset: float = 0.0,
    duration: float | None = None,
    channel: int | None = None,
    track: int | None = None,
) -> Iterator[Samples]:
    """Yield (samples,) blocks of `path`, from `offset` and for `duration` seconds.

    `channel` and `track` count from 0. By default, the default track's channels are mixed.
    """
    first = round(offset * SAMPLE_RATE)
    stop = np.inf if duration is None else first + round(duration * SAMPLE_RATE)
    path, mix, reached = reopenable(path), Mixer(), 0
    with opened(path) as container:
        chosen = chosen_track(path, container, track)
        if track is None:
            name_other_tracks(path, container, chosen)
        channels, timeline = chosen.channels, Timeline(path, container, chosen)
        if channel is not None and channel >= channels:
            raise AudioError(f"{path}: no channel {channel}; it has {channels}, from 0")
        blocks = each_uninterrupted(timeline.blocks(max(0.0, offset - PREROLL_SECONDS)))
        try:
            for position, block in blocks:
                reached = position + len(block)
                wanted = block[
                    max(0, first - position) : max(0, int(min(stop, reached)) - position)
                ]
                # Where the number of channels changes, every side gets the mix.
                apart = channel is not None and block.shape[1] == channels
                yield wanted[:, channel] if apart else mix(wanted)
                if reached >= stop:
                    break
        finally:
            timeline.give_notice()
            if mix.differed and channel is None:
                log.warning("%s: mixing channels that differ; they can be split instead", path)
    if first > reached:
        raise AudioError(f"{path}: the offset {offset:g} s lies past the end of the recording")


def read(
    path: Source,
    offset: float = 0.0,
    duration: float | None = None,
    channel: int | None = None,
    track: int | None = None,
) -> Samples:
    """What `stream` gives for the same arguments, as one (samples,) array."""
    blocks = stream(path, offset, duration, channel, track)
    return np.concatenate([np.zeros(0, np.float32), *blocks])


def as_far_as_possible(
    blocks: Iterable[Samples], notify: Callable[[TruncatedAudioError], object]
) -> Iterator[Samples]:
    """Yield `blocks`. If the recording is truncated, pass the error to `notify` and stop."""
    try:
        yield from blocks
    except TruncatedAudioError as error:
        notify(error)


def from_array(array: object, sample_rate: int, split: bool = False) -> list[Samples]:
    """`array` at 16 kHz: each channel if `split`, and otherwise a list that holds their mix.

    It has floats or integers at `sample_rate`. If it has channels, they may be on either axis.
    """
    values = np.asarray(array)
    if values.ndim not in (1, 2) or values.dtype.kind not in "fi" or sample_rate <= 0:
        raise InputError(
            "expected floats or signed integers of shape (samples,) or (samples, channels), at a "
            f"positive rate; got {values.dtype} of shape {values.shape} at {sample_rate} Hz"
        )
    if not values.size:
        return [np.zeros(0, np.float32)]
    columns = np.moveaxis(values, int(np.argmin(values.shape)), 1) if values.ndim == 2 else values
    scaled = np.asarray(columns / full_scale(values), np.float32).reshape(len(columns), -1)
    if split:
        return [_resampled(np.ascontiguousarray(one), sample_rate) for one in scaled.T]
    seconds = np.array_split(scaled, max(1, int(len(scaled) / sample_rate)))
    return [_resampled(np.concatenate(list(map(Mixer(), seconds))), sample_rate)]


def full_scale(values: NDArray[Any]) -> float:
    """The value that stands for 1.0 in `values`. A list holds 16-bit samples in wider integers."""
    if values.dtype.kind == "f":
        return 1.0
    bits = 16 if values.min() >= -(2**15) and values.max() <= 2**15 else 32
    return 2.0 ** (min(bits, 8 * values.itemsize) - 1)


@uninterrupted()
def _resampled(samples: Samples, sample_rate: int) -> Samples:
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = int(sample_rate)
    resampler = av.AudioResampler("flt", rate=SAMPLE_RATE)
    frames = [*resampler.resample(frame), *resampler.resample(None)]
    return np.concatenate([samples[:0], *(out.to_ndarray()[0] for out in frames)])
