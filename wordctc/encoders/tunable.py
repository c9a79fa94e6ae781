"""What fine-tuning asks of an encoder: the states below its top layers, and those layers."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import torch
from safetensors.torch import save
from torch import Tensor, nn

from wordctc.audio import Samples
from wordctc.encoders.low_rank import LowRankConfig, LowRankUpdates, Shapes
from wordctc.encoders.protocol import Encoder, Mask
from wordctc.nn.forward import Floats


class LearnedUpdates(nn.Module):
    """`LowRankUpdates` in training. New ones change nothing, since one of each pair is zero."""

    def __init__(self, config: LowRankConfig, shapes: Shapes) -> None:
        super().__init__()
        self.config, self.shapes = config, dict(sorted(shapes.items()))
        self.down, self.up = nn.ParameterDict(), nn.ParameterDict()
        for name, (outputs, inputs) in self.shapes.items():
            self.down[_key(name)] = torch.randn(config.rank, inputs) / inputs**0.5
            self.up[_key(name)] = torch.zeros(outputs, config.rank)

    def factors(self, name: str) -> tuple[Tensor, Tensor]:
        """A layer's (rank, inputs) and (outputs, rank)."""
        return self.down[_key(name)], self.up[_key(name)]

    def stored(self) -> LowRankUpdates:
        """The current updates, in half precision."""
        weights = {name: value.half().cpu() for name, value in self.state_dict().items()}
        return LowRankUpdates(self.config, save(weights))

    @torch.no_grad()
    def start_from(self, earlier: LowRankUpdates) -> None:
        """Copy `earlier` updates, which have no more layers and no higher rank than these."""
        for name, theirs in earlier.factors.items():
            (down, up), rank = self.factors(name), earlier.config.rank
            down[:rank], up[:, :rank] = map(down.new_tensor, theirs)


def _key(name: str) -> str:
    return name.replace(".", "/")  # PyTorch allows no dot in a parameter's name.


class TopLayers(Protocol):
    """An encoder's top layers and its CTC layer, with their published weights, which never change.

    Labels are the CTC layer's own columns, which may be other than the encoder's subwords.
    """

    blank: int

    def __call__(self, chunks: Sequence[Tensor], updates: LearnedUpdates) -> tuple[Tensor, Tensor]:
        """From each chunk's tapped states (T, dim), all the chunks' frames in turn: hidden states
        (frames, dim) and log-probabilities (frames, labels), both in float32."""

    def labels(self, text: str) -> list[int]:
        """The CTC layer's training labels for a text."""

    def subword_scores(self, log_probs: Floats) -> Floats:
        """One chunk's (T, labels) → (T, subwords)."""


@runtime_checkable
class Tunable(Encoder, Protocol):
    """An encoder whose top layers can take low-rank updates, if it has `subwords`."""

    depth: int  # layers in all

    def shapes(self, layers: int) -> Shapes:
        """The linear layers that learn when so many of the top layers do."""

    def tap(self, samples: Samples, layers: int, mask: Mask | None = None) -> tuple[Floats, Floats]:
        """The states (T, dim) that enter so many top layers, and its own (T, labels) after them.

        With a mask, those layers need not run, and the scores have no columns.
        """

    def top(self, layers: int, dtype: torch.dtype) -> TopLayers:
        """So many top layers on the encoder's device, multiplying in `dtype`.

        Those that cannot multiply in int8 use float32 in its place.
        """
