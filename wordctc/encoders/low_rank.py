"""Low-rank updates (Hu et al. 2021) to the top layers of a published encoder."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from safetensors.numpy import load

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.nn.forward import Floats, Weights, under
from wordctc.settings import Count

Shapes = Mapping[str, tuple[int, int]]  # (outputs, inputs) of linear layers, by published name


@dataclass(frozen=True)
class LowRankConfig:
    """How many of the top layers have updates, and of what rank."""

    layers: Count
    rank: Count


class LowRankUpdates:
    """For each of some linear layers, two thin matrices whose product is added to its weight."""

    def __init__(self, config: LowRankConfig, content: bytes) -> None:
        """`content` is the safetensors file that `LearnedUpdates` makes."""
        self.config, self.content, self.key = config, content, fingerprint(content)
        weights = {k.replace("/", "."): v.astype(np.float32) for k, v in load(content).items()}
        # For each layer, (rank, inputs) and (outputs, rank).
        self.factors = {k: (weights[f"down.{k}"], up) for k, up in under("up", weights).items()}
        if any(not len(down) == up.shape[-1] == config.rank for down, up in self.factors.values()):
            raise InputError(f"expected updates of rank {config.rank}")

    def merged(self, name: str, weight: Floats) -> Floats:
        """A layer's published weight with its update, if it has one."""
        if name not in self.factors:
            return weight
        down, up = self.factors[name]
        return weight + (up @ down).reshape(weight.shape)

    def merge_into(self, network: Any, published: Weights) -> None:
        """Change the weights of a PyTorch module, whose `published` weights are in float32.

        The sum is taken in float32 and rounded once. Added to a weight that the module already
        holds in bfloat16, an update below half of that type's step would be rounded away.
        """
        for name in self.factors:
            weight = network.get_parameter(f"{name}.weight")
            weight.data = weight.new_tensor(self.merged(name, published[f"{name}.weight"]))

    def check_fit(self, shapes: Shapes, source: str) -> None:
        """Refuse updates that were made for another network than the one with these layers."""
        if {k: (len(up), down.shape[-1]) for k, (down, up) in self.factors.items()} != shapes:
            raise InputError(f"the model's encoder was fine-tuned from another than {source}")
