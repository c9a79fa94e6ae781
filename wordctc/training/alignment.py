"""Where a transcript's subwords lie in the frames, by the encoder's own CTC layer."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor
from torchaudio.functional import forced_align

from wordctc.encoders.subwords import Subwords


def token_starts(log_probs: Tensor, tokens: Sequence[int], blank: int) -> Tensor | None:
    """The first frame (tokens,) of each token; None if (T, subwords) has too few frames."""
    if not tokens or len(tokens) + sum(a == b for a, b in pairwise(tokens)) > len(log_probs):
        return None
    path = forced_align(log_probs[None], torch.tensor([tokens]), blank=blank)[0][0]
    changed = path.diff(prepend=torch.tensor([blank])) != 0
    return (changed & (path != blank)).nonzero()[:, 0]


def word_frames(log_probs: Tensor, words: Sequence[str], subwords: Subwords) -> Tensor | None:
    """(words, 2): the frames at which each word's first and last subwords start, if they fit."""
    splits = [subwords.split(word) for word in words]
    starts = token_starts(log_probs, [token for split in splits for token in split], subwords.blank)
    if starts is None or not all(splits):
        return None
    sizes = torch.tensor([len(split) for split in splits])
    ends = sizes.cumsum(dim=0)
    return torch.stack([starts[ends - sizes], starts[ends - 1]], dim=1)
