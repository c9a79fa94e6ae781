"""Bytes to samples: any container that FFmpeg knows, as float32 at 16 kHz."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from wordctc.errors import InputError

SAMPLE_RATE = 16_000
PREROLL_SECONDS = 1.0  # lossy codecs and the resampler need a run-up after a seek

NO_PROTOCOLS = {"protocol_whitelist": ""}

Samples = NDArray[np.float32]


@contextmanager
def opened(path: Path) -> Iterator[InputContainer]:
    """Open a local file that holds audio, turning every failure into one line that names it."""
    try:
        # A file object and no protocols: neither the name nor a playlist inside can reach out.
        with (
            open(path, "rb") as file,
            av.open(file, "r", options=NO_PROTOCOLS, metadata_errors="ignore") as container,
        ):
            if not container.streams.audio:
                raise InputError(f"{path}: no audio in this file")
            yield container
    except (av.FFmpegError, OSError) as error:
        if path.is_file() and path.stat().st_size == 0:
            raise InputError(f"{path}: the file is empty") from error
        raise InputError(f"{path}: cannot read audio: {error.strerror}") from error


def stream(
    path: Path, offset: float = 0.0, duration: float | None = None, channel: int | None = None
) -> Iterator[Samples]:
    """Yield (samples,) blocks of one channel, or of their mean. Times are in seconds."""
    first = round(offset * SAMPLE_RATE)
    left = np.inf if duration is None else round(duration * SAMPLE_RATE)
    position = 0
    for position, block in _blocks(path, max(0.0, offset - PREROLL_SECONDS)):
        if channel is not None and channel >= block.shape[1]:
            raise InputError(f"{path}: no channel {channel}; it has {block.shape[1]}, from 0")
        wanted = block[max(0, first - position) :]
        wanted = wanted[: int(min(left, len(wanted)))]
        left -= len(wanted)
        position += len(block)
        yield wanted.mean(axis=1) if channel is None else wanted[:, channel]
        if left <= 0:
            return
    if first > position:
        raise InputError(f"{path}: the offset {offset:g} s lies past the end of the recording")


def read(
    path: Path, offset: float = 0.0, duration: float | None = None, channel: int | None = None
) -> Samples:
    """The whole of `stream` as one (samples,) array."""
    return np.concatenate([np.zeros(0, np.float32), *stream(path, offset, duration, channel)])


def _blocks(path: Path, start: float) -> Iterator[tuple[int, Samples]]:
    """Yield each (samples, channels) block from `start` seconds or before, with its position."""
    with opened(path) as container:
        track = container.streams.audio[0]
        origin = float((track.start_time or 0) * (track.time_base or 0))
        if start:
            container.seek(int((origin + start) * av.time_base))
        resampler = av.AudioResampler("flt", rate=SAMPLE_RATE, frame_size=SAMPLE_RATE)
        position = None if start else 0
        for frame in _then_flush(container.decode(track)):
            if position is None and frame is not None:
                position = round((frame.time - origin) * SAMPLE_RATE)
            for out in resampler.resample(frame):
                block = out.to_ndarray().reshape(out.samples, -1).astype(np.float32)
                yield position or 0, block
                position = (position or 0) + len(block)


def _then_flush(frames: Iterator[av.AudioFrame]) -> Iterator[av.AudioFrame | None]:
    yield from frames
    yield None
