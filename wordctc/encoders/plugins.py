"""Users' own encoders, which are passed in Python or installed under an entry point.

A model folder holds only such an encoder's name, so it can never choose code to run.
"""

import threading
from collections.abc import Sequence
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Protocol

import numpy as np

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.encoders.labels import Labels
from wordctc.errors import InputError, needing_pytorch
from wordctc.files import fingerprint
from wordctc.nn.forward import Floats, as_floats

if TYPE_CHECKING:
    from torch import Tensor

PREFIX = "plugin:"
GROUP = "wordctc.encoders"


class OwnEncoder(Protocol):
    """What wordctc needs from your encoder. Its weights are never trained."""

    name: str
    dim: int
    frame_seconds: float
    labels: Sequence[str] | None  # of its CTC layer, if it has one

    def encode(self, samples: "Tensor") -> "tuple[Tensor, Tensor | None]":
        """Encode up to 30 s of 16 kHz `samples` as states (T, dim) and any scores (T, labels)."""
        ...


_offered: dict[str, OwnEncoder] = {}


def offer(encoder: OwnEncoder) -> str:
    """Make `encoder` known to this process, and return the `source` that names it."""
    _check_attributes(encoder)
    _offered[encoder.name] = encoder
    return PREFIX + encoder.name


def offered(source: str) -> OwnEncoder | None:
    """The encoder that was last given to `offer` under the name `source`, if any."""
    return _offered.get(source.removeprefix(PREFIX)) if source.startswith(PREFIX) else None


class Plugin:
    """Adapts a user's `own` encoder to the `Encoder` protocol, and checks its output."""

    def __init__(self, own: OwnEncoder) -> None:
        self.own, self._lock = own, threading.Lock()  # It may not be safe for threads.
        self.dim, self.frame_seconds = self.own.dim, self.own.frame_seconds
        self._labels = Labels(self.own.labels) if self.own.labels else None
        self.subwords = self._labels.subwords if self._labels else None
        # People retrain a network and keep its name, so its output for a fixed noise is the key.
        probe = np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype(np.float32)
        answers = [part.tobytes() for part in self.encode(probe) if part is not None]
        self.name = f"plugin-{fingerprint(own.name, self.frame_seconds, *answers)}"

    def encode(self, samples: Samples) -> tuple[Floats, Floats | None]:
        """Encode `samples` as hidden states (T, dim) and any log-probabilities (T, subwords)."""
        with needing_pytorch("an encoder of your own"):
            import torch

        with self._lock, torch.no_grad():
            who, output = f"the encoder {self.own.name}", self.own.encode(torch.from_numpy(samples))
        if not (isinstance(output, tuple) and len(output) == 2):
            raise InputError(f"{who}: expected a pair from encode: hidden states, scores or None")
        hidden, scores = output
        if hidden.ndim != 2 or hidden.shape[1] != self.dim:
            shape = tuple(hidden.shape)
            raise InputError(f"{who}: expected hidden states of shape (T, {self.dim}); got {shape}")
        if self._labels is None:
            return as_floats(hidden), None
        if scores is None or len(scores) != len(hidden):
            raise InputError(f"{who}: expected scores for its labels at all {len(hidden)} frames")
        return as_floats(hidden), self._labels.convert(as_floats(scores))


def from_entry_point(source: str, device: str) -> OwnEncoder:
    """A new encoder on `device`, from the entry point that `source` names."""
    name, installed = source.removeprefix(PREFIX), entry_points(group=GROUP)
    if name not in installed.names:
        raise InputError(
            f"the encoder {name} is someone's own: expected it as encoder= in Python, or as an "
            f"entry point in {GROUP}, which has {', '.join(sorted(installed.names)) or 'none'}"
        )
    encoder: OwnEncoder = installed[name].load()(device=device)
    _check_attributes(encoder)
    if encoder.name != name:
        raise InputError(f"expected the entry point {name} to give that name; got {encoder.name}")
    return encoder


def _check_attributes(encoder: object) -> None:
    for name in (*OwnEncoder.__annotations__, "encode"):
        if not hasattr(encoder, name):
            raise InputError(f"expected an encoder with `{name}`; got a {type(encoder).__name__}")
