"""Scores by id and keyword, as `id<TAB>keyword<TAB>score` lines: soft labels, or predictions."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from wordctc.corpus.spreadsheet import table_rows
from wordctc.errors import InputError
from wordctc.files import one_cell
from wordctc.text.spelling import normalise
from wordctc.text.table import MAX_TITLE_ROWS

MOST_CELLS = 200_000_000  # ids × keywords


@dataclass(frozen=True)
class ScoreTable:
    """`scores[i, k]` is the score of `ids[i]` for `keywords[k]`, or NaN if it has none."""

    ids: Sequence[str]
    keywords: Sequence[str]
    scores: NDArray[np.floating]

    @staticmethod
    def read(path: Path) -> "ScoreTable":
        """Read a table. It may have a heading, and commas or semicolons in place of tabs."""
        ids: dict[str, int] = {}
        keywords: dict[str, int] = {}
        cells: dict[tuple[int, int], float] = {}
        for where, id, keyword, score in _rows(path):
            cell = ids.setdefault(id, len(ids)), keywords.setdefault(keyword, len(keywords))
            if cells.setdefault(cell, score) != score:
                raise InputError(f"{where}: an earlier line gives {id} another score for {keyword}")
            if len(ids) * len(keywords) > MOST_CELLS:
                raise InputError(f"{where}: over {MOST_CELLS:,} pairs of an id and a keyword")
        if not cells:
            raise InputError(f"{path}: expected `id<TAB>keyword<TAB>score` lines")
        scores = np.full((len(ids), len(keywords)), np.nan)
        scores[tuple(np.array(list(cells)).T)] = list(cells.values())
        return ScoreTable(list(ids), list(keywords), scores)

    def lines(self, least: float = -math.inf) -> Iterator[str]:
        """Yield the table's lines, leaving out the scores below `least`."""
        for id, scores in zip(self.ids, self.scores.tolist(), strict=True):
            for keyword, score in zip(self.keywords, scores, strict=True):
                if score >= least:
                    yield f"{one_cell(id)}\t{keyword}\t{score:.6g}\n"


def _rows(path: Path) -> Iterator[tuple[str, str, str, float]]:
    in_heading = True
    skipped: dict[tuple[int, str], str] = {}  # each heading cell's location, by column and text
    for number, (where, cells) in enumerate(table_rows(path)):
        id, keyword, text, *more = cells + [""] * (3 - len(cells))
        try:
            score = float(text.replace(",", "."))  # in a score, a comma is always a decimal comma
        except ValueError:
            if in_heading and number <= MAX_TITLE_ROWS and not any(map(str.isdigit, text)):
                skipped |= {(0, id): where, (1, keyword): where} if keyword else {}
                continue
            score = math.nan
        if not (id and keyword and math.isfinite(score)) or any(more):
            raise InputError(f"{where}: expected an id, a keyword and a finite score")
        # A row that was skipped as a heading was really bad data, if its id or keyword recurs.
        if earlier := skipped.get((0, id)) or skipped.get((1, keyword)):
            raise InputError(f"{earlier}: expected an id, a keyword and a finite score")
        in_heading = False
        yield where, id, normalise(keyword), score
