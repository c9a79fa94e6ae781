"""Bytes to samples: any container that FFmpeg knows, as float32 at 16 kHz."""

import logging
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from wordctc.audio.containers import chosen_track, name_other_tracks, opened, uninterrupted
from wordctc.audio.conversion import Mixer
from wordctc.audio.sources import Source, reopenable
from wordctc.audio.timeline import SAMPLE_RATE, Samples, Timeline
from wordctc.errors import AudioError, TruncatedAudioError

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
        blocks = timeline.blocks(max(0.0, offset - PREROLL_SECONDS))
        next_block = uninterrupted()(next)  # a signal is handled only between two blocks
        try:
            while (block := next_block(blocks, None)) is not None:
                start, reached = timeline.position - len(block), timeline.position
                wanted = block[max(0, first - start) : max(0, int(min(stop, reached)) - start)]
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
