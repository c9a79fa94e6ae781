"""A nearest-neighbour index of word embeddings (rows), so that a search need not score them all."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wordctc.nn.forward import Floats, Ints, normalize, top_k

EXACT_UP_TO = 20_000
ALWAYS_READ = 12_000  # every query is compared with the first rows, which are the commonest words
PROBES = 16
ROUNDS = 6
SAMPLE_PER_CELL = 48
BATCH_ROWS, BATCH_COLUMNS = 2048, 8


@dataclass(frozen=True)
class RowIndex:
    """Unit rows, grouped into cells by k-means. A query reads only the cells nearest to it.

    A short list is one cell, so its search is exact.
    """

    rows: Floats  # (n, dim), cell after cell
    ids: Ints  # (n,) each row's place in the list that was given
    centres: Floats  # (cells, dim)
    edges: Ints  # (cells + 2,) where each cell begins in `rows`; every query reads the last cell

    @staticmethod
    def build(rows: Floats) -> "RowIndex":
        """Index (n, dim) `rows`. They are reordered in place, since a copy may take gigabytes."""
        if len(rows) <= EXACT_UP_TO:
            return RowIndex(rows, np.arange(len(rows)), rows[:1], np.array([0, len(rows)]))
        cells = 2 * round(len(rows) ** 0.5)
        sample = rows[np.random.default_rng(0).permutation(len(rows))[: cells * SAMPLE_PER_CELL]]
        centres = sample[:cells]
        for _ in range(ROUNDS):
            np.add.at(sums := 1e-3 * centres, _cell_of(sample, centres), sample)
            centres = normalize(sums)
        cell = _cell_of(rows, centres)
        cell[:ALWAYS_READ] = cells
        ids = cell.argsort(kind="stable")
        for first in range(0, rows.shape[1], BATCH_COLUMNS):
            rows[:, first : first + BATCH_COLUMNS] = rows[ids, first : first + BATCH_COLUMNS]
        return RowIndex(rows, ids, centres, cell[ids].searchsorted(np.arange(cells + 2)))

    @cached_property
    def places(self) -> Ints:
        """(n,): where each row of the list that was given is in `rows`."""
        places = np.empty_like(self.ids)
        places[self.ids] = np.arange(len(places))
        return places

    def search(self, queries: Floats, k: int, probes: int = PROBES) -> tuple[Floats, Ints]:
        """The cosines and the ids, each (queries, k), of the `k` rows nearest to each of the
        `queries` (queries, dim), best first. Each query reads its `probes` nearest cells.
        """
        if len(self.centres) <= 1 or not len(queries):
            return self.search_first(queries, k, len(self.rows))
        _, cells = top_k(queries @ self.centres.T, probes)
        firsts, lasts = self.edges[cells], self.edges[cells + 1]
        found = np.full((*cells.shape, max(k, (lasts - firsts).max())), -2, np.float32)
        for query, scores, begins, ends in zip(
            queries, found, firsts.tolist(), lasts.tolist(), strict=True
        ):
            for probe, (begin, end) in enumerate(zip(begins, ends, strict=True)):
                np.dot(self.rows[begin:end], query, out=scores[probe, : end - begin])
        cosines, flat = top_k(found.reshape(len(queries), -1), k)
        places = np.take_along_axis(firsts, flat // found.shape[2], 1) + flat % found.shape[2]
        first_cosines, first_ids = self.search_first(queries, k)
        ids = np.hstack([first_ids, self.ids.take(places, mode="clip")])
        cosines, best = top_k(np.hstack([first_cosines, cosines]), k)
        return cosines, np.take_along_axis(ids, best, 1)

    def search_first(
        self, queries: Floats, k: int, count: int = ALWAYS_READ
    ) -> tuple[Floats, Ints]:
        """As `search`, but exact, and among the first `count` rows that were given."""
        first = self.edges[-2]
        return top_k(queries @ self.rows[first : first + count].T, k)


def _cell_of(rows: Floats, centres: Floats) -> Ints:
    """(n,): each row's nearest centre."""
    batches = (rows[first : first + BATCH_ROWS] for first in range(0, len(rows), BATCH_ROWS))
    return np.concatenate([(batch @ centres.T).argmax(axis=1) for batch in batches])
