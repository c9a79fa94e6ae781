"""The one reader of transcripts: it tells a file's format, and reads it or refuses it by name."""

import codecs
import re
from itertools import islice
from pathlib import Path

from wordctc.errors import InputError
from wordctc.files import DOCUMENT_STARTS
from wordctc.transcript_files.editing import TranscriptFile
from wordctc.transcript_files.json_results import read_json
from wordctc.transcript_files.lines import lines_of, located
from wordctc.transcript_files.plain import read_plain
from wordctc.transcript_files.subtitles import is_subtitles, read_subtitles

TRANSCRIPT_SUFFIXES = (".txt", ".srt", ".vtt", ".json", ".md")  # looked for beside a recording
MAX_BYTES = 5_000_000  # days of speech as text or subtitles
MAX_JSON_BYTES = 30_000_000  # most of a day as WhisperX writes it

_MARKS = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_JSON = re.compile(r"""[\s\ufeff]*(?:(?:\[\s*)?\{\s*["']|\[\s*"[^"]*"\s*,|\[\s*\[\s*[\d"])""")
_TABLE = "a table (CSV or TSV)"
# Formats that would pass for prose, each with a pattern for the start of one of its first lines.
_UNREAD = {
    "SubStation Alpha (ASS or SSA)": r"\[Script Info\]|Dialogue: *(?:Marked=)?\d+,\d:",
    "SubViewer (SBV)": r"\[INFORMATION\]\s*$|\d+:\d\d:\d\d\.\d+,\d+:\d\d:\d\d\.\d+\s*$",
    "TTML": r"(?:<\?xml.*>)?<(?:tt:)?tt\b",
    "XML or HTML": r"(?i)<(?:\?xml|!doctype|html|sami|timedtext)\b",
    "LRC": r"\[\d\d:\d\d\.\d\d\][^\s\[]",
    "MicroDVD": r"\{\d+\}\{\d*\}",
    "Scenarist (SCC)": "Scenarist_SCC",
    "a Praat TextGrid": 'File type = "ooTextFile',
    "NIST's CTM": r"\S+\s+\w{1,2}\s+\d+\.\d+\s+\d+\.\d+\s+\S+(?:\s+[\d.]+(?:\s.*)?|\s+NA)?\s*$",
    "NIST's STM": r"\S+\s+[A-Z\d]\s+\S+\s+\d+\.\d+\s+\d+\.\d+\s",
    _TABLE: (  # a row of headings with one for the text, or a row that starts with two times
        r"(?i)(?=(?:.*[,;\t])?\W?(?:text|transcript|sentence|word)\W?(?:[,;\t]|$))"
        r"(?:.*[,;\t])?\W?(?:start|end|time|speaker|id)[\w() ]{0,9}\W?(?:[,;\t]|$).*(?<![.?!])$"
        r'|"?\d[\d.:]*"?([,;])"?\d[\d.:]*"?\1[^\d\s]|.*\d\t\d[\d.:,]*\t'
    ),
    **DOCUMENT_STARTS,
}


def read_transcript(path: Path) -> TranscriptFile:
    """Read the file at `path`, as `parse_transcript` does."""
    return parse_transcript(str(path), written_in(path))


def written_in(path: Path) -> bytes:
    """The bytes of a file, but no more of them than it takes to see that it is too long."""
    try:
        with open(path, "rb") as file:
            return file.read(MAX_JSON_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


def parse_text(text: str, name: str = "the transcript") -> TranscriptFile:
    """Read a string in any format of `parse_transcript`. `rewritten` then gives UTF-8."""
    return parse_transcript(name, text.encode(errors="surrogatepass"))


def parse_transcript(name: str, written: bytes) -> TranscriptFile:
    """Read the bytes of plain text, Markdown, SubRip, WebVTT or a recogniser's JSON.

    The suffix of `name` gives the format, or else the first lines do. Any other format raises an
    `InputError` that starts with `name`.
    """
    suffix, encoding = Path(name).suffix.lower(), _MARKS.get(written[:2], "utf-8")
    start = written[:10_000].decode(encoding, "replace")
    is_json = suffix in (".json", ".jsonl") or _JSON.match(start)
    top = list(islice((line.text for line in lines_of(start) if line.text.strip()), 12))
    has_cues = is_subtitles(top[:3])
    if not (is_json or has_cues):
        refuse_unread(name, top)
    if len(written) > (limit := MAX_JSON_BYTES if is_json else MAX_BYTES):
        raise InputError(f"{name}: over {limit // 10**6} MB, which is too long for one transcript")
    content = _decoded(name, written, encoding)
    if is_json:
        file = read_json(name, content)
    elif has_cues or suffix in (".srt", ".vtt"):
        file = read_subtitles(name, content)
    else:
        file = read_plain(content)
    file.encoding = encoding
    return file


def refuse_unread(name: str, lines: list[str], reads_tables: bool = False) -> None:
    """Raise an `InputError` if a file's first non-empty `lines` show a format that is not read."""
    kinds = [k for k, start in _UNREAD.items() if any(re.match(start, s.lstrip()) for s in lines)]
    kinds += [_TABLE] * name.lower().endswith((".csv", ".tsv"))
    if kinds and not (reads_tables and kinds[0] == _TABLE):
        raise InputError(f"{name}: this is {kinds[0]}; convert it to SubRip (.srt) or plain text")


def _decoded(name: str, written: bytes, encoding: str) -> str:
    """The text keeps its byte-order mark and its line ends, so that it can be written back."""
    try:
        content = written.decode(encoding)
    except UnicodeDecodeError as error:
        content = written[: error.start].decode(encoding) + "\0"
    if "\0" in content:
        where = located(name, content, content.index("\0"))
        raise InputError(f"{where}: not UTF-8 text; save the file as UTF-8")
    return content
