"""Parakeet's published weights, read one at a time, and the constants that follow from them."""

import json
from pathlib import Path

import numpy as np

from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.nn.forward import Floats
from wordctc.runtime.hub import Tensors

CHUNK_FEATURES = 3000  # of a 30 s chunk, before subsampling
CTC_LAYER = "ctc_head"


class ConformerWeights:
    """The float32 tensors of the Parakeet in `source`, with any `updates` merged in."""

    def __init__(self, source: Path, updates: LowRankUpdates | None = None) -> None:
        self.tensors, self.updates = Tensors(source), updates
        self.config = json.loads((source / "config.json").read_bytes())["encoder_config"]
        self.dim: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.blocks = [f"encoder.layers.{n}" for n in range(self.config["num_hidden_layers"])]
        # The greatest distance between two frames of a chunk.
        self.reach: int = CHUNK_FEATURES // self.config["subsampling_factor"] + 1

    def layer(self, name: str) -> tuple[Floats, Floats]:
        """The weight and bias of the layer `name`. The bias is zero if the layer has none."""
        weight, bias = self.tensors[f"{name}.weight"], self.tensors.get(f"{name}.bias")
        weight = self.updates.merged(name, weight) if self.updates else weight
        return weight, np.zeros(len(weight), np.float32) if bias is None else bias

    def position_keys(self, name: str) -> Floats:
        """The keys (heads, distances, size) of attention layer `name`, from −reach to reach."""
        rates = 10_000 ** -(np.arange(0, self.dim, 2, dtype=np.float32) / self.dim)
        angles = np.arange(-self.reach, self.reach + 1, dtype=np.float32)[:, None] * rates
        sinusoids = np.stack([np.sin(angles), np.cos(angles)], axis=2).reshape(-1, self.dim)
        keys = sinusoids @ self.tensors[f"{name}.relative_k_proj.weight"].T
        return keys.reshape(len(keys), self.heads, -1).swapaxes(0, 1)

    def depthwise(self, name: str) -> tuple[Floats, Floats]:
        """The kernel (dim, 1, width) and bias of convolution `name`, with its batch norm."""
        kernel, bias = self.layer(f"{name}.depthwise_conv")
        gain, shift = self.layer(f"{name}.norm")
        gain = gain / np.sqrt(self.tensors[f"{name}.norm.running_var"] + 1e-5)
        bias = (bias - self.tensors[f"{name}.norm.running_mean"]) * gain + shift
        return kernel * gain[:, None, None], bias
