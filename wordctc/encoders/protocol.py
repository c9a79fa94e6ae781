"""What wordctc asks of an encoder, and what it gets back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from wordctc.audio import Samples
from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Doubles, Floats, Ints

Outputs = tuple[Floats, Floats, Floats]  # hidden states, subword log-probabilities and low states
Mask = Callable[[Floats], Floats]  # hides parts of a network's input features, (1, time, bands)


class Encoder(Protocol):
    """A frozen network from 16 kHz samples to frames."""

    name: str  # The key in the cache, which must differ whenever the frames would.
    dim: int
    frame_seconds: float
    subwords: Subwords | None  # the units of its own CTC layer, if it has one

    def encode(self, samples: Samples) -> tuple[Floats, Floats | None]:
        """Encode up to 30 s of `samples` as states (T, dim) and log-probabilities (T, subwords)."""
        ...


@dataclass(frozen=True)
class Frames:
    """An encoder's output. Silence is left out, so the frames need not be evenly spaced."""

    hidden: Floats  # (T, dim)
    log_probs: Floats  # (T, subwords), with no columns if the encoder has no CTC layer
    times: Doubles  # (T,) seconds at which each frame starts
    # (T, dim) states of the low layers, for a phone layer; empty unless the encoder is a Parakeet
    low: Floats = field(default_factory=lambda: np.zeros(0, np.float32))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: slice | Ints | NDArray[np.bool_]) -> "Frames":
        low = self.low[index] if len(self.low) else self.low
        return Frames(self.hidden[index], self.log_probs[index], self.times[index], low)

    @staticmethod
    def join(parts: Sequence["Frames"]) -> "Frames":
        """Concatenate the `parts`, in the order given."""
        if not parts:
            nothing = np.zeros((0, 0), np.float32)
            return Frames(nothing, nothing, np.zeros(0))
        return Frames(
            np.concatenate([part.hidden for part in parts]),
            np.concatenate([part.log_probs for part in parts]),
            np.concatenate([part.times for part in parts]),
            np.concatenate([part.low for part in parts if len(part.low)] or [parts[0].low]),
        )
