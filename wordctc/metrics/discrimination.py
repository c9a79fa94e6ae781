"""Word discrimination: how well distances separate pairs of the same word from other pairs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from wordctc.metrics.retrieval import Flags, Scores, spearman

BLOCK_PAIRS = 2_000_000  # bounds the memory that counting takes


@dataclass(frozen=True)
class Curve:
    """Precision and recall at each distance at which a same-word pair is found, nearest first."""

    precision: Scores
    recall: Scores

    @property
    def average_precision(self) -> float:
        return float(self.precision @ np.diff(self.recall, prepend=0))


@dataclass(frozen=True)
class Pairs:
    """The `distances` (rows, columns) between two lists of words.

    Without `columns` the rows are paired with each other, and each pair counts once.
    """

    distances: Scores
    rows: Sequence[str]
    columns: Sequence[str] | None = None

    def curve(self, wanted: Flags | None = None) -> Curve | None:
        """The curve for pairs with a `wanted` (rows,) member, or None if no such pair matches."""
        near = np.concatenate([distances[same] for distances, same in self._blocks(wanted)])
        if not len(near):
            return None
        # Only same-word distances are thresholds, so the pairs need never be sorted all at once.
        thresholds, found = np.unique(near, return_counts=True)
        passed = sum(
            np.searchsorted(np.sort(distances), thresholds, side="right")
            for distances, _ in self._blocks(wanted)
        )
        return Curve(found.cumsum() / passed, found.cumsum() / len(near))

    def edit_correlation(self, most_pairs: int = BLOCK_PAIRS) -> float | None:
        """Spearman's ρ of distance with edit distance, over pairs of different words.

        Beyond `most_pairs`, rows are taken at even steps. None if either distance never varies.
        """
        step = -(-self.distances.size // most_pairs)
        edits = cdist(self.rows[::step], self.columns or self.rows, scorer=Levenshtein.distance)
        ours, theirs = (values[edits > 0] for values in (self.distances[::step], edits))
        varies = len(ours) and np.ptp(ours) and np.ptp(theirs)
        return spearman(ours, theirs) if varies else None

    def _blocks(self, wanted: Flags | None) -> Iterator[tuple[Scores, Flags]]:
        """Yield the distances of a block of pairs at a time, and which pairs are the same word."""
        count, width = self.distances.shape
        _, labels = np.unique([*self.rows, *(self.columns or self.rows)], return_inverse=True)
        wanted = np.ones(count, bool) if wanted is None else wanted
        for rows in np.array_split(np.arange(count), 1 + count * width // BLOCK_PAIRS):
            taken = np.broadcast_to(wanted[rows, None], (len(rows), width))
            if self.columns is None:
                taken = (taken | wanted) & (rows[:, None] < np.arange(width))
            yield self.distances[rows][taken], (labels[rows, None] == labels[count:])[taken]


def cosine_distances(rows: Scores, columns: Scores) -> Scores:
    """(N, M) for unit vectors (N, dim) and (M, dim). A zero vector is at 1 from everything."""
    similarities: Scores = rows @ columns.T
    return np.subtract(1, similarities, out=similarities)
