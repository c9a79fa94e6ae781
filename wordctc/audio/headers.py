"""Finding out from a file's own headers whether it is complete, which FFmpeg does not report."""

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
OGG_PAGE, OGG_FIRST_PAGE, OGG_LAST_FLAG = b"OggS\0", b"OggS\0\2", 4
OGG_PAGE_BYTES = 65_307  # at most
MATROSKA = b"\x1a\x45\xdf\xa3"  # WebM starts so too
# The IDs of the elements that hold media: Segment, Cluster, SimpleBlock and BlockGroup.
MATROSKA_MEDIA = (b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75", b"\xa3", b"\xa0")
HEADER_BYTES = 8192
PIPED_WAV_BYTES = 0x7FFF0000  # a program that cannot seek back writes this size or more
SHORTFALL_SECONDS = 0.5  # by which a complete track may fall short of its stated duration


def refuse_shorten(path: Source) -> None:
    """Refuse the one kind of SPHERE that FFmpeg cannot unpack, with a command that converts it."""
    header = SPHERE.match(_bytes_at(path))
    if header and b"law,embedded-shorten" in header[2]:
        converted = Path(str(path)).with_suffix(".wav")
        command = ["sph2pipe", "-f", "wav", "-p", str(path), str(converted)]
        raise AudioError(f"{path}: compressed with shorten; convert it with: {shlex.join(command)}")


def missing_bytes(path: Source) -> int:
    """How much shorter a WAV, SPHERE, Ogg or Matroska file is than its headers say."""
    start, promised = _bytes_at(path), 0
    size = int.from_bytes(start[4:8], "little")
    if start.startswith(b"RIFF") and size < PIPED_WAV_BYTES:
        promised = size  # less the 8 bytes before it, since some writers count them
    elif (header := SPHERE.match(start)) and b"embedded" not in header[2]:
        fields = {name: int(value) for name, value in SPHERE_FIELD.findall(header[2])}
        width = fields.get(b"channel_count", 1) * fields.get(b"sample_n_bytes", 1)
        promised = int(header[1]) + fields.get(b"sample_count", 0) * width
    elif start.startswith(MATROSKA):
        promised = _matroska_bytes(path)
    elif start.startswith(OGG_PAGE) and (page := _last_ogg_page(path)):
        segments = int.from_bytes(page[26:27])  # the header's last byte; their sizes follow it
        return max(0, 27 + segments + sum(page[27 : 27 + segments]) - len(page))
    return max(0, promised - (size_of(path) or 0))


def is_cut_short(
    path: Source, container: InputContainer, track: AudioStream, end: float
) -> bool | None:
    """Whether a track that ended at `end` seconds on its clock should go on; None if unknown."""
    if missing_bytes(path):
        return True
    name, unit = container.format.name, track.time_base or 0
    reached = end - (track.start_time or 0) * unit + SHORTFALL_SECONDS
    # Only these state a duration. For the others FFmpeg guesses one from the size of the file.
    stated = name.startswith(("flac", "mov", "matroska"))
    # A Matroska track has no duration of its own, and FFmpeg may give it the video's.
    if stated and track.duration and not name.startswith("matroska"):
        return reached < track.duration * unit
    if stated and container.duration and len(container.streams) == 1:
        return reached < (container.duration - (container.start_time or 0)) / 1e6
    return reached < seconds if name == "mp3" and (seconds := _mp3_seconds(path)) else None


def lacks_last_ogg_page(path: Source) -> bool:
    """Whether it is an Ogg file whose last page is not marked as the end of the stream."""
    flags = int.from_bytes(_last_ogg_page(path)[5:6])
    return _bytes_at(path).startswith(OGG_PAGE) and not flags & OGG_LAST_FLAG


def next_ogg_link(path: Source, after: int, before: int | None = None) -> InMemory | None:
    """The rest of a chain of Ogg files, from the first that starts between two byte offsets."""
    with path.open("rb") as file:
        file.seek(after + 1)
        between = file.read(-1 if before is None else max(0, before - after))
        start = between.find(OGG_FIRST_PAGE)
        return InMemory(str(path), between[start:] + file.read()) if start >= 0 else None


def _last_ogg_page(path: Source) -> bytes:
    tail = _bytes_at(path, max(0, (size_of(path) or 0) - OGG_PAGE_BYTES), OGG_PAGE_BYTES)
    return tail[tail.rindex(OGG_PAGE) :] if OGG_PAGE in tail else b""


def _matroska_bytes(path: Source) -> int:
    """Where the last element of media should end.

    An element is an ID, a size and its content. The first set bit of an ID or a size gives its
    width. A recorder that cannot seek back sets every bit of a size, and then the elements inside
    are walked instead.
    """
    place, promised, length = 0, 0, size_of(path) or 0
    with path.open("rb") as file:
        while (head := file.read(12).ljust(18, b"\0"))[0]:
            id_width = 9 - head[0].bit_length()
            width = 9 - head[id_width].bit_length()
            unknown = 2 ** (7 * width) - 1
            size = int.from_bytes(head[id_width : id_width + width]) & unknown
            place += id_width + width + (0 if size == unknown else size)
            promised = place if head[:id_width] in MATROSKA_MEDIA else promised
            file.seek(min(place, length))
    return promised


def _mp3_seconds(path: Source) -> float:
    """From the frame count in the first frame. FFmpeg drops it if the file is padded or joined."""
    tag, skipped = _bytes_at(path)[:10], 0
    if tag.startswith(b"ID3"):  # its size has seven bits to a byte
        skipped = 10 + sum(byte << 7 * place for place, byte in enumerate(tag[:5:-1]))
    frame = _bytes_at(path, skipped, 64)
    if not (count := XING.search(frame)):
        return 0.0
    # A frame has 1,152 samples at these rates, or half as many at a half or a quarter of them.
    rate = (44_100, 48_000, 32_000, 48_000)[frame[2] >> 2 & 3]
    return int.from_bytes(count[1]) * (1152 if frame[1] & 0x10 else 2304) / rate


def _bytes_at(path: Source, offset: int = 0, count: int = HEADER_BYTES) -> bytes:
    if size_of(path) is None:  # a device need not give the same bytes twice
        return b""
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(count)
