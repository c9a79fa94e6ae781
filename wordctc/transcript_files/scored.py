"""What `score` reads: texts by id, or one recording's transcript as `mend` reads it."""

import re
from collections.abc import Container, Iterable, Iterator
from itertools import groupby
from pathlib import Path

from wordctc.corpus.fields import Record, by_id
from wordctc.corpus.manifest import utterance_id
from wordctc.corpus.spreadsheet import TEXT_HEADINGS, Table, csv_rows, tabbed_cells
from wordctc.errors import InputError
from wordctc.files import numbered_lines
from wordctc.text.table import Row
from wordctc.transcript_files.reading import parse_text, refuse_unread
from wordctc.transcript_files.subtitles import is_subtitles

TextRow = tuple[str, str, str]  # where, id, text

SCORED_HEADINGS = {
    "id": ("id", "uttid", "utteranceid", "utt", "key", "path", "filename", "file", "audio"),
    "text": (*TEXT_HEADINGS, "reference", "hypothesis"),
}
JSON = re.compile(r'(?:\[\s*)?\{\s*"|\[?\s*\{?$')
ID_KEYS = {"id", "audio_filepath", "audio_filename"}
TRN = re.compile(r"(.*)\(([^()]+)\)")
FILE_NAME = re.compile(r"\.\w{2,4}$")
WORD = re.compile(r"""["“(]?[^\W\d_]+(['’-][^\W\d_]+)*[,.:;!?"”)]*""")
NO_TEXT = (";;", "```")  # NIST's comments, and the fence around pasted text
MAX_ID_CHARACTERS = 1024


class ScoredFile:
    """A file of texts. Its name gives the format, or else its lines do."""

    def __init__(self, path: Path, predicted: bool = False) -> None:
        """With `predicted`, NeMo's `pred_text` is read in place of the reference beside it."""
        self.path, self.predicted = path, predicted
        self.numbered = [line for line in numbered_lines(path) if not line[1].startswith(NO_TEXT)]
        self.lines = [(f"{path}:{number}", line) for number, line in self.numbered]
        self.tabbed = any("\t" in line for _, line in self.lines)
        self.format = self._format()

    def texts(self, known: Container[str] = ()) -> dict[str, str]:
        """The text of each id. `known` ids settle where one that holds spaces ends."""
        return by_id(self._entries(known))

    def ids(self) -> set[str]:
        """The ids as far as this file alone can tell them."""
        return {id for _, id, _ in self._entries(known=())}

    def in_order(self) -> dict[int, str]:
        """The texts by their place from 1, ids aside. Plain text counts its empty lines too."""
        if self.is_plain:
            return dict(self.numbered)
        return {place: text for place, (_, _, text) in enumerate(self._entries(known=()), 1)}

    def as_one_text(self) -> str:
        """The spoken words in order of time, without labels, notes, markup and repeats."""
        lines = dict(self.numbered)  # the file may be a pipe, which cannot be read again
        content = "\n".join(lines.get(number, "") for number in range(1, max(lines, default=0) + 1))
        words = parse_text(content, str(self.path)).words
        cues = [list(cue) for _, cue in groupby(words, key=lambda word: word.cue)]
        if all(cue[0].start is not None for cue in cues):
            cues.sort(key=lambda cue: cue[0].start or 0)
        return " ".join(word.text for cue in cues for word in cue)

    @property
    def is_plain(self) -> bool:
        """Whether nothing but a space would part an id from its text."""
        return self.format == "text" and not self.tabbed

    @property
    def may_lack_ids(self) -> bool:
        """Whether most lines start with a word. An id nearly always has a digit or a suffix."""
        firsts = (line.split(maxsplit=1)[0] for _, line in self.lines)
        return self.is_plain and 2 * sum(map(bool, map(WORD.fullmatch, firsts))) > len(self.lines)

    def _format(self) -> str:
        suffix, lines = self.path.suffix.lower()[1:], [line for _, line in self.lines]
        if suffix in ("json", "jsonl") or (lines and JSON.match(lines[0])):
            return "whole" if lines and not _has_id(lines[0]) else "json"
        if suffix in ("srt", "vtt") or is_subtitles(lines[:2]):
            return "whole"
        refuse_unread(str(self.path), [line[:1000] for line in lines[:12]], reads_tables=True)
        if suffix in ("trn", "csv"):
            return suffix
        return "trn" if lines and not self.tabbed and all(map(TRN.fullmatch, lines)) else "text"

    def _entries(self, known: Container[str]) -> Iterator[TextRow]:
        if self.format == "json":
            return (self._json_entry(Record.parse(*line)) for line in self.lines)
        if self.format == "whole":
            return iter([(str(self.path), self.path.stem, self.as_one_text())])
        if self.format == "trn":
            return (_trn_entry(*line) for line in self.lines)
        if self.format == "csv":
            return _table_entries(csv_rows(self.lines))
        return _table_entries((where, self._cells(line, known)) for where, line in self.lines)

    def _cells(self, line: str, known: Container[str]) -> list[str]:
        if "\t" in line:
            return tabbed_cells(line)
        if self.tabbed and FILE_NAME.search(line):  # the tab before an empty text is easily lost
            return [line]
        ends = [word.end() for word in re.finditer(r"\S+", line[:MAX_ID_CHARACTERS])]
        end = next((end for end in reversed(ends) if line[:end] in known), ends[0])
        return [line[:end], line[end:].strip()]

    def _json_entry(self, record: Record) -> TextRow:
        key = "pred_text" if self.predicted and "pred_text" in record.fields else "text"
        return record.where, utterance_id(record), record.require(key, str)


def _has_id(line: str) -> bool:
    """Whether it is one utterance of JSON Lines. AssemblyAI's `id` names a job instead."""
    try:
        keys = Record.parse("", line).fields.keys()
    except InputError:
        return False
    return bool(keys & ID_KEYS) and not keys & {"audio_url", "segments"}


def _table_entries(rows: Iterable[Row]) -> Iterator[TextRow]:
    """Yield the ids and texts in the columns that a heading row names, or else in the only two."""
    filled = [(where, cells) for where, cells in rows if any(cells)]
    table = Table.under_heading(filled, SCORED_HEADINGS, "id", "text")
    table = table or Table(filled, {"id": 0, "text": 1}, 2)
    for where, cells in table.rows:
        values = table.values(where, cells)
        yield where, values["id"], values["text"]


def _trn_entry(where: str, line: str) -> TextRow:
    if not (match := TRN.fullmatch(line)):
        raise InputError(f"{where}: expected `text (id)`")
    return where, match[2].strip(), match[1].strip()
