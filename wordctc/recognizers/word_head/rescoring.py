"""Rescoring: the encoder's own subword layer scores the word head's few best words."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Doubles, Floats, Ints
from wordctc.vocabulary.scorer import subword_scorer, subword_splits


class PlacedText(NamedTuple):
    """A text to score against the head's frames from `start` to just before `stop`."""

    text: str
    start: int
    stop: int


class Rescorer:
    """Scores hypotheses about one stretch of speech."""

    def __init__(self, subwords: Subwords, log_probs: Floats, frames: Ints) -> None:
        """`log_probs` is (F, subwords); `frames` (T,) says which of them the head's frames are."""
        self.subwords, self.log_probs = subwords, log_probs
        self._scorer = subword_scorer(subwords, log_probs)
        self.best = best = log_probs.argmax(axis=1)  # (F,) each frame's likeliest subword
        # The frames that the head skipped are shared between its two frames around them, but a
        # subword that is held stays with the first.
        changes = np.flatnonzero(
            (np.diff(best, prepend=-1, append=-1) != 0) | np.append(best == subwords.blank, True)
        )
        released = changes[np.searchsorted(changes, frames[:-1], side="right")]
        middles = np.clip(released, (frames[:-1] + frames[1:] + 1) // 2, frames[1:])
        self.edges = [0, *middles.tolist(), len(log_probs)]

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

        Where words begin is not held against a text, so "apixaban" matches "a pixaban".
        """
        graphs = [subword_splits(self.subwords, each.text) for each in hypotheses]
        spans = np.array([(self.edges[start], self.edges[stop]) for _, start, stop in hypotheses])
        return self._scorer.scores_alone(graphs, spans).tolist() if graphs else []
