"""Anchors: the words of a chunk's greedy transcript that clearly match words of a long text.

A chunk is compared with the text where it is expected, and with the few other places that share its
word trigrams. So its cost does not grow with the text, and no error carries over to the next.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from wordctc.nn.forward import Doubles, Ints

SAME_WORD_SIMILARITY = 0.75  # two spellings that are this similar count as the same word
SCORED_LETTERS = 6  # an anchor scores its length up to this, as short words match by chance
GAP_COST, SKIP_COST = 0.5, 1.5  # in letters: for a gap between anchors, and for each word in it
JUMP_COST = 24  # the most that a gap costs; it exceeds any phrase that two texts share by chance
MARGIN_WORDS = 40  # words, around each place that is compared
OTHER_PLACES = 3
MOST_REPEATS = 20  # a trigram that occurs more often than this does not help to locate a chunk


class Anchor(NamedTuple):
    """A place among a chunk's greedy words, and the same word's place in the text."""

    greedy: int
    text: int


class AnchorIndex:
    """A trigram index of a text in spoken form: lower-case words with no digits or punctuation."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = words
        self._places: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for place, trigram in _trigrams(words):
            self._places[trigram].append(place)

    def anchors(self, greedy: Sequence[str], expected: int) -> list[Anchor]:
        """The best chain of anchors for `greedy`, preferably near the word `expected`. It is empty
        if the matches could be due to chance.
        """
        columns = self._columns(greedy, expected)
        texts = [self.words[column] for column in columns]
        similarity = cdist(
            greedy, texts, scorer=Indel.normalized_similarity, score_cutoff=SAME_WORD_SIMILARITY
        )
        rows, found = np.nonzero(similarity)
        letters = np.array([min(len(word), SCORED_LETTERS) for word in greedy])
        rewards = letters[rows] * similarity[rows, found]
        return _best_chain(rows, columns[found], rewards, len(greedy), expected)

    def _columns(self, greedy: Sequence[str], expected: int) -> Ints:
        votes = Counter[int]()
        for row, trigram in _trigrams(greedy):
            if len(places := self._places.get(trigram, ())) <= MOST_REPEATS:
                votes.update((place - row) // MARGIN_WORDS * MARGIN_WORDS for place in places)
        starts = [expected, *(start for start, _ in votes.most_common(OTHER_PLACES))]
        window = np.arange(-MARGIN_WORDS, len(greedy) + 2 * MARGIN_WORDS)
        columns = np.unique(np.add.outer(starts, window))
        return columns[(columns >= 0) & (columns < len(self.words))]


def _best_chain(
    rows: Ints, columns: Ints, rewards: Doubles, length: int, expected: int
) -> list[Anchor]:
    """The best chain among the matches (pairs,), sorted by row, of a chunk of `length` words."""
    # The small term makes a repeated passage align with its next occurrence.
    distance = np.abs(columns - rows - expected) + 0.5 * (columns < expected)
    scores = rewards - _cost(rows + distance) - np.log1p(distance) / 100
    previous = np.full(len(rows), -1)
    for pair, earlier in enumerate(np.searchsorted(rows, rows)):
        down, across = rows[pair] - rows[:earlier], columns[pair] - columns[:earlier]
        through = np.where(
            across > 0, scores[:earlier] - _cost(np.maximum(down, across) - 1), -np.inf
        )
        if earlier and through.max() + rewards[pair] > scores[pair]:
            scores[pair], previous[pair] = through.max() + rewards[pair], through.argmax()
    scores -= _cost(length - 1 - rows)
    pair = int(scores.argmax()) if len(rows) and scores.max() > 0 else -1
    chain = []
    while pair >= 0:
        chain.append(Anchor(int(rows[pair]), int(columns[pair])))
        pair = previous[pair]
    return chain[::-1]


def _cost(skipped: Ints) -> Doubles:
    return np.minimum(GAP_COST * (skipped > 0) + SKIP_COST * skipped, JUMP_COST)


def _trigrams(words: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    return enumerate(zip(words, words[1:], words[2:], strict=False))
