"""Texts by id, from manifests, JSON results, NIST's TRN, spreadsheets and `id text` lines."""

import re
from collections.abc import Container, Iterator
from pathlib import Path

from wordctc.corpus import spreadsheet
from wordctc.corpus.fields import Record, by_id, located_lines
from wordctc.corpus.manifest import utterance_id
from wordctc.corpus.spreadsheet import Entry
from wordctc.errors import InputError

JSON = re.compile(r'\{\s*"')
TRN = re.compile(r"(.*)\(([^()]+)\)")
FILE_NAME = re.compile(r"\.\w{2,4}$")
MAX_ID_CHARACTERS = 1024


class TranscriptFile:
    """A file of texts. Its name gives the format, or else its lines do."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines = [line for line in located_lines(path) if not line[1].startswith(";;")]
        self.tabbed = any("\t" in line for _, line in self.lines)
        self.format = self._format()

    def texts(self, known: Container[str] = ()) -> dict[str, str]:
        """The text of each id. `known` ids settle where one that holds spaces ends."""
        return by_id(self._entries(known))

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
        if suffix in ("trn", "csv"):
            return suffix
        return "trn" if not self.tabbed and all(map(TRN.fullmatch, lines)) else "text"

    def _entries(self, known: Container[str]) -> Iterator[Entry]:
        if self.format == "json":
            return (_json_entry(Record.parse(*line)) for line in self.lines)
        if self.format == "trn":
            return (_trn_entry(*line) for line in self.lines)
        if self.format == "csv":
            return spreadsheet.entries(spreadsheet.csv_rows(self.lines))
        return spreadsheet.entries((where, self._cells(line, known)) for where, line in self.lines)

    def _cells(self, line: str, known: Container[str]) -> list[str]:
        if "\t" in line:
            return spreadsheet.tabbed_cells(line)
        if self.tabbed and FILE_NAME.search(line):  # the tab before an empty text is easily lost
            return [line]
        ends = [word.end() for word in re.finditer(r"\S+", line[:MAX_ID_CHARACTERS])]
        end = next((end for end in reversed(ends) if line[:end] in known), ends[0])
        return [line[:end], line[end:]]


def _json_entry(record: Record) -> Entry:
    return record.where, utterance_id(record), record.require("text", str)


def _trn_entry(where: str, line: str) -> Entry:
    if not (match := TRN.fullmatch(line)):
        raise InputError(f"{where}: expected `text (id)`")
    return where, match[2].strip(), match[1].strip()
