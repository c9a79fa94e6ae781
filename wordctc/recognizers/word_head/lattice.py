"""The few words worth considering at each frame, and the best path through them."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np


class Arc(NamedTuple):
    """A word that is emitted at one frame."""

    text: str  # a phrase has spaces
    frame: int
    score: float  # nats


class Lattice(NamedTuple):
    """Sparse CTC scores: a word that is not listed at a frame is impossible there."""

    blank: Sequence[float]  # (T,) nats
    arcs: Sequence[Sequence[Arc]]  # (T,) lists

    def confidence(self, arc: Arc) -> float:
        """The arc's share of the probability at its frame."""
        scores = [self.blank[arc.frame], *(other.score for other in self.arcs[arc.frame])]
        return min(1.0, math.exp(arc.score - np.logaddexp.reduce(scores)))


class ScoredPath(NamedTuple):
    """A hypothesis: its words in order, and its score in nats."""

    arcs: tuple[Arc, ...]  # a word that is held over several frames has the arc of the first
    score: float


def best_path(lattice: Lattice) -> ScoredPath:
    """Greedy CTC decoding: take each frame's best arc, merge repeats and drop the blanks."""
    best = [
        max([Arc("", t, blank), *arcs], key=lambda arc: arc.score)
        for t, (blank, arcs) in enumerate(zip(*lattice, strict=True))
    ]
    words = (next(held) for text, held in groupby(best, key=lambda arc: arc.text) if text)
    return ScoredPath(tuple(words), sum((arc.score for arc in best), 0.0))
