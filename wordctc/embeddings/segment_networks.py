"""The spoken view of isolated words: from a segment's frames alone to a unit vector.

Each embedder has a `prepare` that learns nothing, so that training need run it only once.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordctc.embeddings.dtw import dtw_distances
from wordctc.encoders.features import FEATURES
from wordctc.nn.acoustic import FrameEmbedder, HeadOutput
from wordctc.nn.stored_acoustic import NetworkConfig

BATCH_SEGMENTS = 64  # of similar length, so that little is padding
PADDED_TO = 16  # frames, since the CPU compiles a kernel for each shape that it has not met
WAVES = 4  # over a segment's length: a plain sum would forget the order of its sounds
TEMPO_RANGE = 1.25  # training hears each segment up to so many times faster or slower
TEMPLATE_FRAMES = 100  # a longer reference is thinned to this


class SegmentNetwork(nn.Module):
    """A CNN or an RNN, whose outputs are pooled by their first few cosine coefficients in time."""

    def __init__(self, input_dim: int, dim: int, config: NetworkConfig) -> None:
        super().__init__()
        self.frames = FrameEmbedder(input_dim, config.width, config)
        self.output = nn.Linear(WAVES * config.width, dim, bias=False)
        # Without centring, hard negatives drive every word onto one point.
        self.centre = nn.BatchNorm1d(dim, affine=False)
        self.warps: Tensor | None = None  # (K, input_dim, input_dim): training draws one a segment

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
            self.references[i, :length] = _resampled(segment, length)

    def prepare(self, segments: Sequence[Tensor]) -> list[Tensor]:
        """Each segment's (count,) distances, less their mean: some are far from everything."""
        references = [r[:n] for r, n in zip(self.references, self.lengths.tolist(), strict=True)]
        distances = torch.from_numpy(dtw_distances(segments, references))
        return list(distances - distances.mean(dim=1, keepdim=True))

    def forward(self, distances: Sequence[Tensor]) -> Tensor:
        """(segments, dim)."""
        standard = self.standardise(torch.stack(list(distances)).to(self.references))
        return nn.functional.normalize(self.reduce(standard), dim=1)


def _resampled(segment: Tensor, length: int) -> Tensor:
    """Frames repeated or dropped at even steps."""
    return segment[torch.arange(length) * len(segment) // length]


def _cosine_coefficients(output: HeadOutput) -> Tensor:
    """(N, WAVES, dim): the start of each segment's discrete cosine transform."""
    lengths = output.lengths[:, None, None]
    places = (torch.arange(output.parts.shape[1]) + 0.5) / lengths  # (N, 1, T), from 0 to 1
    waves = torch.cos(torch.pi * torch.arange(WAVES)[:, None] * places) / lengths
    return waves.to(output.parts) @ output.parts


def mfcc_warps(amounts: Tensor) -> Tensor:
    """(N,) amounts of about ±0.05 → (N, 39, 39) matrices that shift the formants of MFCCs.

    A bilinear warp of frequency moves each cepstral coefficient towards its neighbours. Normalised
    coefficients are about their number times the plain ones, and energy is left out.
    """
    orders = torch.arange(FEATURES["mfcc"] // 3, dtype=amounts.dtype)
    step = torch.diag(orders[:-1], 1) - torch.diag(orders[1:], -1)
    step[:, 0] = 0
    return torch.matrix_exp(amounts[:, None, None] * torch.block_diag(step, step, step))
