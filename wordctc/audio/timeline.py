"""Decoding a track into samples at 16 kHz, each at its place on the container's clock."""

import logging
from collections.abc import Generator, Iterator
from contextlib import suppress

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer
from numpy.typing import NDArray

from wordctc.audio.containers import chosen_track, opened
from wordctc.audio.headers import (
    SHORTFALL_SECONDS,
    is_cut_short,
    lacks_last_ogg_page,
    next_ogg_link,
)
from wordctc.audio.sources import Source
from wordctc.errors import AudioError, TruncatedAudioError

log = logging.getLogger(__name__)

SAMPLE_RATE = 16_000
JITTER_SECONDS = 0.1  # timestamps that are this near to the count of samples are ignored
RESTART_SECONDS = 1.0  # a clock that goes back this far has restarted, as where files are joined
LEAP_SECONDS = 3600.0  # a clock that leaps further is taken to be wrong
ALL_GAPS_SECONDS = 24 * 3600.0  # the most silence that a file's gaps can add up to
LOST_SECONDS = 1.0  # more damage than this is a failure
# These have no timestamps. FFmpeg makes some up, which are right only at the first sample rate.
BARE_FORMATS = ("aac", "ac3", "dts", "eac3", "loas", "mp3")
TAGS = (b"ID3", b"TAG", b"APETAGEX")
AMR_PAUSE_BYTES = 7  # FFmpeg rejects AMR's "comfort noise" and "no data", which are this short

Samples = NDArray[np.float32]


