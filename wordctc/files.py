"""Reading users' text files, and writing files atomically, so that none is left half-written."""

import hashlib
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wordctc.errors import InputError

AnyPath = str | os.PathLike[str]
NumberedLine = tuple[int, str]  # the line's number, counted from 1, and its text

LONGEST_LINE = 10_000_000  # characters: enough for a day's transcript, or a million words

# The first characters of the documents that people mistake for plain text.
DOCUMENT_STARTS = {
    "rich text (RTF)": r"\{\\rtf",
    "a PDF": "%PDF-",
    "a web page or XML": r"(?i)<(!doctype html|html[ >]|\?xml )",
    "a zip archive, as Word's and Excel's own files are": "PK\x03\x04",
}


def numbered_lines(path: Path) -> Iterator[NumberedLine]:
    """Yield the stripped, non-empty lines of a UTF-8 file with their numbers, from 1."""
    return ((number, line.strip()) for number, line in whole_lines(path))


def whole_lines(path: Path, content: bytes | None = None) -> Iterator[NumberedLine]:
    """As `numbered_lines`, but unstripped. If `content` is given, `path` is only for messages."""
    try:
        with open(path, "rb") if content is None else io.BytesIO(content) as raw:
            file = io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace")
            for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
                for kind, start in DOCUMENT_STARTS.items() if number == 1 else ():
                    if re.match(start, line):
                        raise InputError(f"{path}:1: this is {kind}; save it as plain text or CSV")
                if "\ufffd" in line or "\0" in line:
                    raise InputError(f"{path}:{number}: not UTF-8 text; save the file as UTF-8")
                if len(line) == LONGEST_LINE:
                    raise InputError(f"{path}:{number}: over {LONGEST_LINE:,} characters")
                if not line.isspace():
                    yield number, line.removesuffix("\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path to fill with a file or a folder; it becomes `path` only on success."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        if scratch.is_dir() and path.is_dir():
            path.rmdir()  # a folder may replace only an empty folder
        scratch.replace(path)
    finally:
        if scratch.is_dir():
            shutil.rmtree(scratch)
        else:
            scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def one_cell(text: str) -> str:
    """Replace tabs and line breaks, which an id may contain and which would break a TSV row."""
    return text.translate(str.maketrans("\t\r\n", "   "))


def fingerprint(*parts: object) -> str:
    """Hash `parts` into a cache key. A `Path` counts by its file's location, size and time."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path):
            status = part.stat()
            part = (str(part.resolve()), status.st_size, status.st_mtime_ns)
        digest.update(part if isinstance(part, bytes) else repr(part).encode())
    return digest.hexdigest()[:24]
