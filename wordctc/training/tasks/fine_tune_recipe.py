"""The keys of fine-tuning, and the batches and updates that they stand for."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import torch

from wordctc.encoders.low_rank import LowRankConfig, LowRankUpdates
from wordctc.encoders.tunable import LearnedUpdates, Tunable
from wordctc.settings import OneOrMore, require, require_positive
from wordctc.training.data import Example
from wordctc.training.distortion import Augmentation
from wordctc.training.recipe import Recipe
from wordctc.training.taps import Draw, batched, one_pass

log = logging.getLogger(__name__)

HIGHEST_RANK = 256


@dataclass(frozen=True, kw_only=True)
class FineTuneRecipe(Recipe):
    """`docs/fine-tuning.md` explains the keys. The installed recipe has their usual values."""

    train: OneOrMore
    dev: OneOrMore = ()
    hold_out: float = 0.1
    init: str = "default"
    layers: int | str = 6  # or "all"
    rank: int = 16
    passes: int = 3
    steps: int = 100_000  # at most
    batch_seconds: float = 12.0
    head_learning_rate: float = 1e-4
    speed: float = 0.0
    spec_augment: float = 0.0
    guard: float = 0.0
    significance: float = 0.05  # the highest p-value at which a gain on dev counts
    int8: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "layers", "rank", "passes", "batch_seconds", "significance")
        require(self.significance <= 1, "significance is a probability, at most 1")
        require(
            isinstance(self.layers, int) or self.layers == "all", "layers must be a number, or all"
        )
        require(self.rank <= HIGHEST_RANK, f"rank is at most {HIGHEST_RANK}")
        require(max(self.hold_out, self.guard) < 1, "hold_out and guard are shares, below 1")
        require(max(self.speed, self.spec_augment) <= 0.5, "speed and spec_augment are at most 0.5")

    @property
    def adapts(self) -> bool:
        return True

    @property
    def dtype(self) -> torch.dtype:
        """The type of the products with the published weights, which take most of the time."""
        if self.mixed_precision:
            return torch.bfloat16
        return torch.int8 if self.int8 and self.device == "cpu" else torch.float32

    def rate_share(self, name: str) -> float:
        return self.head_learning_rate / self.learning_rate if name.startswith("head.") else 1.0

    def batches_of(self, examples: Sequence[Example]) -> list[list[Draw]]:
        """Every batch of the run, in order."""
        speeds = (1 - self.speed, 1 + self.speed) if self.speed or self.spec_augment else ()
        versions = [Augmentation(speed, self.spec_augment, self.seed) for speed in speeds]
        passes = (one_pass(examples, versions, number, self.seed) for number in range(self.passes))
        return list(
            islice(
                batched(chain.from_iterable(passes), self.batch_seconds), self.steps * self.batches
            )
        )

    def updates_for(self, encoder: Tunable, earlier: LowRankUpdates | None) -> LearnedUpdates:
        """Make the updates to train. They start from a fine-tuned model's `earlier` ones."""
        layers = encoder.depth if self.layers == "all" else int(self.layers)
        asked = config = LowRankConfig(layers := min(layers, encoder.depth), self.rank)
        if earlier:
            config = LowRankConfig(
                max(layers, earlier.config.layers), max(self.rank, earlier.config.rank)
            )
        if config != asked:
            notice = "%d layers learn at rank %d, to keep all that %s has learned"
            log.info(notice, config.layers, config.rank, self.init)
        updates = LearnedUpdates(config, encoder.shapes(config.layers))
        if earlier:
            updates.start_from(earlier)
        return updates
