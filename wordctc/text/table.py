"""The rows of a table as spreadsheets save it, for word lists and corpora alike."""

import csv
import re
from collections.abc import Iterable, Iterator

from wordctc.errors import InputError

Row = tuple[str, list[str]]  # the `file:line` that an error names, and the cells

MAX_TITLE_ROWS = 10  # above the heading row
TOTAL = re.compile(r"(?:^|(?<= ))(?:(?:grand |sub-? ?)?totals?|sum):?$", re.IGNORECASE)


def separated_rows(lines: Iterable[tuple[str, str]], separator: str) -> Iterator[Row]:
    """Yield the stripped cells of (where, line) pairs. A quoted cell may take several lines."""
    where = ""

    def texts() -> Iterator[str]:
        nonlocal where
        for where, line in lines:  # noqa: B007, as the reader asks for lines when it needs them
            yield f"{line}\n"

    rows = csv.reader(texts(), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from ((where, [cell.strip() for cell in cells]) for cells in rows)
    except csv.Error as error:
        raise InputError(f"{where}: not a CSV row: {error}") from error


def heading_key(cell: str) -> str:
    """A heading in lower case, with one space between words and no punctuation or `(s)`."""
    return " ".join(re.findall(r"[^\W_]+", cell.lower().replace("(s)", "")))
