"""Retrieval metrics, which measure how well a ranking puts the relevant items first."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Scores = NDArray[np.floating]

FALSE_ALARM_COST = 999.9  # β in NIST's term-weighted value, with a trial each second


class Detection(NamedTuple):
    """The measures of spoken term detection, for one query."""

    p_at_10: float
    p_at_n: float  # the precision at N, where N is the number of true occurrences
    fom: float  # the mean recall at 1 to 10 false alarms an hour
    otwv: float  # the term-weighted value at the query's best threshold

    @staticmethod
    def of(right: Flags, count: int, seconds: float) -> "Detection":
        """Score one query. `right` marks which results are correct, best first, and the query
        really occurs `count` times in `seconds` of speech.
        """
        recall, alarms = np.r_[0, right.cumsum()] / count, np.r_[0, (~right).cumsum()]
        fom = np.mean([recall[alarms <= rate * seconds / 3600].max() for rate in range(1, 11)])
        otwv = np.max(recall - FALSE_ALARM_COST * alarms / max(1.0, seconds - count))
        return Detection(right[:10].sum() / 10, right[:count].sum() / count, float(fom), otwv)


def precision_at(scores: Scores, relevant: Flags, k: int) -> float:
    """The expected share of the best `k` `scores` that are `relevant`, if ties fall at random."""
    hits, others = _counts(scores, relevant)
    return float(np.interp(k, hits + others, hits) / k)


def average_precision(scores: Scores, relevant: Flags) -> float:
    """The area under the precision-recall curve."""
    hits, misses = _counts(scores, relevant)
    return float(np.diff(hits) @ (hits[1:] / (hits + misses)[1:]) / hits[-1])


def equal_error_rate(scores: Scores, relevant: Flags) -> float:
    """The error rate at the threshold where the false alarm rate equals the miss rate."""
    hits, alarms = (counts / counts[-1] for counts in _counts(scores, relevant))
    return float(np.interp(1.0, hits + alarms, alarms))


def spearman(first: Scores, second: Scores) -> float:
    """The correlation of ranks; 0 if either never varies."""
    ours, theirs = (ranks - ranks.mean() for ranks in map(_ranks, (first, second)))
    spread = np.sqrt(ours @ ours * (theirs @ theirs))
    return float(ours @ theirs / spread) if spread else 0.0


def _ranks(values: Scores) -> Scores:
    """The rank of each of `values`. Equal values share their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[groups]


def _counts(scores: Scores, relevant: Flags) -> tuple[Scores, Scores]:
    """The numbers of relevant and of other items above each threshold, from highest to lowest."""
    _, groups = np.unique(-scores, return_inverse=True)
    hits, others = (np.r_[0, np.bincount(groups, kind).cumsum()] for kind in (relevant, ~relevant))
    return hits, others
