"""The few words worth considering at each frame, and CTC's greedy and prefix beam searches."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from math import exp, inf, log1p
from typing import Any, NamedTuple, Protocol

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
        return min(1.0, exp(arc.score - np.logaddexp.reduce(scores)))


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


class LanguageModel(Protocol):
    """Scores in nats, already weighted. A state is whatever it keeps of the words so far."""

    def start(self) -> Any:
        """The state before any word."""

    def advance(self, state: Any, arc: Arc) -> tuple[float, Any]:
        """The score of the arc's text, and the state after it. `state` must stay as it is."""

    def finish(self, state: Any) -> float:
        """The score of stopping here."""


# A prefix is named by the number of the prefix before it and its last word, so that looking it
# up costs the same however long it is.
_Name = tuple[int, str | None]
_Trail = tuple["_Trail", Arc] | None  # a linked list, shared between the prefixes that agree


class _Alignments(NamedTuple):
    """A set of the alignments of one prefix with the frames so far."""

    total: float  # nats, all of them together
    best: float  # nats
    trail: _Trail  # the arcs of the best

    def then(self, score: float) -> "_Alignments":
        return _Alignments(self.total + score, self.best + score, self.trail)

    def merged(self, other: "_Alignments") -> "_Alignments":
        high, low = (self, other) if self.total >= other.total else (other, self)
        if low.total == -inf:
            return high
        _, best, trail = self if self.best >= other.best else other
        return _Alignments(high.total + log1p(exp(low.total - high.total)), best, trail)


_NONE = _Alignments(-inf, -inf, None)


@dataclass(slots=True)
class _Prefix:
    state: Any  # the language model's
    on_blank: _Alignments = _NONE  # kept apart, since a word can be repeated only after a blank
    on_word: _Alignments = _NONE


class _Beam:
    """The best prefixes after one frame."""

    def __init__(self, width: int) -> None:
        self.prefixes: dict[_Name, _Prefix] = {}
        self.bar = [-inf] * width  # a heap of the best scores on entry: newcomers must beat [0]

    def enter(self, name: _Name, state: Any, score: float) -> _Prefix:
        if name not in self.prefixes:
            self.prefixes[name] = _Prefix(state)
            heapq.heappushpop(self.bar, score)
        return self.prefixes[name]

    def survivors(self) -> list[tuple[_Name, _Prefix, _Alignments]]:
        found = [(name, p, p.on_blank.merged(p.on_word)) for name, p in self.prefixes.items()]
        found.sort(key=lambda survivor: -survivor[2].total)
        return [survivor for survivor in found[: len(self.bar)] if survivor[2].total > -inf]


def beam_search(lattice: Lattice, width: int, lm: LanguageModel | None = None) -> list[ScoredPath]:
    """Up to `width` hypotheses, best first: none if nothing gets through the lattice.

    A score sums over the hypothesis's alignments and includes the language model's. The arcs are
    those of its best alignment.
    """
    beam = _Beam(width)
    beam.enter((-1, None), lm and lm.start(), 0.0).on_blank = _Alignments(0.0, 0.0, None)
    numbers: dict[_Name, int] = {}

    for blank, arcs in zip(*lattice, strict=True):
        alive = [
            (numbers.setdefault(name, len(numbers)), name, prefix, either)
            for name, prefix, either in beam.survivors()
        ]
        beam = _Beam(width)
        for _, name, prefix, either in alive:
            same = beam.enter(name, prefix.state, either.total + blank)
            same.on_blank = either.then(blank)

        for arc in sorted(arcs, key=lambda arc: -arc.score):  # the best first, to raise the bar
            for number, name, prefix, before in alive:
                if arc.text == name[1]:
                    held = prefix.on_word.then(arc.score)
                    same = beam.enter(name, prefix.state, held.total)
                    same.on_word = same.on_word.merged(held)
                    before = prefix.on_blank
                score, state = lm.advance(prefix.state, arc) if lm else (0.0, None)
                score += arc.score
                total = before.total + score
                if total > beam.bar[0] or (number, arc.text) in beam.prefixes:
                    said = _Alignments(total, before.best + score, (before.trail, arc))
                    longer = beam.enter((number, arc.text), state, total)
                    longer.on_word = longer.on_word.merged(said)

    paths = [
        ScoredPath(_unwind(either.trail), either.total + (lm.finish(prefix.state) if lm else 0.0))
        for _, prefix, either in beam.survivors()
    ]
    return sorted(paths, key=lambda path: -path.score)


def _unwind(trail: _Trail) -> tuple[Arc, ...]:
    arcs = []
    while trail:
        trail, arc = trail
        arcs.append(arc)
    return tuple(reversed(arcs))
