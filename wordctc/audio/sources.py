"""Where encoded audio comes from: a file on disk, a pipe, or a file's content in memory."""

import io
import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from wordctc.errors import AudioError, UsageError

STANDARD_INPUT = Path("/dev/stdin")  # on any system: it is never opened by this name
MAX_PIPED_BYTES = 2**31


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


def source_of(given: object) -> Source | None:
    """The source for a `given` path, bytes or file object, or None for anything else."""
    if isinstance(given, str | os.PathLike):
        return Path(given)
    if isinstance(given, bytes | bytearray | memoryview):
        return InMemory("the bytes", bytes(given))
    if isinstance(given, io.TextIOBase):
        raise UsageError("the audio file is open as text; open it with mode 'rb'")
    if hasattr(given, "read"):
        return InMemory(str(getattr(given, "name", "the file object")), given.read())
    return None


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
