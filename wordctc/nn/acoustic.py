"""The acoustic networks, which give each frame's share of its word's vector, and word starts."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from wordctc.nn.forward import as_floats
from wordctc.nn.stored_acoustic import ChunkOutput, NetworkConfig
from wordctc.runtime.devices import has_bfloat16

BLOCK_FRAMES = 256  # keeps the memory of `word_sums` in proportion to the length
BAND_MASKS = 2
FRAMES_PER_MASK = 50  # one mask in time for each half second of filterbanks


class HeadOutput(NamedTuple):
    """The acoustic network's output for a batch. The sum of a span of `parts` embeds that span."""

    parts: Tensor  # (N, T, dim), zero past each length
    start_logits: Tensor  # (N, T): a word starts here, or else the frame is blank
    lengths: Tensor  # (N,)

    def apart(self) -> list[ChunkOutput]:
        """Split the batch into utterances, without their padding."""
        parts, starts, lengths = as_floats(self.parts), as_floats(self.start_logits), self.lengths
        return [ChunkOutput(parts[i, :n], starts[i, :n]) for i, n in enumerate(lengths.tolist())]

    def word_vectors(self) -> Tensor:
        """(N, T, dim): `word_sums` at unit length."""
        return nn.functional.normalize(self.word_sums(), dim=2)

    def word_sums(self) -> Tensor:
        """(N, T, dim): for each frame, the sum of the parts until the next word starts."""
        blanks = nn.functional.logsigmoid(-self.start_logits)
        blocks: list[Tensor] = []
        for first in reversed(range(0, max(1, blanks.shape[1]), BLOCK_FRAMES)):
            parts = self.parts[:, first : first + BLOCK_FRAMES]
            if blocks:  # the next block's first sum already includes all later frames
                parts = torch.cat([parts, blocks[-1][:, :1]], dim=1)
            goes_on = blanks[:, first : first + parts.shape[1]].cumsum(dim=1)
            # reach[n, t, s]: the probability that no word starts in the frames t + 1 to s.
            reach = (goes_on[:, None, :] - goes_on[:, :BLOCK_FRAMES, None]).clamp(-30, 0).exp()
            blocks.append((reach.triu() @ parts).float())
        return torch.cat(blocks[::-1], dim=1)


class FrameEmbedder(nn.Module):
    """Turns the frames of any encoder into a `HeadOutput`."""

    def __init__(self, input_dim: int, dim: int, config: NetworkConfig) -> None:
        super().__init__()
        self.stride, self.spec_augment = config.stride, config.spec_augment
        context = Convolutions if config.kind == "conv" else BiLSTM
        self.context = context(input_dim * config.stride, config)
        self.part = nn.Linear(self.context.output_dim, dim)
        self.start = nn.Linear(self.context.output_dim, 1)

    def forward(self, frames: Tensor, lengths: Tensor) -> HeadOutput:
        """`frames` is (N, T, input_dim), `lengths` (N,)."""
        if self.training and self.spec_augment:
            frames = spec_augment(frames, self.spec_augment)
        frames = frames.masked_fill(_padding(frames, lengths), 0)
        frames, lengths = stacked(frames, lengths, self.stride)
        states = self.context(frames, lengths)
        parts = self.part(states).masked_fill(_padding(states, lengths), 0)
        # In float32 whatever the precision so far, since long sums are taken over both.
        return HeadOutput(parts.float(), self.start(states)[..., 0].float(), lengths)


class SubwordNetwork(nn.Module):
    """Scores each frame's pieces, the blank first. `encoders.subword_layer` runs what it saves."""

    def __init__(self, input_dim: int, pieces: int, config: NetworkConfig) -> None:
        super().__init__()
        self.frames = FrameEmbedder(input_dim, config.width, config)
        self.output = nn.Linear(config.width, pieces - 1)

    def forward(self, frames: Tensor, lengths: Tensor) -> tuple[HeadOutput, Tensor]:
        """(N, T, input_dim) → its states, and log-probabilities (N, T / stride, pieces)."""
        states = self.frames(frames, lengths)
        logits = torch.cat([-states.start_logits[..., None], self.output(states.parts)], dim=2)
        return states, logits.float().log_softmax(dim=2)


