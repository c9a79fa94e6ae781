"""The acoustic network's settings, and its stored weights run in NumPy on one chunk."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from wordctc.nn.forward import Floats, Weights, bilstm, convolutions, linear, normalize, sigmoid
from wordctc.settings import Count, Share, Slight


@dataclass(frozen=True)
class NetworkConfig:
    """The network between an encoder's frames and the words' vectors."""

    kind: Literal["conv", "bilstm"] = "conv"
    width: Count = 256
    layers: Count = 2
    stride: Count = 1  # input frames to one output frame
    dropout: Share = 0.0
    spec_augment: Slight = 0.0  # the share of the bands, and of the time, hidden in training


class ChunkOutput(NamedTuple):
    """The acoustic network's output for a chunk. The sum of a span of `parts` embeds that span."""

    parts: Floats  # (T, dim)
    start_logits: Floats  # (T,): a word starts here, or else the frame is blank

    def word_vectors(self) -> Floats:
        """(T, dim): `word_sums` at unit length."""
        return normalize(self.word_sums())

    def word_sums(self) -> Floats:
        """(T, dim): for each frame, the sum of the parts until the next word starts."""
        sums, goes_on = self.parts.copy(), sigmoid(-self.start_logits)
        for t in reversed(range(1, len(sums))):
            sums[t - 1] += goes_on[t] * sums[t]
        return sums


def embed_chunk(frames: Floats, weights: Weights, config: NetworkConfig) -> ChunkOutput:
    """`acoustic.FrameEmbedder` on (T, input_dim)."""
    padded = np.pad(frames, ((0, -len(frames) % config.stride), (0, 0)))
    context = convolutions if config.kind == "conv" else bilstm
    states = context(padded.reshape(-1, config.stride * frames.shape[1]), weights, "context")
    return ChunkOutput(linear(states, weights, "part"), linear(states, weights, "start")[:, 0])
