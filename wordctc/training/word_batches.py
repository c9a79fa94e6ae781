"""Batches of isolated words, and of the phrases that neighbouring words make."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from wordctc.corpus.utterance import Utterance
from wordctc.nn.forward import Doubles, Ints
from wordctc.training.hard_negatives import FREQUENCY_POWER

PHRASE_SECONDS = 1.0  # at most, so that a phrase is no longer than a long word
TOUCHING_SECONDS = 0.05  # the longest gap between two words of a phrase
LENGTHS = 4  # the number of spelling lengths that a batch draws its words from
LAST_RESORT = 1e-9  # scales the probability of a word that is wanted only to fill a batch


class Spoken(NamedTuple):
    """A word or a phrase: the segments from `first` up to `stop`."""

    text: str
    first: int
    stop: int


@dataclass(frozen=True)
class Batch:
    """Some different texts, and recordings of each."""

    words: Ints  # (W,) places in `WordBatches.words`
    spoken: list[Spoken]  # (N,)
    labels: Ints  # (N,) places in `words`


def phrases(
    segments: Sequence[Utterance], said: Sequence[str], seconds: Sequence[float]
) -> Iterator[Spoken]:
    """Each short run of segments that touch, spelt as one word."""
    touches = [_touch(*pair) for pair in pairwise(segments)]
    for first in range(len(segments)):
        stop, total = first + 1, seconds[first]
        while stop < len(segments) and touches[stop - 1]:
            stop, total = stop + 1, total + seconds[stop]
            if total > PHRASE_SECONDS:
                break
            yield Spoken("".join(said[first:stop]), first, stop)


def _touch(one: Utterance, after: Utterance) -> bool:
    if one.duration is None or (one.path, one.channel) != (after.path, after.channel):
        return False
    return abs(after.offset - one.offset - one.duration) <= TOUCHING_SECONDS


class WordBatches:
    """Draws spellings of a few lengths at a time.

    They are harder negatives for each other than words at random are, and the character RNN reads
    all those of one length at once.
    """

    def __init__(self, spoken: Sequence[Spoken], phrase_share: float, in_pairs: bool) -> None:
        """With `in_pairs`, a text that is said only once is drawn only to fill a batch."""
        groups = defaultdict(list)
        for one in spoken:
            groups[one.text].append(one)
        self.words = sorted(groups, key=len)
        self.groups = [groups[word] for word in self.words]
        counts = np.array([len(group) for group in self.groups])
        probabilities = counts**FREQUENCY_POWER * np.where(in_pairs & (counts < 2), LAST_RESORT, 1)
        joined = np.array([all(s.stop - s.first > 1 for s in group) for group in self.groups])
        probabilities[joined] *= phrase_share / max(1, probabilities[joined].sum())
        probabilities[~joined] *= (1 - phrase_share) / max(1, probabilities[~joined].sum())
        self.probabilities = probabilities / probabilities.sum()
        _, firsts = np.unique([len(word) for word in self.words], return_index=True)
        self.by_length = np.split(np.arange(len(self.words)), firsts[1:])
        self.length_probabilities = np.add.reduceat(self.probabilities, firsts)

    def draw(self, size: int, each: int, random: np.random.Generator) -> Batch:
        """`size` texts, if there are so many, with up to `each` recordings of each."""
        # Taking the lowest of these ranks draws by the probabilities, without replacement.
        ranks = random.standard_exponential(len(self.words)) / self.probabilities
        for places, shares in zip(
            self.by_length, random.multinomial(LENGTHS, self.length_probabilities), strict=True
        ):
            if shares:
                ranks[places[_lowest(ranks[places], shares * size // LENGTHS)]] = 0
        words = _lowest(ranks, size)  # other lengths make up for one that has too few
        groups = [self.groups[word] for word in words]
        chosen = [[group[i] for i in random.permutation(len(group))[:each]] for group in groups]
        labels = np.repeat(np.arange(len(words)), [len(group) for group in chosen])
        return Batch(words, [one for group in chosen for one in group], labels)


def _lowest(values: Doubles, count: int) -> Ints:
    """The places of the `count` lowest values, in no order."""
    return values.argpartition(min(count, len(values) - 1))[:count]
