"""CSV and TSV files as people save them, with columns that a heading row names."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.files import whole_lines
from wordctc.text.table import MAX_TITLE_ROWS, Row, heading_key, separated_rows

TEXT_HEADINGS = ("text", "transcript", "transcription", "sentence")

_SECONDS = re.compile(r"\(sec(onds)?\)", re.IGNORECASE)


class Table(NamedTuple):
    """The rows of data in a table, and the columns that are read from them."""

    rows: Sequence[Row]
    columns: Mapping[str, int]  # the index of each column, by the reader's name for it
    width: int  # how many columns there are in all

    @staticmethod
    def under_heading(
        rows: Sequence[Row], headings: Mapping[str, Sequence[str]], *required: str
    ) -> "Table | None":
        """The `rows` below the first that names all the `required` columns, if any does.

        `headings` has what each column may be called, the best first, and written without case,
        spaces or punctuation.
        """
        for number, (_, cells) in enumerate(rows[: MAX_TITLE_ROWS + 1]):
            found = [heading_key(_SECONDS.sub("", cell)).replace(" ", "") for cell in cells]
            named = {key: [n for n in names if n in found] for key, names in headings.items()}
            columns = {key: found.index(names[0]) for key, names in named.items() if names}
            if columns.keys() >= set(required):
                return Table(rows[number + 1 :], columns, len(cells))
        return None

    def values(self, where: str, cells: Sequence[str]) -> dict[str, str]:
        """A row's `cells` by their columns' names. A cell that the row lacks is empty."""
        if any(cells[self.width :]):
            advice = "put the text in quotes, or name every column in a heading row"
            raise InputError(f"{where}: more than {self.width} columns; {advice}")
        return {name: cells[i] if i < len(cells) else "" for name, i in self.columns.items()}


def csv_rows(lines: Sequence[tuple[str, str]]) -> Iterator[Row]:
    """Yield the cells of (where, line) pairs. The separator is whatever ends most first cells."""
    firsts = (re.match(r'(?:"[^"]*"|[^,;\t]*)(.?)', line) for _, line in lines)
    separator = max(",;\t", key=[match[1] for match in firsts if match].count)
    return separated_rows(lines, separator)


def table_rows(path: Path) -> list[Row]:
    """The rows of a CSV or TSV file that are not empty. In a TSV, a quote may be part of a text."""
    lines = [(f"{path}:{number}", line) for number, line in whole_lines(path)]
    tabbed = 2 * sum("\t" in line for _, line in lines) > len(lines)
    rows = ((where, tabbed_cells(line)) for where, line in lines) if tabbed else csv_rows(lines)
    return [(where, cells) for where, cells in rows if any(cells)]


def tabbed_cells(line: str) -> list[str]:
    """A line's stripped cells, without the quotes that a spreadsheet may put around a whole one."""
    cells = ((re.fullmatch(r'"((?:[^"]|"")*)"', cell), cell) for cell in line.split("\t"))
    return [(quoted[1].replace('""', '"') if quoted else cell).strip() for quoted, cell in cells]
