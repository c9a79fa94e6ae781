"""How much each kind of evidence counts. `benchmarks/tune.py` fits them to a model."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Weights:
    """Scores are in nats. A word's rarity is 9 minus its Zipf frequency: −log10 of its share."""

    head: float = 1.0
    subword: float = 0.0
    rarity: float = 1.0
    unlisted: float = 0.0  # the cost of a spelling that the lexicon lacks
    endings: bool = False  # whether any word may take the ending of a plural or a possessive


@dataclass(frozen=True)
class DecodingConfig:
    """A model's weights for the word head alone, and with the subword layer's rescoring."""

    alone: Weights = field(default_factory=Weights)
    rescored: Weights = field(default_factory=lambda: Weights(0.5, subword=1.0, unlisted=2.0))
