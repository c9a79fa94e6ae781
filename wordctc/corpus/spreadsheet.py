"""Ids and texts from a table: the columns that a heading row names, or else the only two."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from wordctc.errors import InputError
from wordctc.files import whole_lines
from wordctc.text.table import MAX_TITLE_ROWS, Row, heading_key, separated_rows

TextRow = tuple[str, str, str]  # where, id, text

ID_HEADINGS = ("id", "uttid", "utteranceid", "utt", "key", "path", "filename", "file", "audio")
TEXT_HEADINGS = ("text", "transcript", "transcription", "sentence", "reference", "hypothesis")

_SECONDS = re.compile(r"\(sec(onds)?\)", re.IGNORECASE)


def csv_rows(lines: Sequence[tuple[str, str]]) -> Iterator[Row]:
    """Yield the cells of (where, line) pairs. The separator is whatever ends most first cells."""
    firsts = (re.match(r'(?:"[^"]*"|[^,;\t]*)(.?)', line) for _, line in lines)
    separator = max(",;\t", key=[match[1] for match in firsts if match].count)
    return separated_rows(lines, separator)


def table_rows(path: Path) -> Iterator[Row]:
    """Yield the stripped cells of a CSV or TSV file. In a TSV, a quote may be part of the text."""
    lines = [(f"{path}:{number}", line) for number, line in whole_lines(path)]
    tabbed = 2 * sum("\t" in line for _, line in lines) > len(lines)
    rows = ((where, tabbed_cells(line)) for where, line in lines) if tabbed else csv_rows(lines)
    return ((where, [cell.strip() for cell in cells]) for where, cells in rows)


def tabbed_cells(line: str) -> list[str]:
    """A line's cells, without the quotes that a spreadsheet may put around a whole one."""
    cells = ((re.fullmatch(r'"((?:[^"]|"")*)"', cell), cell) for cell in line.split("\t"))
    return [quoted[1].replace('""', '"') if quoted else cell for quoted, cell in cells]


def columns_of(cells: Sequence[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The place of each column that a row names. `headings` has their names, the best first."""
    found = [heading_key(_SECONDS.sub("", cell)).replace(" ", "") for cell in cells]
    places = {key: [found.index(n) for n in names if n in found] for key, names in headings.items()}
    return {key: each[0] for key, each in places.items() if each}


def entries(rows: Iterable[Row]) -> Iterator[TextRow]:
    """Yield the id and text of each row that is neither empty, nor the heading, nor above it."""
    stripped = ((where, [cell.strip() for cell in cells]) for where, cells in rows)
    filled = [row for row in stripped if any(row[1])]
    first, id_column, text_column, width = _layout(filled)
    for where, cells in filled[first:]:
        if any(cells[width:]):
            raise InputError(
                f"{where}: more than {width} columns; "
                "quote the text, or name the columns `id` and `text` in a heading row"
            )
        cells += [""] * width
        yield where, cells[id_column], cells[text_column]


def _layout(rows: Sequence[Row]) -> tuple[int, int, int, int]:
    """The first row of data, the columns of ids and of texts, and how many columns there are."""
    for number, (_, cells) in enumerate(islice(rows, MAX_TITLE_ROWS + 1)):
        if len(columns := columns_of(cells, {"id": ID_HEADINGS, "text": TEXT_HEADINGS})) == 2:
            return number + 1, columns["id"], columns["text"], len(cells)
    return 0, 0, 1, 2
