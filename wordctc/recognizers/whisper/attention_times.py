"""When each of Whisper's tokens was said, from where its decoder attends."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

MEDIAN_FRAMES = 7


def token_starts(queries: Tensor, keys: Tensor) -> list[int]:
    """Return each token's start frame: the peak of its attention within its DTW segment.

    `queries` (heads, tokens, size) predicted the tokens, and `keys` is (heads, frames, size). A
    segment's edge lies between two tokens' starts, so using it would cut a long word short.
    """
    weights = (queries @ keys.mT / keys.shape[2] ** 0.5).softmax(dim=2).cpu()
    firsts = [min(first, keys.shape[1] - 1) for first in _stretches(weights)]
    spans = zip(weights.mean(dim=0), firsts, [*firsts[1:], keys.shape[1]], strict=True)
    return [first + int(own[first : max(first + 1, stop)].argmax()) for own, first, stop in spans]


def _stretches(weights: Tensor) -> list[int]:
    """Each token's first frame, by dynamic time warping over (heads, tokens, frames)."""
    deviation, mean = torch.std_mean(weights, dim=1, keepdim=True, correction=0)
    padded = pad((weights - mean) / (deviation + 1e-9), [MEDIAN_FRAMES // 2] * 2, mode="replicate")
    fit = padded.unfold(2, MEDIAN_FRAMES, 1).median(dim=3).values.mean(dim=0).double().numpy()

    # `best[t]` is the greatest fit of the tokens so far, if they end just before frame t.
    sums = np.pad(fit.cumsum(axis=1), ((0, 0), (1, 0)))
    best, entries = sums[0], []
    for own in sums[1:]:
        entries.append(best - own)
        best = own + np.maximum.accumulate(entries[-1])
    starts = [fit.shape[1]]
    for entry in reversed(entries):
        starts.append(int(entry[: starts[-1] + 1].argmax()))
    return [0, *starts[:0:-1]]
