"""How much each kind of evidence counts. `benchmarks/tune.py` fits these to a model."""

import math
from dataclasses import dataclass, field

from wordctc.settings import Signed

SHORT_LIST = 200  # entries
# The fitted boost makes the fewest errors of all kinds. With a long list that loses too many of
# its entries, which matter most, so it gets this much back each time that it grows e-fold.
LENIENCE_NATS = 0.25


@dataclass(frozen=True)
class Weights:
    """Scores are in nats. A word's rarity is 9 minus its Zipf frequency: −log10 of its share."""

    # Choosing among the lexicon's words.
    head: float = 1.0
    subword: float = 0.0
    rarity: float = 1.0
    unlisted: float = 0.0  # the cost of a spelling that the lexicon lacks

    # An added word against the words that it would replace.
    added_head: Signed = 1.0
    added_subword: Signed = 0.0
    added_rarity: Signed = 0.5  # of the replaced words
    added_word: Signed = 1.0  # the cost of replacing each word
    added_letter: Signed = 0.0  # of the log of their number: long words seldom match by chance
    added_relevance: Signed = 0.0  # of a long list whose other entries are heard nearby
    boost: Signed = 3.0  # for a list of one
    crowding: Signed = 0.7  # taken from the boost each time that the list grows e-fold

    @property
    def added(self) -> tuple[float, ...]:
        """The weights of a match's evidence."""
        return (
            self.added_head,
            self.added_subword,
            self.added_rarity,
            self.added_word,
            self.added_letter,
            self.added_relevance,
        )

    def default_boost(self, entries: int) -> float:
        """The longer the list, the less likely it is that any one of its entries is said."""
        fitted = self.boost - self.crowding * math.log(max(1, entries))
        return fitted + LENIENCE_NATS * excess_length(entries)


def excess_length(entries: int) -> float:
    """How many e-folds longer than a short list."""
    return math.log(max(1, entries / SHORT_LIST))


@dataclass(frozen=True)
class DecodingConfig:
    """A model's weights for the word head alone, and with the subword layer's rescoring."""

    alone: Weights = field(default_factory=Weights)
    rescored: Weights = field(
        default_factory=lambda: Weights(
            head=0.5,
            subword=1.0,
            unlisted=2.0,
            added_head=0.25,
            added_subword=0.2,
            added_rarity=0.75,
            added_word=3.2,
            added_letter=1.6,
            added_relevance=0.3,
            boost=5.5,
            crowding=1.0,
        )
    )