class Convolutions(nn.Module):
    """Gated convolutions. Their few frames of context suffice on top of a pretrained encoder."""

    def __init__(self, input_dim: int, config: NetworkConfig) -> None:
        super().__init__()
        self.output_dim = width = config.width
        self.input = nn.Linear(input_dim, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(config.layers))
        self.layers = nn.ModuleList(nn.Linear(3 * width, 2 * width) for _ in range(config.layers))
        self.output_norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """(N, T, input_dim) → (N, T, output_dim)."""
        x, padding = self.input(frames).to(frames.dtype), _padding(frames, lengths)
        for norm, layer in zip(self.norms, self.layers, strict=True):
            y = nn.functional.pad(norm(x).masked_fill(padding, 0), (0, 0, 1, 1))
            # A gated convolution of width 3, as a matrix product: faster on inputs of any length.
            y = nn.functional.glu(layer(torch.cat([y[:, :-2], y[:, 1:-1], y[:, 2:]], dim=2)))
            x = x + self.dropout(y)
        return self.output_norm(x)


class BiLSTM(nn.Module):
    """A stacked BiLSTM with `width` units in each direction. Padding never reaches a real frame."""

    def __init__(self, input_dim: int, config: NetworkConfig) -> None:
        super().__init__()
        width = config.width
        self.output_dim = 2 * width
        self.input = nn.Sequential(nn.Linear(input_dim, width), nn.GELU(), nn.LayerNorm(width))
        sizes = [width] + [2 * width] * (config.layers - 1)
        self.onward, self.backward = (
            nn.ModuleList(nn.LSTM(size, width, batch_first=True) for size in sizes)
            for _ in range(2)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(2 * width) for _ in sizes)
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """(N, T, input_dim) → (N, T, output_dim)."""
        # Each row is reversed in place, since packed sequences miss the CPU's fused kernel.
        steps, ends = torch.arange(frames.shape[1]), lengths.cpu()[:, None]
        mirror = torch.where(steps < ends, ends - 1 - steps, steps)[..., None].to(frames.device)
        x = self.input(frames)
        for onward, backward, norm in zip(self.onward, self.backward, self.norms, strict=True):
            behind = states_of(backward, x.take_along_dim(mirror, 1)).take_along_dim(mirror, 1)
            y = self.dropout(norm(torch.cat([states_of(onward, x), behind], dim=2)))
            x = x + y if x.shape == y.shape else y
        return x


def states_of(lstm: nn.Module, inputs: Tensor) -> Tensor:
    """An LSTM's outputs, in float32 wherever autocast would not give bfloat16.

    cuDNN would run it in float16, whatever type was asked for, and a CPU without bfloat16 fail.
    """
    kind = inputs.device.type
    if not torch.is_autocast_enabled(kind) or (kind == "cpu" and has_bfloat16(kind)):
        return lstm(inputs)[0]
    with torch.autocast(kind, enabled=False):
        return lstm(inputs.float())[0]


def spec_augment(frames: Tensor, share: float) -> Tensor:
    """SpecAugment: zero about `share` of the bands of (N, T, bands), and as much of the time."""
    # Only training comes here, and search must work where torchaudio does not.
    from torchaudio.functional import mask_along_axis_iid

    for axis, masks in ((1, -(-frames.shape[1] // FRAMES_PER_MASK)), (2, BAND_MASKS)):
        limit = round(2 * share * frames.shape[axis] / masks) + 1  # every mask is narrower
        for _ in range(masks):
            frames = mask_along_axis_iid(frames, limit, 0.0, axis)
    return frames


def stacked(frames: Tensor, lengths: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """Join each `stride` frames of (N, T, dim) into one, and give the new lengths."""
    frames = nn.functional.pad(frames, (0, 0, 0, -frames.shape[1] % stride))
    return frames.unflatten(1, (-1, stride)).flatten(2), (lengths + stride - 1) // stride


def _padding(frames: Tensor, lengths: Tensor) -> Tensor:
    """(N, T, 1), true past each length."""
    steps = torch.arange(frames.shape[1], device=frames.device)
    return (steps >= lengths.to(frames.device)[:, None])[..., None]
