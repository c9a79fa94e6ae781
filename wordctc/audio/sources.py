"""Where audio comes from: a file on disk, a pipe, a file's content in memory, or an array."""

import io
import os
import struct
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from wordctc.errors import AudioError, InputError
from wordctc.settings import require

STANDARD_INPUT = Path("/dev/stdin")  # on any system: it is never opened by this name
MAX_PIPED_BYTES = 2**31
MAX_CHANNELS = 512  # FFmpeg's own limit
AU_HEADER = struct.pack(">4sIiI", b".snd", 24, -1, 6)  # float32 of any length, after 24 bytes


@dataclass(frozen=True)
class InMemory:
    """A file's content, which can be opened as often as a path can."""

    name: str
    content: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name

    def open(self, mode: str) -> BinaryIO:
        return io.BytesIO(self.content)


Source = Path | InMemory


def is_array(given: object) -> bool:
    """Whether `given` is meant as samples, since it is no path, bytes or file object."""
    is_path_or_content = isinstance(given, str | os.PathLike | bytes | bytearray | memoryview)
    return not (is_path_or_content or hasattr(given, "read"))


def source_of(given: Any, sample_rate: int | None = None) -> Source:
    """The source for a `given` path, bytes or file object, or for an array at `sample_rate` Hz."""
    if is_array(given):
        require(bool(sample_rate), "an array of samples needs sample_rate=")
        return _as_file(np.asarray(given), sample_rate or 0)
    require(not sample_rate, "sample_rate is for arrays; a file says its own")
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if not hasattr(given, "read"):
        return InMemory("the bytes", bytes(given))
    is_text = isinstance(given, io.TextIOBase)
    require(not is_text, "the audio file is open as text; open it with mode 'rb'")
    return InMemory(str(getattr(given, "name", "the file object")), given.read())


def _as_file(values: NDArray[Any], sample_rate: float) -> InMemory:
    """Put an AU header before the samples, so that they are mixed and resampled as any file is."""
    channels = max(1, min(values.shape)) if values.ndim == 2 else 1
    is_audio = values.ndim in (1, 2) and channels <= MAX_CHANNELS and values.dtype.kind in "fi"
    if not (is_audio and 1 <= sample_rate < 2**31):
        raise InputError(
            "expected floats or signed integers of shape (samples,) or (samples, channels), at a "
            f"possible rate; got {values.dtype} of shape {values.shape} at {sample_rate} Hz"
        )
    columns = values.T if len(values) == channels else values  # channels may be on either axis
    header = AU_HEADER + struct.pack(">II", int(sample_rate), channels)
    return InMemory("the samples", header + (columns / full_scale(values)).astype(">f4").tobytes())


def full_scale(values: NDArray[Any]) -> float:
    """The value that stands for 1.0 in `values`. A list holds 16-bit samples in wider integers."""
    if values.dtype.kind == "f":
        return 1.0
    bits = 16 if values.min(initial=0) >= -(2**15) and values.max(initial=0) <= 2**15 else 32
    return 2.0 ** (min(bits, 8 * values.itemsize) - 1)


def reopenable(source: Source) -> Source:
    """`source`, read into memory if it is a pipe, since a container must be seekable."""
    if isinstance(source, InMemory):
        return source
    try:
        if source == STANDARD_INPUT:
            return _drained("standard input", sys.stdin.buffer if sys.stdin else None)
        if source.is_fifo():
            with source.open("rb") as pipe:
                return _drained(str(source), pipe)
    except OSError as error:
        raise AudioError(f"{source}: cannot read audio: {error.strerror}") from error
    return source


def size_of(source: Source) -> int | None:
    """The size of `source` in bytes, or None if it is not a regular file."""
    if isinstance(source, InMemory):
        return len(source.content)
    return source.stat().st_size if source.is_file() else None


def _drained(name: str, pipe: BinaryIO | None) -> InMemory:
    if pipe is None or pipe.isatty():
        raise AudioError(f"{name}: nothing is piped in")
    content = io.BytesIO()
    while block := pipe.read(2**20):
        content.write(block)
        if content.tell() > MAX_PIPED_BYTES:
            limit = f"{MAX_PIPED_BYTES / 2**30:g} GiB"
            raise AudioError(f"{name}: a pipe can bring {limit} at most; save it to a file")
    return InMemory(name, content.getvalue())