class Timeline:
    """Reads one track once, in blocks of `size` samples. Time 0 is the first stream's start."""

    def __init__(
        self, path: Source, container: InputContainer, track: AudioStream, size: int = SAMPLE_RATE
    ) -> None:
        self._path, self._container, self._track = path, container, track
        self._size = size
        streams = (*container.streams.audio, *container.streams.video)
        starts = (s.start_time * (s.time_base or 0) for s in streams if s.start_time is not None)
        self._origin = float(min(starts, default=0))
        self._resampler: av.AudioResampler | None = None
        self.position = 0  # samples from the recording's start to the end of the last block
        self._seconds = 0.0  # that have been decoded, including what the resampler holds
        self._silence = 0.0  # seconds put in for gaps
        self._bad: list[float] = []  # when each packet that could not be decoded was due
        self._lost = 0.0  # seconds in those packets
        self._gaps: list[float] = []  # when each started
        self._broke_off = False  # whether the last packet could not be read or decoded
        self._mp3_sizes: dict[bytes, int] = {}  # of the first frame with each header
        self._ends_in_part_of_a_frame = False

    def blocks(self, start: float) -> Iterator[Samples]:
        """Yield (samples, channels) from `start` seconds or before. Damage is raised at the end."""
        if start:
            self._container.seek(int((self._origin + start) * av.time_base))
        self._move_to(start)
        zero, setup, first_rate, end = self._origin, None, 0, start
        is_bare = self._container.format.name in BARE_FORMATS
        for frame in self._frames():
            due = self._seconds if frame.time is None else frame.time - zero
            if not first_rate and start and due < start + JITTER_SECONDS:
                self._move_to(due)
            first_rate, gap = first_rate or frame.sample_rate, due - self._seconds
            made_up = is_bare and frame.sample_rate != first_rate
            longest = min(LEAP_SECONDS, ALL_GAPS_SECONDS - self._silence)
            if made_up or not -RESTART_SECONDS < gap < longest:
                zero += gap
            elif gap > JITTER_SECONDS:
                yield from self._fill(gap, frame.layout.nb_channels)
            if setup != (setup := (frame.format.name, frame.layout.name, frame.sample_rate)):
                yield from self._resampled(None)
            yield from self._resampled(frame)
            self._seconds += frame.samples / frame.sample_rate
            end = max(end, self._seconds + zero - self._origin)
        yield from self._resampled(None)
        self._check_end(max(end, self._seconds), any_read=bool(first_rate or start))

    def give_notice(self) -> None:
        """Log where audio was missing from what has been read."""
        if self._bad:
            log.warning("%s: skipped damaged audio at %s", self._path, _places(self._bad))
        if gaps := [gap for gap in self._gaps if gap not in self._bad]:
            log.warning("%s: a gap in the audio at %s", self._path, _places(gaps))

    def _frames(self) -> Iterator[av.AudioFrame]:
        link = yield from self._decoded(self._path, self._container, self._track)
        while link:
            with suppress(AudioError), opened(source := link) as container:
                link = yield from self._decoded(source, container, chosen_track(source, container))
            if link is source:  # it could not be opened
                return

    def _decoded(
        self, path: Source, container: InputContainer, track: AudioStream
    ) -> Generator[av.AudioFrame, None, Source | None]:
        """Yield the frames. Return the rest of a chained Ogg file if FFmpeg stops inside it."""
        place, format = 0, container.format.name  # the place is in bytes
        try:
            for packet in container.demux(track):
                last, place = place, packet.pos or place
                try:
                    frames = track.decode(packet)
                except av.FFmpegError:
                    if format == "ogg" and last and (link := next_ogg_link(path, last, place)):
                        return link
                    self._skip(packet)
                    continue
                self._broke_off &= not frames
                if frames and format == "mp3":
                    # The decoder accepts part of a frame. The header fixes the size of a whole one.
                    whole = self._mp3_sizes.setdefault(bytes(packet)[:3], packet.size)
                    self._ends_in_part_of_a_frame = packet.size < whole
                yield from (frame for frame in frames if frame.samples)
        except av.FFmpegError:  # the ffmpeg command, too, stops where the container breaks
            self._broke_off = True
            return next_ogg_link(path, place) if format == "ogg" else None
        return None

    def _skip(self, packet: "av.Packet[AudioStream]") -> None:
        content = bytes(packet)
        if not (content.startswith(TAGS) or (self._is_amr() and len(content) <= AMR_PAUSE_BYTES)):
            self._broke_off |= any(content)  # zeros at the end are padding
            self._bad.append(self._seconds)
            self._lost += float((packet.duration or 0) * (packet.time_base or 0))

    def _fill(self, seconds: float, channels: int) -> Iterator[Samples]:
        if self._resampler and seconds > SHORTFALL_SECONDS and not self._is_amr():
            self._gaps.append(self._seconds)
        yield from self._resampled(None)
        self._seconds, self._silence = self._seconds + seconds, self._silence + seconds
        while (left := round(self._seconds * SAMPLE_RATE) - self.position) > 0:
            self.position += (count := min(left, SAMPLE_RATE))
            yield np.zeros((count, channels), np.float32)

    def _resampled(self, frame: av.AudioFrame | None) -> Iterator[Samples]:
        """None flushes the resampler, after which the rate and the channels may change."""
        resampler = self._resampler or av.AudioResampler("flt", None, SAMPLE_RATE, self._size)
        self._resampler = resampler if frame else None
        for out in resampler.resample(frame):
            self.position += out.samples
            yield np.asarray(out.to_ndarray(), np.float32).reshape(out.samples, -1)

    def _move_to(self, seconds: float) -> None:
        self._seconds, self.position = seconds, round(seconds * SAMPLE_RATE)

    def _check_end(self, end: float, any_read: bool) -> None:
        short = is_cut_short(self._path, self._container, self._track, self._origin + end)
        undecodable = self._bad and not any_read
        self._bad = [time for time in self._bad if time < self._seconds]  # the rest lie past it
        if undecodable or (self._broke_off if short is None else short):
            kind = TruncatedAudioError if any_read else AudioError
            raise kind(f"{self._path}: truncated or damaged after {self._seconds:.1f} s")
        if self._bad and self._lost > LOST_SECONDS:
            places, self._bad, self._gaps = _places(self._bad), [], []
            raise TruncatedAudioError(f"{self._path}: {self._lost:.1f} s are damaged, at {places}")
        # Recorders of live streams also end their files in these ways, so this is only a notice.
        if self._ends_in_part_of_a_frame or lacks_last_ogg_page(self._path):
            log.warning("%s: ends abruptly at %.1f s, and may be truncated", self._path, end)

    def _is_amr(self) -> bool:
        return self._track.codec_context.name.startswith(("amr", "libopencore"))


def _places(times: list[float]) -> str:
    shown = list(dict.fromkeys(f"{time:.1f} s" for time in times))
    return ", ".join(shown[:3]) + (f" and {len(shown) - 3} more" if shown[3:] else "")
