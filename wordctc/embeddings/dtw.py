"""Dynamic time warping (DTW), vectorised over thousands of pairs of segments at a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.nn.forward import Floats, Ints
from wordctc.progress import track

GROUP_SEGMENTS = 48  # so that one row of the table for two groups fits the CPU's cache
HAYSTACK_FRAMES = 20_000  # searched at a time, for the same reason


class _Group(NamedTuple):
    """Segments of similar length."""

    places: Ints  # (n,) each segment's index in the caller's list
    frames: Tensor  # (T, n, dim) unit vectors, padded
    lengths: Ints  # (n,)


def dtw_distances(rows: Sequence[Tensor], columns: Sequence[Tensor] | None = None) -> Floats:
    """Return (rows, columns): the mean cosine distance of frames along each pair's best path.

    Segments are (T, dim). A diagonal step counts twice, so that all paths have the same weight.
    Without `columns`, the rows are paired with each other. An empty segment's distances are 1.
    """
    ours = _groups(rows)
    theirs = ours if columns is None else _groups(columns)
    distances = np.ones((len(rows), len(rows if columns is None else columns)), np.float32)
    for number, group in enumerate(track(ours, "DTW")):
        for other in theirs[number:] if columns is None else theirs:
            block = distances[np.ix_(group.places, other.places)] = _warp(group, other)
            if columns is None:
                distances[np.ix_(other.places, group.places)] = block.T
    return distances


def _groups(segments: Sequence[Tensor]) -> list[_Group]:
    lengths = np.array([len(segment) for segment in segments])
    order = np.argsort(lengths, kind="stable")[np.sum(lengths == 0) :]
    groups = []
    for first in range(0, len(order), GROUP_SEGMENTS):
        places = order[first : first + GROUP_SEGMENTS]
        frames = nn.utils.rnn.pad_sequence([segments[i].float().cpu() for i in places])
        groups.append(_Group(places, nn.functional.normalize(frames, dim=2), lengths[places]))
    return groups


def _warp(ours: _Group, theirs: _Group) -> Floats:
    """Return (ours, theirs) distances. Each cell of the DTW table is an array over the pairs."""
    steps, others, _ = theirs.frames.shape
    result = np.empty((len(ours.places), others), np.float32)
    above = np.full((1 + steps, others, len(ours.places)), np.inf, np.float32)
    above[0] = 0
    for i, frames in enumerate(ours.frames):
        costs = torch.matmul(theirs.frames, -frames.T).add_(1).numpy()  # (steps, theirs, ours)
        row = np.empty_like(above)
        row[0] = np.inf
        np.minimum(above[:-1] + costs, above[1:], out=row[1:])
        for left, cell, cost in zip(row, row[1:], costs, strict=False):
            np.minimum(left, cell, out=cell)
            cell += cost
        ended, above = ours.lengths == i + 1, row
        result[ended] = row[theirs.lengths, np.arange(others)].T[ended]
    result /= ours.lengths[:, None] + theirs.lengths
    return result


class Haystack:
    """Subsequence DTW: how well a query fits somewhere inside each of many utterances."""

    def __init__(self, utterances: Iterable[Tensor]) -> None:
        """Each utterance is (T, dim)."""
        self._blocks: list[tuple[Tensor, Tensor]] = []  # frames (T, dim), utterance numbers (T,)
        frames, owners, self._count = [], [], 0
        for self._count, utterance in enumerate(utterances, 1):
            if len(utterance):  # two padding frames stop a path from entering the next utterance
                frames.append(nn.functional.pad(nn.functional.normalize(utterance), (0, 0, 2, 0)))
                owners += [0, 0, *[self._count] * len(utterance)]
            if len(owners) > HAYSTACK_FRAMES:
                self._blocks.append((torch.cat(frames), torch.tensor(owners)))
                frames, owners = [], []
        self._blocks += [(torch.cat(frames), torch.tensor(owners))] if frames else []

    def distances(self, query: Tensor) -> Tensor:
        """Return (utterances,): the mean cosine distance along the best path of `query` (T, dim).

        Each query frame advances by 0, 1 or 2 frames, so a row of the table is computed at once.
        """
        query, best = nn.functional.normalize(query), torch.full([1 + self._count], torch.inf)
        for frames, owners in self._blocks:
            totals = np.zeros(2 + len(owners), np.float32)
            for costs in torch.addmm(torch.where(owners > 0, 1.0, torch.inf), -query, frames.T):
                before = np.minimum(totals[2:], totals[1:-1])
                np.add(np.minimum(before, totals[:-2], out=before), costs.numpy(), out=totals[2:])
            best.scatter_reduce_(0, owners, torch.from_numpy(totals[2:]), "amin")
        return best[1:] / len(query)
