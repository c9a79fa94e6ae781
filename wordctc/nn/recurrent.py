"""A stacked BiLSTM over padded frames."""

import torch
from torch import Tensor, nn

from wordctc.runtime.devices import has_bfloat16


class BiLSTM(nn.Module):
    """`width` units each way in each layer. Padding never reaches a real frame."""

    def __init__(self, input_dim: int, width: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.output_dim = 2 * width
        self.input = nn.Sequential(nn.Linear(input_dim, width), nn.GELU(), nn.LayerNorm(width))
        sizes = [width] + [2 * width] * (layers - 1)
        self.onward, self.backward = (
            nn.ModuleList(nn.LSTM(size, width, batch_first=True) for size in sizes)
            for _ in range(2)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(2 * width) for _ in sizes)
        self.dropout = nn.Dropout(dropout)

    def forward(self, frames: Tensor, lengths: Tensor) -> Tensor:
        """(N, T, input_dim) → (N, T, output_dim)."""
        # Each row is reversed in place, since packed sequences miss the CPU's fused kernel.
        steps, ends = torch.arange(frames.shape[1]), lengths.cpu()[:, None]
        mirror = torch.where(steps < ends, ends - 1 - steps, steps)[..., None].to(frames.device)
        x = self.input(frames)
        for onward, backward, norm in zip(self.onward, self.backward, self.norms, strict=True):
            behind = _reordered(states_of(backward, _reordered(x, mirror)), mirror)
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


def _reordered(frames: Tensor, order: Tensor) -> Tensor:
    return frames.gather(1, order.expand_as(frames))
