"""Dynamic time warping, vectorised over thousands of pairs of segments at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from wordctc.progress import track

GROUP = 48  # segments; a row of cells for all the pairs of two groups fits the processor's cache


class _Group(NamedTuple):
    """Segments of similar length."""

    places: NDArray[np.intp]  # (n,) in the caller's list
    frames: Tensor  # (T, n, dim) unit vectors, padded
    lengths: NDArray[np.intp]  # (n,)


def dtw_distances(
    rows: Sequence[Tensor], columns: Sequence[Tensor] | None = None
) -> NDArray[np.float32]:
    """(rows, columns): the mean cosine distance of frames along each pair's best path.

    Segments are (T, dim). A diagonal step counts twice, so that every path weighs the same.
    Without `columns` the rows are paired with each other. An empty segment is at 1 from all.
    """
    ours = _groups(rows)
    theirs = ours if columns is None else _groups(columns)
    distances = np.ones((len(rows), len(rows if columns is None else columns)), np.float32)
    for number, group in enumerate(track(ours, "warping")):
        for other in theirs[number:] if columns is None else theirs:
            block = distances[np.ix_(group.places, other.places)] = _warp(group, other)
            if columns is None:
                distances[np.ix_(other.places, group.places)] = block.T
    return distances


def _groups(segments: Sequence[Tensor]) -> list[_Group]:
    lengths = np.array([len(segment) for segment in segments])
    order = np.argsort(lengths, kind="stable")[np.sum(lengths == 0) :]
    groups = []
    for places in (order[first : first + GROUP] for first in range(0, len(order), GROUP)):
        frames = nn.utils.rnn.pad_sequence([segments[i].float().cpu() for i in places])
        groups.append(_Group(places, nn.functional.normalize(frames, dim=2), lengths[places]))
    return groups


def _warp(ours: _Group, theirs: _Group) -> NDArray[np.float32]:
    """(ours, theirs). Each cell of the usual table is an array that holds all the pairs."""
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
