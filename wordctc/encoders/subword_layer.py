"""A small CTC layer over subwords, for an encoder that has none of its own."""

from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load

from wordctc.audio import Samples
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import Subwords
from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.nn.forward import Floats, linear, log_softmax, under
from wordctc.nn.stored_acoustic import NetworkConfig, embed_chunk


@dataclass(frozen=True)
class LayerConfig:
    """The shape of a subword layer."""

    input_dim: int
    network: NetworkConfig
    pieces: tuple[str, ...]  # blank first


class StoredLayer:
    """Scores each frame's subwords. Aligning, splicing and rescoring all rest on it."""

    def __init__(self, config: LayerConfig, content: bytes) -> None:
        """`content` is the safetensors file of a `SubwordNetwork`."""
        self.config, self.content, self._weights = config, content, load(content)
        if self(np.zeros((1, config.input_dim), np.float32))[1].shape[1] != len(config.pieces):
            raise InputError(f"expected weights for {len(config.pieces)} pieces")

    def __call__(self, hidden: Floats) -> tuple[Floats, Floats]:
        """(T, input_dim) → its states, and log-probabilities (T / stride, pieces)."""
        states, starts = embed_chunk(hidden, under("frames", self._weights), self.config.network)
        logits = np.column_stack([-starts, linear(states, self._weights, "output")])
        return states, log_softmax(logits)


class Layered:
    """An `Encoder` whose frames are those of a subword layer on top of `base`."""

    def __init__(self, base: Encoder, layer: StoredLayer) -> None:
        self.base, self.layer, network = base, layer, layer.config.network
        self.dim, self.frame_seconds = network.width, base.frame_seconds * network.stride
        self.subwords: Subwords | None = Subwords(layer.config.pieces, blank=0)
        self.name = f"layered-{fingerprint(base.name, layer.config, layer.content)}"

    def encode(self, samples: Samples) -> tuple[Floats, Floats]:
        """The layer's states (T, dim) and subword log-probabilities (T, subwords)."""
        return self.layer(self.base.encode(samples)[0])

    def on(self, frames: Frames) -> Frames:
        """Like `encode`, but from frames that `base` has already encoded."""
        times = frames.times[:: self.layer.config.network.stride]
        return Frames(*self.layer(frames.hidden), times) if len(frames) else frames
