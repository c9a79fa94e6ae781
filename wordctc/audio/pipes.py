"""Reading live audio from a pipe as it arrives."""

import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import av

from wordctc.audio.containers import NO_PROTOCOLS, chosen_track
from wordctc.audio.conversion import STEPS_A_SECOND, Mixer, check_rate
from wordctc.audio.headers import MATROSKA
from wordctc.audio.sources import STANDARD_INPUT, InMemory
from wordctc.audio.timeline import SAMPLE_RATE, Samples, Timeline
from wordctc.errors import AudioError

WAITING_BLOCKS = 2400  # two minutes; past them, the pipe's writer has to wait
POLL_SECONDS = 0.1
HEADERS = (b"RIFF", b"OggS", b"fLaC", b"ID3", MATROSKA)
# By default FFmpeg reads seconds of a stream to make sure of what it is.
HASTY = {"formatprobesize": "65536", "analyzeduration": "100000", "max_probe_packets": "1"}


class LiveInput:
    """Reads in a thread of its own, since a recorder whose pipe is full drops audio.

    With a `rate` in Hz the input is raw 16-bit mono PCM, and otherwise anything with a header.
    """

    def __init__(self, path: Path, rate: int | None = None, track: int | None = None) -> None:
        self.sample_rate = SAMPLE_RATE if rate is None else rate
        check_rate(self.sample_rate)
        self._path, self._name = path, "standard input" if path == STANDARD_INPUT else str(path)
        if path == STANDARD_INPUT and (not sys.stdin or sys.stdin.isatty()):
            raise AudioError(f"{self._name}: nothing is piped in")
        self._waiting = queue.Queue[Samples | bytes | Exception | None](WAITING_BLOCKS)
        self._stopped = False
        threading.Thread(target=self._read, args=(rate is not None, track), daemon=True).start()

    @property
    def is_behind(self) -> bool:
        """Whether more audio is waiting already."""
        return not self._waiting.empty()

    def stop(self) -> None:
        """End after what has been read. A signal's handler may call this."""
        self._stopped = True

    def __iter__(self) -> Iterator[Samples | bytes]:
        """Yield the blocks. A fault is raised after those that could be read."""
        while not self._stopped or self.is_behind:
            with suppress(queue.Empty):
                if (item := self._waiting.get(timeout=POLL_SECONDS)) is None:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item

    def _read(self, raw: bool, track: int | None) -> None:
        end: Exception | None = None
        try:
            piped = self._path == STANDARD_INPUT
            # Unbuffered, so that a read gives what is there and does not wait for more.
            with open(sys.stdin.fileno() if piped else self._path, "rb", 0, closefd=not piped) as f:
                for block in self._raw(f) if raw else self._decoded(f, track):
                    if self._stopped:
                        break
                    self._waiting.put(block)
        except (av.FFmpegError, OSError) as error:
            hint = "; raw samples need --rate" if isinstance(error, av.FFmpegError) else ""
            end = AudioError(f"{self._name}: cannot read audio: {error.strerror}{hint}")
        except Exception as error:
            end = error
        self._waiting.put(end)

    def _raw(self, file: BinaryIO) -> Iterator[bytes]:
        size = 2 * (self.sample_rate // STEPS_A_SECOND)
        if not (block := file.read(size)):
            raise AudioError(f"{self._name}: it ended before any audio came")
        if block.startswith(HEADERS):
            raise AudioError(f"{self._name}: this audio has a header, so leave out --rate")
        while block:
            yield block
            block = file.read(size)

    def _decoded(self, file: BinaryIO, track: int | None) -> Iterator[Samples]:
        # A pipe cannot be read twice, so its headers cannot be checked for truncation.
        on_disk = self._path != STANDARD_INPUT and self._path.is_file()
        source = self._path if on_disk else InMemory(self._name, b"")
        with av.open(
            file, "r", options=NO_PROTOCOLS | HASTY, metadata_errors="ignore"
        ) as container:
            chosen = chosen_track(source, container, track)
            timeline = Timeline(source, container, chosen, SAMPLE_RATE // STEPS_A_SECOND)
            try:
                yield from map(Mixer(), timeline.blocks(0.0))
            except AudioError as error:
                if container.format.name.startswith("mov") and not file.seekable():
                    reason = "an MP4 with its index at the end cannot be read --live from a pipe"
                    raise AudioError(f"{error}; {reason}") from error
                raise
            timeline.give_notice()
