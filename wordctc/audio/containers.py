"""Opening a media file, and choosing among its audio tracks."""

import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.stream import Disposition

from wordctc.audio.headers import refuse_shorten
from wordctc.audio.sources import Source, reopenable, size_of
from wordctc.errors import AudioError

log = logging.getLogger(__name__)

NO_PROTOCOLS = {"protocol_whitelist": ""}


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Put off the handlers of SIGINT and SIGTERM, whose exceptions some of PyAV's calls drop."""
    with ExitStack() as after, ExitStack() as handlers:
        if threading.current_thread() is threading.main_thread():  # no other runs handlers
            for number in (signal.SIGINT, signal.SIGTERM):
                if callable(handler := signal.getsignal(number)):
                    handlers.callback(signal.signal, number, handler)
                    signal.signal(number, lambda n, _: after.callback(signal.raise_signal, n))
        yield


@contextmanager
def opened(path: Source) -> Iterator[InputContainer]:
    """Open a local media file, turning every failure into one line that names it."""
    path = reopenable(path)
    try:
        refuse_shorten(path)
        with path.open("rb") as file, ExitStack() as stack:
            with uninterrupted():
                # A file object and no protocols: neither the name nor a playlist can reach out.
                container = av.open(file, "r", options=NO_PROTOCOLS, metadata_errors="ignore")
                stack.enter_context(container)
            yield container
    except (av.FFmpegError, OSError) as error:
        if size_of(path) == 0:
            raise AudioError(f"{path}: the file is empty") from error
        raise AudioError(f"{path}: cannot read audio: {error.strerror}") from error


def holds_audio(path: Path) -> bool:
    """Whether `path` holds audio. A frame is decoded, as FFmpeg takes junk for MP3."""
    try:
        with opened(path) as container, uninterrupted():
            return next(container.decode(chosen_track(path, container)), None) is not None
    except AudioError:
        return False


def chosen_track(path: Source, container: InputContainer, number: int | None = None) -> AudioStream:
    """The audio track `number`, from 0, or else the one that the ffmpeg command would take."""
    if not (tracks := container.streams.audio):
        raise AudioError(f"{path}: no audio in this file")
    if number is not None and not 0 <= number < len(tracks):
        raise AudioError(f"{path}: no track {number}; it has {len(tracks)}, from 0")
    track = max(tracks, key=_rank) if number is None else tracks[number]
    if not track.codec_context:
        raise AudioError(f"{path}: cannot read audio: FFmpeg has no decoder for it")
    return track


def name_other_tracks(path: Source, container: InputContainer, track: AudioStream) -> None:
    """Give notice of the tracks that are not read."""
    names = {each.index: _name(n, each) for n, each in enumerate(container.streams.audio)}
    chosen = names.pop(track.index)
    if names:
        others = ", ".join(names.values())
        log.warning("%s: reading track %s and not %s; --track chooses", path, chosen, others)


def _rank(track: AudioStream) -> tuple[bool, bool, int]:
    channels = track.channels if track.codec_context else 0
    return channels > 0, Disposition.default in Disposition(track.disposition), channels


def _name(number: int, track: AudioStream) -> str:
    tags = track.metadata.get("language", "und"), track.metadata.get("title", "")
    label = " ".join(word for tag in tags if tag != "und" for word in tag.split())
    return f"{number} ({label})" if label else str(number)
