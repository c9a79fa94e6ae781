"""The network that turns an utterance's frames into one logit for each keyword."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from wordctc.encoders.config import EncoderConfig
from wordctc.model.stored import Stored
from wordctc.nn.acoustic import stacked
from wordctc.settings import Count, Share, require

CONVOLUTIONS = ((64, 9), (256, 10))  # filters and width, each pooled by 3 (Kamper et al. 2019)
LAST_WIDTH = 11
SHORTEST_FRAMES = 134  # the shortest input for which the last convolution has an output
MARGIN_FRAMES = 32  # padding, so that a filter can be centred on the first and last words


@dataclass(frozen=True)
class ShapeConfig:
    """The `network` section of a recipe. The defaults are the published CNN's."""

    kind: Literal["cnn", "pooled"] = "cnn"
    width: Count = 1024  # the size of the features that are pooled over time
    dense: Count = 3000
    stride: Count = 1  # frames stacked into one, for `pooled`
    dropout: Share = 0.0

    def __post_init__(self) -> None:
        require(self.kind == "pooled" or self.stride == 1, "stride has no effect on the cnn")


@dataclass(frozen=True)
class KeywordConfig:
    """All that is needed to build a `KeywordNetwork`."""

    encoder: EncoderConfig
    input_dim: int
    network: ShapeConfig
    keywords: tuple[str, ...]


class KeywordNetwork(nn.Module):
    """Computes features over time, takes each one's maximum, and applies two dense layers."""

    def __init__(self, config: KeywordConfig) -> None:
        super().__init__()
        self.config, shape = config, config.network
        self.detectors = (_Cnn if shape.kind == "cnn" else _Framewise)(config.input_dim, shape)
        self.dense = nn.Sequential(
            nn.LayerNorm(shape.width),
            nn.Dropout(shape.dropout),
            nn.Linear(shape.width, shape.dense),
        )
        self.output = nn.Linear(shape.dense, len(config.keywords))

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Map zero-padded (N, T, input_dim) to embeddings (N, dense) and logits (N, keywords)."""
        detected, lengths = self.detectors(frames, lengths)  # (N, T', width)
        past = torch.arange(detected.shape[1]) >= lengths[:, None]
        strongest = detected.masked_fill(past[..., None].to(frames.device), -torch.inf).amax(dim=1)
        embeddings = self.dense(strongest).relu()
        return embeddings, self.output(embeddings)


class _Cnn(nn.Module):
    def __init__(self, input_dim: int, shape: ShapeConfig) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for filters, width in CONVOLUTIONS:
            self.layers.extend([nn.Conv1d(input_dim, filters, width), nn.MaxPool1d(3), nn.ReLU()])
            input_dim = filters
        self.layers.append(nn.Conv1d(input_dim, shape.width, LAST_WIDTH))

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        lengths = (lengths + 2 * MARGIN_FRAMES).clamp(min=SHORTEST_FRAMES)
        after = int(lengths.max()) - frames.shape[1] - MARGIN_FRAMES
        detected = self.layers(nn.functional.pad(frames.mT, (MARGIN_FRAMES, after))).mT
        for _, width in CONVOLUTIONS:
            lengths = (lengths - width + 1) // 3
        return detected, lengths - LAST_WIDTH + 1


class _Framewise(nn.Module):
    """One linear layer a frame, which is enough when the frames come from a pretrained encoder."""

    def __init__(self, input_dim: int, shape: ShapeConfig) -> None:
        super().__init__()
        self.stride = shape.stride
        self.linear = nn.Linear(shape.stride * input_dim, shape.width)

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        normed = nn.functional.layer_norm(frames, frames.shape[2:])
        frames, lengths = stacked(normed, lengths, self.stride)
        return self.linear(frames), lengths


KEYWORDS = Stored("keywords", 1, KeywordConfig, KeywordNetwork)
