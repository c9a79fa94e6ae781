"""What fine-tuning asks of an encoder: the states below its top layers, and those layers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor, nn

from wordctc.audio import Samples
from wordctc.encoders.low_rank import LowRankUpdates, Shapes
from wordctc.encoders.protocol import Encoder

Mask = Callable[[Tensor], Tensor]  # hides parts of a network's input features, (1, time, bands)


class TopLayers(Protocol):
    """An encoder's top layers and its CTC layer, with their published weights, which never change.

    Labels are the CTC layer's own columns, which may be other than the encoder's subwords.
    """

    blank: int

    def __call__(self, chunks: Sequence[Tensor], updates: LowRankUpdates) -> tuple[Tensor, Tensor]:
        """From each chunk's tapped states (T, dim), all the chunks' frames in turn: hidden states
        (frames, dim) and log-probabilities (frames, labels), both in float32."""

    def labels(self, text: str) -> list[int]:
        """What the CTC layer should say for a text."""

    def subword_scores(self, log_probs: Tensor) -> Tensor:
        """One chunk's (T, labels) → (T, subwords), on the CPU and with no gradient."""


@runtime_checkable
class Tunable(Encoder, Protocol):
    """An encoder whose top layers can take low-rank updates, if it has `subwords`."""

    depth: int  # layers in all

    def shapes(self, layers: int) -> Shapes:
        """The linear layers that learn when so many of the top layers do."""

    def tap(self, samples: Samples, layers: int, mask: Mask | None = None) -> tuple[Tensor, Tensor]:
        """The states (T, dim) that enter so many top layers, and its own (T, labels) after them.

        With a mask, those layers need not run, and the scores have no columns.
        """

    def top(self, layers: int, dtype: torch.dtype) -> TopLayers:
        """So many top layers on the encoder's device, multiplying in `dtype`.

        Those that cannot multiply in int8 use float32 in its place.
        """


@contextmanager
def tapping(layer: nn.Module) -> Iterator[list[Tensor]]:
    """Collect the states (T, dim) that enter a published network's layer, in batches of one."""
    entering: list[Tensor] = []
    with layer.register_forward_pre_hook(
        lambda _, inputs: entering.append(inputs[0][0].float().cpu())
    ):
        yield entering
