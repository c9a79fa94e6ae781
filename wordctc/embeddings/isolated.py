"""An embedder of isolated words, which sees only a word's own frames.

Each of its two networks has a `prepare` step with no trained weights, which training runs once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from wordctc.embeddings.dtw import dtw_distances
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.features import FEATURES
from wordctc.model.stored import Stored
from wordctc.nn.acoustic import FrameEmbedder, HeadOutput
from wordctc.nn.rows import CharRNN
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.settings import Count

BATCH_SEGMENTS = 64  # batched by length, so that there is little padding
PADDED_TO = 16  # a multiple of frames, since the CPU compiles a kernel for each new shape
WAVES = 4  # cosine coefficients over time; a plain sum would lose the order of the frames
TEMPO_RANGE = 1.25  # training speeds each segment up or slows it down by up to this factor
TEMPLATE_FRAMES = 100  # a longer reference segment is subsampled to this


@dataclass(frozen=True)
class EmbedderConfig:
    """The `embedder` section of a recipe."""

    dim: Count = 128
    letter_width: Count = 128
    templates: int = 0  # if above 0, DTW distances to this many segments replace `network`
    network: NetworkConfig = field(default_factory=NetworkConfig)


@dataclass(frozen=True)
class IsolatedConfig:
    """All that is needed to build an `IsolatedModel`."""

    encoder: EncoderConfig
    input_dim: int
    embedder: EmbedderConfig
    alphabet: str | None  # None if the model cannot embed text


class IsolatedModel(nn.Module):
    """A network that embeds spoken words, and after multi-view training one for written words."""

    def __init__(self, config: IsolatedConfig) -> None:
        super().__init__()
        self.config, shape = config, config.embedder
        self.spoken = (
            Templates(config.input_dim, shape.dim, shape.templates)
            if shape.templates
            else SegmentNetwork(config.input_dim, shape.dim, shape.network)
        )
        self.written = (
            CharRNN(config.alphabet, shape.dim, shape.letter_width) if config.alphabet else None
        )

    @torch.no_grad()
    def embed(self, segments: Sequence[Tensor]) -> Tensor:
        """Return (segments, dim) unit vectors for segments of shape (T, input_dim)."""
        return self.spoken(self.spoken.prepare(segments))


ISOLATED = Stored("embedder", 1, IsolatedConfig, IsolatedModel)


class SegmentNetwork(nn.Module):
    """A CNN or an RNN, whose outputs are pooled by their first few cosine coefficients in time."""

    def __init__(self, input_dim: int, dim: int, config: NetworkConfig) -> None:
        super().__init__()
        self.frames = FrameEmbedder(input_dim, config.width, config)
        self.output = nn.Linear(WAVES * config.width, dim, bias=False)
        # Without centring, training on hard negatives collapses all the words onto one point.
        self.centre = nn.BatchNorm1d(dim, affine=False)
        self.warps: Tensor | None = None  # (K, input_dim, input_dim) formant shifts for training

    def prepare(self, segments: Sequence[Tensor]) -> list[Tensor]:
        return list(segments)

    def forward(self, segments: Sequence[Tensor]) -> Tensor:
        """(segments, dim), for segments of shape (T, input_dim)."""
        frames = torch.cat(list(segments))
        lengths = stretched = torch.tensor([len(segment) for segment in segments])
        if self.training:
            tempos = TEMPO_RANGE ** (2 * torch.rand(len(segments)) - 1)
            stretched = (lengths / tempos).round().long().clamp(min=1)
        starts, order, pooled = lengths.cumsum(0) - lengths, stretched.argsort(stable=True), []
        for batch in order.split(BATCH_SEGMENTS):
            steps = torch.arange(-(-int(stretched[batch].max()) // PADDED_TO) * PADDED_TO)
            # Frames are repeated or dropped at even steps. The network ignores those past the end.
            places = starts[batch, None] + steps * lengths[batch, None] // stretched[batch, None]
            padded = frames[places.clamp(max=len(frames) - 1)].to(self.frames.part.weight)
            if self.training and self.warps is not None:
                warps = self.warps[torch.randint(len(self.warps), batch.shape)]
                padded = padded @ warps.mT.to(padded)
            pooled.append(_cosine_coefficients(self.frames(padded, stretched[batch])).flatten(1))
        vectors = self.centre(self.output(torch.cat(pooled)[order.argsort()]).float())
        return nn.functional.normalize(vectors, dim=1)


class Templates(nn.Module):
    """DTW distances to reference segments (Levin et al. 2013), reduced if `dim` is not `count`."""

    references: Tensor  # (count, TEMPLATE_FRAMES, input_dim)
    lengths: Tensor  # (count,)

    def __init__(self, input_dim: int, dim: int, count: int) -> None:
        super().__init__()
        self.register_buffer("references", torch.zeros(count, TEMPLATE_FRAMES, input_dim))
        self.register_buffer("lengths", torch.zeros(count, dtype=torch.long))
        self.standardise = nn.BatchNorm1d(count)
        self.reduce = nn.Identity() if dim == count else nn.Linear(count, dim, bias=False)

    def refer_to(self, segments: Sequence[Tensor]) -> None:
        """Take `count` segments as the references."""
        for i, segment in enumerate(segments):
            length = self.lengths[i] = min(len(segment), TEMPLATE_FRAMES)
            self.references[i, :length] = segment[torch.arange(length) * len(segment) // length]

    def prepare(self, segments: Sequence[Tensor]) -> list[Tensor]:
        """Return each segment's (count,) distances minus their mean, since some are all large."""
        references = [r[:n] for r, n in zip(self.references, self.lengths.tolist(), strict=True)]
        distances = torch.from_numpy(dtw_distances(segments, references))
        return list(distances - distances.mean(dim=1, keepdim=True))

    def forward(self, distances: Sequence[Tensor]) -> Tensor:
        """Return (segments, dim) unit vectors, from the distances that `prepare` gave."""
        standard = self.standardise(torch.stack(list(distances)).to(self.references))
        return nn.functional.normalize(self.reduce(standard), dim=1)


def _cosine_coefficients(output: HeadOutput) -> Tensor:
    """Return (N, WAVES, dim): the first coefficients of each segment's cosine transform in time."""
    lengths = output.lengths[:, None, None]
    places = (torch.arange(output.parts.shape[1]) + 0.5) / lengths  # (N, 1, T), from 0 to 1
    waves = torch.cos(torch.pi * torch.arange(WAVES)[:, None] * places) / lengths
    return waves.to(output.parts) @ output.parts


def mfcc_warps(amounts: Tensor) -> Tensor:
    """Turn (N,) amounts of about ±0.05 into (N, 39, 39) matrices that shift MFCCs' formants.

    A bilinear warp of frequency mixes each cepstral coefficient with its neighbours. The matrices
    assume that normalising scales a coefficient by about its index, and they leave out the energy.
    """
    orders = torch.arange(FEATURES["mfcc"] // 3, dtype=amounts.dtype)
    step = torch.diag(orders[:-1], 1) - torch.diag(orders[1:], -1)
    step[:, 0] = 0
    return torch.matrix_exp(amounts[:, None, None] * torch.block_diag(step, step, step))
