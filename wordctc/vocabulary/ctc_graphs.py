"""CTC over the many ways to say a text, and over that text with some of its words replaced."""

from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from wordctc.nn.forward import Doubles, Ints

ANY = -1  # a unit that fits each frame as well as the best one does
TINY = 1e-300


class UnitGraph(NamedTuple):
    """The sequences of units along the paths from node 0 to node `last`."""

    last: int
    sources: Ints  # (arcs,)
    targets: Ints
    units: Ints
    weights: Doubles

    @staticmethod
    def of(last: int, arcs: Iterable[tuple[int, int, int, float]]) -> "UnitGraph":
        """From each arc's source, target, unit and probability."""
        columns = np.array(list(arcs), np.float64).reshape(-1, 4).T
        sources, targets, units = columns[:3].astype(np.int64)
        return UnitGraph(last, sources, targets, units, columns[3])

    @staticmethod
    def path(units: Sequence[int]) -> "UnitGraph":
        return UnitGraph.of(len(units), ((i, i + 1, unit, 1.0) for i, unit in enumerate(units)))

    def reversed(self) -> "UnitGraph":
        return self._replace(sources=self.last - self.targets, targets=self.last - self.sources)


ANYTHING, NOTHING = UnitGraph.path([ANY]), UnitGraph.path([])


def chain(graphs: Sequence[UnitGraph], gap: int = 0) -> UnitGraph:
    """One after another. With a `gap` of 1 they share no node, and so only lie side by side."""
    if len(graphs) == 1:
        return graphs[0]
    starts = np.cumsum([0, *(graph.last + gap for graph in graphs)])
    shift = np.repeat(starts[:-1], [len(graph.units) for graph in graphs])
    sources, targets, units, weights = map(
        np.concatenate, zip(*(graph[1:] for graph in graphs), strict=True)
    )
    return UnitGraph(int(starts[-1]) - gap, sources + shift, targets + shift, units, weights)


def either(choices: Sequence[tuple[UnitGraph, float]]) -> UnitGraph:
    """Any one of some graphs, each with a weight."""
    graphs = [g._replace(weights=g.weights * np.where(g.sources, 1, w)) for g, w in choices]
    last, sources, targets, units, weights = chain(graphs)
    joints = np.cumsum([graph.last for graph in graphs])
    sources = np.where(np.isin(sources, joints), 0, sources)
    return UnitGraph(
        last, sources, np.where(np.isin(targets, joints), last, targets), units, weights
    )


class Substitution(NamedTuple):
    """`graph` in place of the words from number `first` to just before `stop`."""

    first: int
    stop: int
    graph: UnitGraph


