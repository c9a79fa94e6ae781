"""How much each kind of evidence counts. `benchmarks/tune.py` fits them to a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class SearchWeights:
    """The weights of a candidate's scores. Its rarity is −log10 of its relative frequency."""

    head: float = 1.0
    subword: float = 0.0
    rarity: float = 1.0
    unlisted: float = 0.0  # the cost of a spelling that the lexicon lacks
    endings: bool = False  # whether any word may take the ending of a plural or a possessive


@dataclass(frozen=True)
class DecodingConfig:
    """A model's weights for the word head alone, and with the subword layer's rescoring."""

    alone: SearchWeights = SearchWeights()
    rescored: SearchWeights = SearchWeights(0.5, subword=1.0, unlisted=2.0)
