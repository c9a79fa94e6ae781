"""CSV and TSV with a column of text, read in place so that every other cell keeps its bytes."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from wordctc.corpus.spreadsheet import ID_HEADINGS, TEXT_HEADINGS, columns_of
from wordctc.errors import InputError
from wordctc.text.table import MAX_TITLE_ROWS
from wordctc.transcript_files.editing import TranscriptFile, WrittenWord
from wordctc.transcript_files.lines import lines_of, located, turns_of
from wordctc.transcript_files.passage import Passage, Patch, characters

_HEADINGS = {
    "text": (*TEXT_HEADINGS, "word"),
    "speaker": ("speaker", "speakername"),
    "other": ("start", "starttime", "end", "time", "timestamp", *ID_HEADINGS),
}
_TIMED_ROW = re.compile(r'"?\d[\d.:]*"?([,;])"?\d[\d.:]*"?\1[^\d\s]|.*\d\t\d[\d.:,]*\t')
_DOUBLED_QUOTE = re.compile('""')


class _TextColumn(Passage):
    """The cells of text. One that has no quotes cannot take text that would need them."""

    def __init__(self, content: str, separator: str) -> None:
        super().__init__(content, str)
        self.separator, self.is_quoted = separator, list[bool]()  # for each character

    def patches(self, start: int, end: int, text: str) -> list[Patch] | None:
        if self.is_quoted[start]:
            return super().patches(start, end, text.replace('"', '""'))
        fits = self.separator not in text and not text.startswith('"')
        return super().patches(start, end, text) if fits else None


def is_table(lines: Sequence[str]) -> bool:
    """Whether a file's first `lines` hold a heading row, or start with a row of two times."""
    rows = (columns_of(re.split("[,;\t]", line), _HEADINGS) for line in lines if line[-1] != ".")
    has_heading = any("text" in columns and len(columns) > 1 for columns in rows)
    return has_heading or any(map(_TIMED_ROW.match, lines[:2]))


def read_rows(name: str, content: str) -> TranscriptFile:
    """Read the column of text below the heading row of the file `name`. Each row is a cue."""
    for heading in islice(lines_of(content), MAX_TITLE_ROWS + 1):
        separator = max(",;\t", key=heading.text.count)
        if "text" in (columns := columns_of(heading.text.split(separator), _HEADINGS)):
            break
    else:
        raise InputError(f'{name}: this is a table (CSV or TSV); head its column of text "text"')
    file = TranscriptFile(column := _TextColumn(content, separator))
    names, *rows = _rows(content, heading.start, separator)
    others, turn, speaker = defaultdict[str, list[str]](list), 0, list[str]()
    for cue, row in enumerate(rows):
        if any(cell["text"].strip() for cell in row[len(names) :]):
            where = located(name, content, row[0].start())
            raise InputError(f"{where}: more cells than headings; put the text in quotes")
        label = [cell["text"] for i, cell in enumerate(row) if i == columns.get("speaker")]
        turn, speaker = turn + (label != speaker), label
        for place, cell in enumerate(row[: len(names)]):
            if place != columns["text"]:
                others[names[place]["text"]].append(cell["text"])
                continue
            written = characters(content, *cell.span("text"), _DOUBLED_QUOTE, lambda _: '"')
            turn = file.add_turns(turns_of(list(written)), WrittenWord("", cue, turn))
            column.is_quoted += [bool(cell[1])] * (len(column.characters) - len(column.is_quoted))
    file.refuse_copies(name, others)
    return file


def _rows(content: str, start: int, separator: str) -> Iterator[list[re.Match[str]]]:
    """Yield each row's cells, which the `csv` module would give without their positions."""
    # Whisper's TSV never quotes, so there a quotation that goes on in the next row is only text.
    inside = r'[^"\t\r\n]' if separator == "\t" else '[^"]'
    text = rf'(?P<text>(?(1)(?:{inside}|"")*+|[^{separator}\r\n]*))'
    pattern, row = re.compile(rf'( *")?{text}(?(1)" *)(?P<end>{separator}|\r\n?|\n|\Z)'), []
    for cell in pattern.finditer(content, start):
        row.append(cell)
        if cell["end"] != separator:
            yield row
            row = []