class TextScorer:
    """A text's words against a CTC layer's output for all of it. It needs no word times.

    Unlike in strict CTC, a unit may follow itself with no blank between, as in "bus stop".
    """

    def __init__(self, probabilities: Doubles, blank: int, words: Sequence[UnitGraph], slack: int):
        """From (T, units). A substitution may reach `slack` frames beyond the words' own."""
        self._probabilities = np.column_stack([probabilities, probabilities.max(axis=1)])
        self._blank, self._words, self._slack = blank, words, slack

    def without(self, places: Collection[int]) -> "TextScorer":
        """For the text in which those words take no frames. All words keep their indices."""
        words = [NOTHING if place in places else word for place, word in enumerate(self._words)]
        return TextScorer(self._probabilities[:, :-1], self._blank, words, self._slack)

    def scores(self, substitutions: Sequence[Substitution]) -> Doubles:
        """The log-probability of the whole text with each substitution, less that without it."""
        if not substitutions:
            return np.zeros(0)
        before, after, total = self._edges
        firsts, stops, graphs = zip(*substitutions, strict=True)
        starts = (before + after).argmax(axis=0)
        opens = np.maximum(0, starts[list(firsts)] - self._slack)
        closes = np.minimum(len(before) - 1, starts[list(stops)] + self._slack)
        # (steps, substitutions): each has its own window of frames, and all advance together.
        frames = opens + np.arange(max(1, (closes - opens).max() + 1))[:, None]
        inside, frames = frames <= closes, np.minimum(frames, len(before) - 1)
        entering = np.where(inside, before[frames, firsts], -np.inf)
        leaving = np.where(inside, after[frames, stops], -np.inf)
        scales = [each.max(axis=0, initial=-1e9) for each in (entering, leaving)]
        reached = self._through(graphs, frames, np.exp(entering - scales[0]))
        inner = (reached * np.exp(leaving - scales[1])).sum(axis=0)
        return np.log(inner + TINY) + scales[0] + scales[1] - total

    def scores_alone(self, graphs: Sequence[UnitGraph], spans: Ints) -> Doubles:
        """The log-probability of each graph in its own span (graphs, 2) of frames, with no text."""
        lengths = spans[:, 1] - spans[:, 0]
        frames = spans[:, 0] + np.arange(lengths.max() + 1)[:, None]
        blanks = self._probabilities[:, self._blank].take(frames[:-1], mode="clip")
        entering = np.vstack([np.ones(len(graphs)), blanks.cumprod(axis=0)])
        return np.log(self._through(graphs, frames, entering)[lengths, range(len(graphs))] + TINY)

    @cached_property
    def _edges(self) -> tuple[Doubles, Doubles, float]:
        """(T + 1, words + 1) twice: the log-probability of the words before each edge in the
        frames before t, and of the words after it beginning at t. Then that of the whole text.
        """
        text, edges = chain(self._words), np.cumsum([0, *(word.last for word in self._words)])
        before, _ = _forward(self._probabilities, self._blank, text, edges)
        backwards = self._probabilities[::-1], self._blank, text.reversed(), text.last - edges
        return before, _forward(*backwards)[1][::-1], float(before[-1, -1])

    def _through(self, graphs: Sequence[UnitGraph], frames: Ints, entering: Doubles) -> Doubles:
        """(steps, graphs): the probability of having passed through each graph by each step."""
        last, sources, targets, units, weights = chain(graphs, gap=1)
        sizes = np.array([graph.last + 1 for graph in graphs])
        finals, owners = np.cumsum(sizes) - 1, np.repeat(np.arange(len(graphs)), sizes)
        frames = np.minimum(frames, len(self._probabilities) - 1)
        emitted = self._probabilities[frames[:, owners[sources]], units]
        blanks = self._probabilities[:, self._blank][frames[:, owners]]
        arcs, waiting = np.zeros(len(units)), np.zeros(last + 1)
        reached, initials = np.empty_like(entering), finals - sizes + 1
        for step in range(len(frames)):
            nodes = waiting + np.bincount(targets, arcs, last + 1)
            nodes[initials] = entering[step]
            reached[step] = nodes[finals]
            arcs, waiting = (arcs + weights * nodes[sources]) * emitted[step], nodes * blanks[step]
        return reached


def _forward(
    probabilities: Doubles, blank: int, graph: UnitGraph, kept: Ints
) -> tuple[Doubles, ...]:
    """(T + 1, kept) twice: the log-probability of having reached those nodes before each frame,
    and of having only just done so.
    """
    last, sources, targets, units, weights = graph
    arcs, waiting, arrived = np.zeros(len(units)), np.zeros(last + 1), np.eye(1, last + 1)[0]
    found = np.empty((2, len(probabilities) + 1, len(kept)))
    peaks = np.ones(len(probabilities) + 1)
    for t, frame in enumerate(probabilities):
        nodes = waiting + arrived
        found[0, t], found[1, t] = nodes[kept], arrived[kept]
        peaks[t + 1] = peak = max(nodes.max(), TINY)  # or a long text's would underflow
        arcs = (arcs + weights * nodes[sources]) * frame[units] / peak
        waiting, arrived = nodes * (frame[blank] / peak), np.bincount(targets, arcs, last + 1)
    found[0, -1], found[1, -1] = (waiting + arrived)[kept], arrived[kept]
    return tuple(np.log(found + TINY) + np.log(peaks).cumsum()[:, None])
