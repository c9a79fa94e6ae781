"""Texts by id, from manifests, JSON results, NIST's TRN, spreadsheets and `id text` lines."""

import csv
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from wordctc.corpus.fields import Record, by_id, located_lines
from wordctc.corpus.manifest import utterance_id
from wordctc.errors import InputError

Entry = tuple[str, str, str]  # where, id, text

JSON = re.compile(r'\{\s*"')
TRN = re.compile(r"(.*)\(([^()]+)\)")
FILE_NAME = re.compile(r"\.\w{2,4}$")
HEADING = re.compile(
    r"(id|key|name|utt|utterance|file|filename|path|audio)([ _]?(id|name|path))? "
    r"(text|transcript|transcription|sentence|words|ref|reference|hyp|hypothesis)",
    re.IGNORECASE,
)
MAX_ID_CHARACTERS = 4096  # the longest path


class TranscriptFile:
    """A file of texts. Its name gives the format, or else its lines do."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines = [line for line in located_lines(path) if not line[1].startswith(";;")]
        self.tabbed = any("\t" in line for _, line in self.lines)
        self.format = self._format()

    def texts(self, known: Container[str] = ()) -> dict[str, str]:
        """The text of each id. `known` ids settle where one that holds spaces ends."""
        entries = list(self._entries(known))
        if entries and HEADING.fullmatch(" ".join(entries[0][1:])):
            del entries[0]
        return by_id(entries)

    def ids(self) -> set[str]:
        """The ids as far as this file alone can tell them."""
        return {id for _, id, _ in self._entries(known=())}

    @property
    def may_lack_ids(self) -> bool:
        """Whether this looks like the bare text that `transcribe` prints for one file."""
        if self.format != "text" or self.tabbed or len(self.lines) != 1:
            return False
        return self.lines[0][1].split()[0].replace("'", "").isalpha()

    def _format(self) -> str:
        suffix, lines = self.path.suffix.lower()[1:], [line for _, line in self.lines]
        if suffix in ("json", "jsonl") or (lines and JSON.match(lines[0])):
            return "json"
        if suffix in ("trn", "csv", "tsv"):
            return suffix
        return "trn" if not self.tabbed and all(map(TRN.fullmatch, lines)) else "text"

    def _entries(self, known: Container[str]) -> Iterator[Entry]:
        for where, line in self.lines:
            if self.format == "json":
                record = Record.parse(where, line)
                yield where, utterance_id(record), record.require("text", str)
            elif self.format == "trn":
                if not (match := TRN.fullmatch(line)):
                    raise InputError(f"{where}: expected `text (id)`")
                yield where, match[2].strip(), match[1].strip()
            elif self.format == "csv":
                yield from _row(where, _csv_cells(where, line))
            elif "\t" in line:
                yield from _row(where, map(_unquoted, line.split("\t")))
            else:
                id = self._leading_id(line, known)
                yield where, id, line[len(id) :].strip()

    def _leading_id(self, line: str, known: Container[str]) -> str:
        """The id on a line with no tab. A tab before an empty text is easily lost."""
        if self.tabbed and FILE_NAME.search(line):
            return line
        ends = [word.end() for word in re.finditer(r"\S+", line[:MAX_ID_CHARACTERS])]
        ids = (line[:end] for end in reversed(ends) if line[:end] in known)
        return next(ids, line.split()[0])


def _csv_cells(where: str, line: str) -> list[str]:
    separator = re.search("[,;\t]", re.sub('^"[^"]*"', "", line))
    try:
        return next(csv.reader([line], delimiter=separator[0] if separator else ",", strict=True))
    except csv.Error as error:
        raise InputError(f"{where}: expected an id and a text on one line ({error})") from error


def _unquoted(cell: str) -> str:
    """A cell without the quotes that a spreadsheet puts around it."""
    match = re.fullmatch(r'"((?:[^"]|"")*)"', cell)
    return match[1].replace('""', '"') if match else cell


def _row(where: str, cells: Iterable[str]) -> Iterator[Entry]:
    """Yield the row's entry, unless the row is empty."""
    filled = [cell.strip() for cell in cells if cell.strip()]
    if len(filled) > 2:
        raise InputError(f"{where}: {len(filled)} columns, where an id and a text are expected")
    if filled:
        yield where, filled[0], "".join(filled[1:])
