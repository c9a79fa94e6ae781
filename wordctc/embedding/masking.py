"""SpecAugment (Park et al. 2019): bands and moments of the input hidden at random in training."""

import torch
from torch import Tensor

BAND_MASKS = 2
FRAMES_PER_MASK = 50  # one mask in time for each half second of filterbanks


def spec_augment(frames: Tensor, share: float) -> Tensor:
    """Zero about `share` of the bands of (N, T, bands), and as much of the time."""
    count, steps, bands = frames.shape
    moments = _masks(count, steps, -(-steps // FRAMES_PER_MASK), share)
    hidden = moments[:, :, None] | _masks(count, bands, BAND_MASKS, share)[:, None, :]
    return frames.masked_fill(hidden.to(frames.device), 0)


def _masks(count: int, size: int, masks: int, share: float) -> Tensor:
    """(count, size), true under any of each row's masks."""
    widths = torch.rand(count, masks, 1) * 2 * share * size / masks
    firsts = torch.rand(count, masks, 1) * (size - widths)
    places = torch.arange(size)
    return ((places >= firsts) & (places < firsts + widths)).any(dim=1)
