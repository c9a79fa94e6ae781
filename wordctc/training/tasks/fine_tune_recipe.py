"""The keys of fine-tuning, and the batches and updates that they stand for."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Annotated

import numpy as np
import torch
from pydantic import Field

from wordctc.encoders.low_rank import LowRankConfig, LowRankUpdates
from wordctc.encoders.tunable import LearnedUpdates, Tunable
from wordctc.settings import Count, OneOrMore, Positive, Share, Slight, require
from wordctc.training.data import Example, seconds_of
from wordctc.training.distortion import Augmentation
from wordctc.training.recipe import Recipe

log = logging.getLogger(__name__)

HIGHEST_RANK = 256


@dataclass(frozen=True, kw_only=True)
class FineTuneRecipe(Recipe):
    """`docs/fine-tuning.md` explains the keys. The installed recipe has their usual values."""

    train: OneOrMore
    dev: OneOrMore = ()
    hold_out: Share = 0.1
    init: str = "default"
    layers: int | str = 6  # or "all"
    rank: Annotated[Count, Field(le=HIGHEST_RANK)] = 16
    passes: Count = 3
    steps: Count = 100_000  # at most
    batch_seconds: Positive = 12.0
    head_learning_rate: float = 1e-4
    speed: Slight = 0.0
    spec_augment: Slight = 0.0
    guard: Share = 0.0
    significance: Annotated[Positive, Field(le=1)] = 0.05  # the highest p-value that counts
    int8: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        is_count = isinstance(self.layers, int) and self.layers > 0
        require(is_count or self.layers == "all", "layers must be above 0, or all")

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

    def batches_of(self, examples: Sequence[Example]) -> list[list[Example]]:
        """Every batch of the run, in order."""
        batches = batched(self._passes(examples), self.batch_seconds)
        return list(islice(batches, self.steps * self.batches))

    def _passes(self, examples: Sequence[Example]) -> Iterator[Example]:
        """Yield each pass, shuffled. An example is augmented in every other one, always alike."""
        for number in range(self.passes):
            for place in np.random.default_rng([self.seed, number]).permutation(len(examples)):
                example = examples[place]
                # Its id decides, so that leaving out another line does not change its states.
                choice, turn = divmod(zlib.crc32(example.utterance.id.encode()), 2)
                speed = 1 + self.speed if choice % 2 else 1 - self.speed
                if (self.speed or self.spec_augment) and (turn + number) % 2:
                    augmentation = Augmentation(speed, self.spec_augment, self.seed)
                    example = replace(example, distortion=augmentation)
                yield example

    def updates_for(self, encoder: Tunable, earlier: LowRankUpdates | None) -> LearnedUpdates:
        """Make the updates to train. They start from a fine-tuned model's `earlier` ones."""
        layers = encoder.depth if self.layers == "all" else min(int(self.layers), encoder.depth)
        asked = LowRankConfig(layers, self.rank)
        least = earlier.config if earlier else asked
        config = LowRankConfig(max(layers, least.layers), max(self.rank, least.rank))
        if config != asked:
            notice = "%d layers learn at rank %d, to keep all that %s has learned"
            log.info(notice, config.layers, config.rank, self.init)
        updates = LearnedUpdates(config, encoder.shapes(config.layers))
        if earlier:
            updates.start_from(earlier)
        return updates


def batched(examples: Iterable[Example], seconds: float) -> Iterator[list[Example]]:
    """Group the examples, in their order, into batches of about `seconds` each."""
    batch, total = list[Example](), 0.0
    for example in examples:
        more = seconds_of(example.utterance)
        if batch and total + more / 2 > seconds:
            yield batch
            batch, total = [], 0.0
        batch.append(example)
        total += more
    if batch:
        yield batch
