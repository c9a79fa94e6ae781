"""The network of a subword layer, for training. `model.subword_layer` runs what it saves."""

import torch
from torch import Tensor, nn

from wordctc.nn.acoustic import FrameEmbedder, HeadOutput
from wordctc.nn.stored_acoustic import NetworkConfig


class SubwordNetwork(nn.Module):
    """Scores each frame's pieces, of which the first is the blank."""

    def __init__(self, input_dim: int, pieces: int, config: NetworkConfig) -> None:
        super().__init__()
        self.frames = FrameEmbedder(input_dim, config.width, config)
        self.output = nn.Linear(config.width, pieces - 1)

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[HeadOutput, Tensor]:
        """(N, T, input_dim) → its states, and log-probabilities (N, T / stride, pieces)."""
        states = self.frames(frames, lengths)
        logits = torch.cat([-states.start_logits[..., None], self.output(states.parts)], dim=2)
        return states, logits.float().log_softmax(dim=2)
