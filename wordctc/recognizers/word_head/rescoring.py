"""Rescoring: the encoder's own subword layer scores the word head's few best words."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.nn.forward import Doubles, Floats, Ints

# A confident frame puts all other subwords hundreds of nats lower, even acoustically close ones.
FLOOR_NATS = -16.0


class PlacedText(NamedTuple):
    """A text to score against the head's frames from `start` to just before `stop`."""

    text: str
    start: int
    stop: int


class Rescorer:
    """Scores hypotheses about one stretch of speech."""

    def __init__(self, subwords: Subwords, log_probs: Floats, frames: Ints) -> None:
        """`log_probs` is (F, subwords); `frames` (T,) says which of them the head's frames are."""
        self.subwords = subwords
        self.log_probs = np.maximum(log_probs, FLOOR_NATS)
        # The frames that the head skipped are shared between its two frames around them, but a
        # subword that is held stays with the first.
        steps, best = frames, self.best
        changes = np.flatnonzero(
            (np.diff(best, prepend=-1, append=-1) != 0) | np.append(best == subwords.blank, True)
        )
        released = changes[np.searchsorted(changes, steps[:-1], side="right")]
        middles = np.clip(released, (steps[:-1] + steps[1:] + 1) // 2, steps[1:])
        self.edges = [0, *middles.tolist(), len(log_probs)]

    @cached_property
    def best(self) -> Ints:
        """(F,): each frame's likeliest subword."""
        return self.log_probs.argmax(axis=1)

    @cached_property
    def openings(self) -> tuple[Doubles, NDArray[np.bool_]]:
        """For each of the head's frames (T,): the probability that a word opens there, and whether
        the frame only holds the piece that opened one.
        """
        opening = np.exp(self.log_probs[:, self.subwords.openers], dtype=float)
        # Only the best piece counts, or many faint ones would make a word out of noise.
        likeliest, otherwise = opening.max(axis=1, initial=0), 1 - opening.sum(axis=1)
        shares = likeliest / (likeliest + otherwise.clip(min=1e-6))
        opens = np.isin(self.best, self.subwords.openers)
        columns = np.stack([shares, opens, opens & (np.diff(self.best, prepend=-1) != 0)], axis=1)
        probability, is_open, is_new = np.maximum.reduceat(columns, self.edges[:-1]).T
        return probability, is_open > is_new

    def own_spelling(self, start: int, stop: int) -> str:
        """The subword layer's greedy text for the head's frames from `start` to before `stop`."""
        ids = self.best[self.edges[start] : self.edges[stop]]
        return self.subwords.spell(ids[np.diff(ids, prepend=-1) != 0].tolist())

    def scores(self, hypotheses: Sequence[PlacedText]) -> list[float]:
        """The CTC log-probability of each, summed over every split of its letters into subwords.

        Where words begin is not held against a text, so "apixaban" matches "a pixaban". All the
        hypotheses advance together, as one graph, and drop out as their frames end.
        """
        if not hypotheses:
            return []
        spans = np.array(
            [
                (self.edges[hypothesis.start], self.edges[hypothesis.stop])
                for hypothesis in hypotheses
            ]
        )
        order = np.argsort(spans[:, 0] - spans[:, 1], kind="stable")  # longest first
        firsts, lengths = spans[order, 0], spans[order, 1] - spans[order, 0]
        graphs = [_graph(self.subwords, hypotheses[i].text) for i in order]
        sizes, moves = [len(g.units) for g in graphs], [len(g.sources) for g in graphs]
        state_edges, move_edges = np.cumsum([0, *sizes]), np.cumsum([0, *moves])
        units, final, sources, targets = map(np.concatenate, zip(*graphs, strict=True))
        shift = np.repeat(state_edges[:-1], moves)
        sources, targets = sources + shift, targets + shift
        cells = np.repeat(firsts, sizes) * self.log_probs.shape[1] + units

        forward = np.zeros(len(units))
        forward[state_edges[:-1]] = 1.0
        for t in range(lengths[0]):
            going = np.count_nonzero(lengths > t)
            s, m = state_edges[going], move_edges[going]
            arriving = np.bincount(targets[:m], forward[sources[:m]], s)
            forward[:s] = arriving * np.exp(self.log_probs[t:].take(cells[:s]), dtype=float)
        totals = np.add.reduceat(forward * final, state_edges[:-1])
        return np.log(totals + 1e-300)[np.argsort(order)].tolist()


class _Graph(NamedTuple):
    """CTC's states for one text: a blank between any two letters, and every subword that fits."""

    units: Ints  # (states,) the column that each emits; state 0 is the first blank
    final: NDArray[np.bool_]  # (states,)
    sources: Ints  # (moves,)
    targets: Ints  # (moves,)


@lru_cache(maxsize=10_000)
def _graph(subwords: Subwords, text: str) -> _Graph:
    letters, ids = text.replace(" ", ""), subwords.ids
    states = [(i, i, subwords.blank) for i in range(len(letters) + 1)]  # from, to, unit
    word_starts = accumulate(map(len, text.split()[:-1]), initial=0)
    states += [(i, i, ids[WORD_START]) for i in word_starts if WORD_START in ids]
    for i in range(len(letters)):
        for j in range(i + 1, min(len(letters), i + subwords.longest) + 1):
            if fitting := subwords.by_letters.get(letters[i:j]):
                states += [(i, j, unit) for unit in fitting]

    firsts, lasts, units = np.array(states).T
    # A state repeats, or gives way to another unit that begins where it ends.
    follows = (lasts[:, None] == firsts) & (units[:, None] != units)
    np.fill_diagonal(follows, True)
    return _Graph(units, lasts == len(letters), *follows.nonzero())
