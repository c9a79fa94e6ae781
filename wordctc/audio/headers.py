"""What audio headers promise, read for the faults that FFmpeg passes over or does not explain."""

import re
import shlex
from pathlib import Path

from av.audio.stream import AudioStream
from av.container import InputContainer

from wordctc.audio.sources import InMemory, Source, size_of
from wordctc.errors import AudioError

SPHERE = re.compile(rb"NIST_1A\s+(\d{1,9})\s(.*?)end_head", re.DOTALL)
SPHERE_FIELD = re.compile(rb"^(\w+) -i (\d{1,18})\s*$", re.MULTILINE)
XING = re.compile(rb"(?:Xing|Info)\0\0\0[\1\3\5\7\11\13\15\17](....)", re.DOTALL)  # frames
OGG_FIRST_PAGE = b"OggS\0\2"
HEADER_BYTES = 8192
PIPED_WAV_BYTES = 0x7FFF0000  # a program that cannot seek back writes this size or more
SLACK_SECONDS = 0.5


def refuse_shorten(path: Source) -> None:
    """Give the command that converts the one kind of SPHERE that FFmpeg cannot unpack."""
    header = SPHERE.match(_start(path))
    if header and b"law,embedded-shorten" in header[2]:
        converted = Path(str(path)).with_suffix(".wav")
        command = ["sph2pipe", "-f", "wav", "-p", str(path), str(converted)]
        raise AudioError(f"{path}: compressed with shorten; convert it with: {shlex.join(command)}")


def missing_bytes(path: Source) -> int:
    """How much shorter a WAV or SPHERE file is than its header says."""
    start, promised = _start(path), 0
    size = int.from_bytes(start[4:8], "little")
    if start.startswith(b"RIFF") and size < PIPED_WAV_BYTES:
        promised = size  # less the 8 bytes before it, since some writers count them
    elif (header := SPHERE.match(start)) and b"embedded" not in header[2]:
        fields = {name: int(value) for name, value in SPHERE_FIELD.findall(header[2])}
        width = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
        promised = int(header[1]) + fields.get(b"sample_count", 0) * width
    return max(0, promised - (size_of(path) or 0))


def is_cut_short(
    path: Source, container: InputContainer, track: AudioStream, end: float
) -> bool | None:
    """Whether a track that ended at `end` seconds on its clock should go on; None if unknown."""
    name, unit = container.format.name, track.time_base or 0
    reached = end - (track.start_time or 0) * unit + SLACK_SECONDS
    # Only these state a length. For the others FFmpeg guesses one from the size of the file.
    stated = name.startswith(("flac", "mov", "matroska"))
    # A Matroska track states none, and FFmpeg may lend it the video's.
    if stated and track.duration and not name.startswith("matroska"):
        return reached < track.duration * unit
    if stated and container.duration and len(container.streams) == 1:
        return reached < (container.duration - (container.start_time or 0)) / 1e6
    if name == "mp3" and (seconds := _mp3_seconds(path)):
        return reached < seconds
    return missing_bytes(path) > 0 or None


def next_ogg_link(path: Source, after: int, before: int | None = None) -> InMemory | None:
    """The rest of a chain of Ogg files, from the first that starts between two places in bytes."""
    with path.open("rb") as file:
        file.seek(after + 1)
        between = file.read(-1 if before is None else max(0, before - after))
        start = between.find(OGG_FIRST_PAGE)
        return InMemory(str(path), between[start:] + file.read()) if start >= 0 else None


def _mp3_seconds(path: Source) -> float:
    """By the first frame's count of frames. FFmpeg drops it if the file is padded or joined."""
    tag, skipped = _start(path)[:10], 0
    if tag.startswith(b"ID3"):  # its size has seven bits to a byte
        skipped = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1]))
    frame = _start(path, skipped)[:64]
    if not (count := XING.search(frame)):
        return 0.0
    # A frame has 1,152 samples at these rates, or half as many at a half or a quarter of them.
    rate = (44_100, 48_000, 32_000, 48_000)[frame[2] >> 2 & 3]
    return int.from_bytes(count[1]) * (1152 if frame[1] & 0x10 else 2304) / rate


def _start(path: Source, offset: int = 0) -> bytes:
    if size_of(path) is None:  # a device need not give the same bytes twice
        return b""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(HEADER_BYTES)
