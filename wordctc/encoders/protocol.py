"""What wordctc asks of an encoder, and what it gets back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import torch
from torch import Tensor

from wordctc.audio import Samples
from wordctc.encoders.subwords import Subwords

Outputs = tuple[Tensor, Tensor, Tensor]  # hidden states, subword log-probabilities and low states


class Encoder(Protocol):
    """A frozen network from 16 kHz samples to frames."""

    name: str  # differs whenever the frames would: it keys the cache
    dim: int
    frame_seconds: float
    subwords: Subwords | None  # the units of its own CTC layer, if it has one

    def encode(self, samples: Samples) -> tuple[Tensor, Tensor | None]:
        """Hidden states (T, dim) and subword log-probabilities (T, subwords), for up to 30 s."""
        ...


@dataclass(frozen=True)
class Frames:
    """An encoder's output. Silence is left out, so the frames need not be evenly spaced."""

    hidden: Tensor  # (T, dim)
    log_probs: Tensor  # (T, subwords), with no columns if the encoder has no CTC layer
    times: Tensor  # (T,) seconds at which each frame starts, in float64
    # (T, dim) states of the low layers, for a phone layer; empty unless the encoder is `Deep`
    low: Tensor = field(default_factory=lambda: torch.zeros(0))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: slice | Tensor) -> "Frames":
        low = self.low[index] if len(self.low) else self.low
        return Frames(self.hidden[index], self.log_probs[index], self.times[index], low)

    @staticmethod
    def join(parts: Sequence["Frames"]) -> "Frames":
        """One after another, in the order given."""
        if not parts:
            return Frames(torch.zeros(0, 0), torch.zeros(0, 0), torch.zeros(0, dtype=torch.float64))
        return Frames(
            torch.cat([part.hidden for part in parts]),
            torch.cat([part.log_probs for part in parts]),
            torch.cat([part.times for part in parts]),
            torch.cat([part.low for part in parts]),
        )


@runtime_checkable
class Stacked(Protocol):
    """An encoder on top of another, whose cached frames it can start from."""

    base: Encoder

    def on(self, frames: Frames) -> Frames: ...


@runtime_checkable
class Deep(Protocol):
    """An encoder that also gives the states of its low layers."""

    def encode_with_low(self, samples: Samples) -> Outputs: ...

    def low_states(self, samples: Samples) -> Tensor: ...


@runtime_checkable
class Parallel(Protocol):
    """An encoder that gains by taking several chunks at once: as a batch, or else in threads."""

    batch_size: int
    workers: int  # threads, where `batch_size` is 1

    def encode_batch(self, batch: Sequence[Samples]) -> Sequence[Outputs]: ...
