"""From a file's bytes to its words, whatever its format."""

import codecs
import re
from itertools import islice
from pathlib import Path

from wordctc.corpus.cues import is_subtitles
from wordctc.errors import InputError
from wordctc.transcript_files.editing import TranscriptFile
from wordctc.transcript_files.lines import lines_of
from wordctc.transcript_files.plain import read_plain
from wordctc.transcript_files.subtitles import read_subtitles
from wordctc.transcript_files.whisper_json import read_json

SUFFIXES = (".txt", ".srt", ".vtt", ".json")
MAX_BYTES = 5_000_000  # days of speech as text or subtitles
MAX_JSON_BYTES = 30_000_000  # most of a day as WhisperX writes it

_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_JSON = re.compile(r'[\s\ufeff]*(?:\[\s*)?\{\s*"')


def read_transcript(path: Path) -> TranscriptFile:
    """Plain text, SubRip, WebVTT, Whisper's kinds of JSON, or a manifest, whose lines are cues."""
    return parse_transcript(str(path), written_in(path))


def written_in(path: Path) -> bytes:
    """No more of a file than it takes to see that it is too long."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_transcript(name: str, written: bytes) -> TranscriptFile:
    """The suffix of `name` gives the format, or else the first lines do."""
    suffix, encoding = Path(name).suffix.lower(), _MARKS.get(written[:2], "utf-8")
    start = written[:1000].decode(encoding, "replace")
    is_json = suffix in (".json", ".jsonl") or _JSON.match(start)
    if len(written) > (limit := MAX_JSON_BYTES if is_json else MAX_BYTES):
        raise InputError(f"{name}: over {limit // 10**6} MB, which is too long for one transcript")
    content = _decoded(name, written, encoding)
    top = islice((line.text for line in lines_of(content) if line.text.strip()), 3)
    if is_json:
        file = read_json(name, content)
    elif suffix in (".srt", ".vtt") or is_subtitles(list(top)):
        file = read_subtitles(name, content)
    else:
        file = read_plain(content)
    file.encoding = encoding
    return file


def _decoded(name: str, written: bytes, encoding: str) -> str:
    """With its byte-order mark and its line ends, so that it can be written back."""
    try:
        content = written.decode(encoding)
    except UnicodeDecodeError as error:
        content = written[: error.start].decode(encoding) + "\0"
    if "\0" in content:
        line = content.count("\n", 0, content.index("\0")) + 1
        raise InputError(f"{name}:{line}: not UTF-8 text; save the file as UTF-8")
    return content
