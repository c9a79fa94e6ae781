"""Where a transcript's subwords lie in the frames, by the encoder's own CTC layer."""

from collections.abc import Sequence

import numpy as np
import torch
from torchaudio.functional import forced_align

from wordctc.encoders.subwords import Subwords
from wordctc.model.word_ctc import frames_needed
from wordctc.nn.forward import Floats, Ints


def token_starts(log_probs: Floats, tokens: Sequence[int], blank: int) -> Ints | None:
    """The first frame (tokens,) of each token; None if (T, subwords) has too few frames."""
    if not tokens or frames_needed(tokens) > len(log_probs):
        return None
    paths, _ = forced_align(torch.tensor(log_probs[None]), torch.tensor([tokens]), blank=blank)
    path = paths[0].numpy()
    return np.flatnonzero((np.diff(path, prepend=blank) != 0) & (path != blank))


def word_frames(log_probs: Floats, words: Sequence[str], subwords: Subwords) -> Ints | None:
    """(words, 2): the frames at which each word's first and last subwords start, if they fit."""
    splits = [subwords.split(word) for word in words]
    starts = token_starts(log_probs, [token for split in splits for token in split], subwords.blank)
    if starts is None or not all(splits):
        return None
    ends = np.cumsum(sizes := [len(split) for split in splits])
    return np.column_stack([starts[ends - sizes], starts[ends - 1]])
