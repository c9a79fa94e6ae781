"""The few words worth considering at each frame, and the best path through them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Arc(NamedTuple):
    """A word that takes up the frames from `start` to just before `stop`.

    An emission takes one frame, and a word that is held takes more.
    """

    text: str  # as it is written out; a phrase has spaces
    start: int
    stop: int
    score: float  # nats


@dataclass(frozen=True)
class Lattice:
    """Sparse CTC scores: whatever is not listed is impossible."""

    blank: Sequence[float]  # (T,) nats
    arcs: Sequence[Sequence[Arc]]  # (T,) lists, by the frame at which they start


class Path(NamedTuple):
    """A hypothesis: its words in order, and its score in nats."""

    arcs: tuple[Arc, ...]
    score: float


def best_path(lattice: Lattice) -> Path:
    """The single best way through, by dynamic programming. Without spans it is greedy decoding."""
    frames = len(lattice.blank)
    onward = [0.0] * (frames + 1)  # the best score from each frame to the end
    choice: list[Arc | None] = [None] * frames
    for t in reversed(range(frames)):
        onward[t] = lattice.blank[t] + onward[t + 1]
        for arc in lattice.arcs[t]:
            if (score := arc.score + onward[arc.stop]) > onward[t]:
                onward[t], choice[t] = score, arc

    arcs: list[Arc] = []
    t, previous = 0, None
    while t < frames:
        chosen = choice[t]
        if chosen and chosen.text == previous:  # CTC merges a word held over several frames
            arcs[-1] = arcs[-1]._replace(stop=chosen.stop, score=arcs[-1].score + chosen.score)
        elif chosen:
            arcs.append(chosen)
        t, previous = (chosen.stop, chosen.text) if chosen else (t + 1, None)
    return Path(tuple(arcs), onward[0])


def confidences(lattice: Lattice, arcs: Sequence[Arc]) -> list[float]:
    """For each arc, the share of all paths' weight that says the same word at the same frame."""
    frames = len(lattice.blank)
    before, after = [0.0] + [-math.inf] * frames, [-math.inf] * frames + [0.0]
    steps = [
        (t, stop, score)
        for t in range(frames)
        for stop, score in [
            (t + 1, lattice.blank[t]),
            *((a.stop, a.score) for a in lattice.arcs[t]),
        ]
    ]
    for start, stop, score in steps:
        before[stop] = np.logaddexp(before[stop], before[start] + score)
    for start, stop, score in reversed(steps):
        after[start] = np.logaddexp(after[start], after[stop] + score)

    def share(chosen: Arc) -> float:
        same = (
            arc for arc in lattice.arcs[chosen.start] if arc.text.lower() == chosen.text.lower()
        )
        return sum(math.exp(before[a.start] + a.score + after[a.stop] - after[0]) for a in same)

    return [min(1.0, share(arc)) for arc in arcs]
