"""Parakeet's published weights, read one at a time, with what does not depend on audio folded."""

import json
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.runtime.hub import weight_files

CHUNK_FEATURES = 3000  # of a 30 s chunk, before subsampling
CTC_LAYER = "ctc_head"


class ConformerWeights:
    """The tensors of a Hugging Face Parakeet folder in float32, with any `updates` merged in."""

    def __init__(self, source: Path, updates: LowRankUpdates | None = None) -> None:
        self.updates = updates
        self.files = {
            name: path
            for path in weight_files(source)
            for name in safe_open(path, "pt").keys()  # noqa: SIM118
        }
        self.config = json.loads((source / "config.json").read_bytes())["encoder_config"]
        self.dim: int = self.config["hidden_size"]
        self.heads: int = self.config["num_attention_heads"]
        self.blocks = [f"encoder.layers.{n}" for n in range(self.config["num_hidden_layers"])]
        # The furthest apart that two frames can be.
        self.reach: int = CHUNK_FEATURES // self.config["subsampling_factor"] + 1

    def layer(self, name: str) -> tuple[Tensor, Tensor]:
        """Its weight, and its bias, which is zero in a model that has none."""
        weight, bias = self.tensor(f"{name}.weight"), f"{name}.bias"
        weight = self.updates.merged(name, weight) if self.updates else weight
        return weight, self.tensor(bias) if bias in self.files else torch.zeros(len(weight))

    def position_keys(self, name: str) -> Tensor:
        """(heads, distances, size), from the sinusoids of every distance within reach."""
        rates = 10_000 ** -(torch.arange(0, self.dim, 2) / self.dim)
        angles = torch.arange(-self.reach, self.reach + 1)[:, None] * rates
        sinusoids = torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)
        keys = sinusoids @ self.tensor(f"{name}.relative_k_proj.weight").T
        return keys.view(len(keys), self.heads, -1).transpose(0, 1)

    def depthwise(self, name: str) -> tuple[Tensor, Tensor]:
        """A convolution's kernel (dim, 1, width) and bias, with the batch norm that follows."""
        kernel, bias = self.layer(f"{name}.depthwise_conv")
        gain, shift = self.layer(f"{name}.norm")
        gain = gain / (self.tensor(f"{name}.norm.running_var") + 1e-5).sqrt()
        bias = (bias - self.tensor(f"{name}.norm.running_mean")) * gain + shift
        return kernel * gain[:, None, None], bias

    def tensor(self, name: str) -> Tensor:
        # Opened each time, so that the pages of the 2.4 GB file do not pile up in memory.
        with safe_open(self.files[name], "pt") as file:
            weights: Tensor = file.get_tensor(name)
            return weights.to(torch.float32, copy=True)
