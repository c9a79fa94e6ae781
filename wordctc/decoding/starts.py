"""Where words start, settled before any of them is looked up."""

import torch
from torch import Tensor

from wordctc.decoding.rescoring import Rescorer
from wordctc.embedding.frames import Shares

LEAST_CHANCE = 0.1  # of a start; at other frames there is only the blank


def settle_starts(shares: Shares, rescorer: Rescorer | None) -> Shares:
    """A batch of one, in which each word's chance of starting lies at a single frame."""
    chances = shares.start_logits[0].double().sigmoid()
    if rescorer:  # the head may start twice on a held piece, which would give "tri trivialities"
        allowed, held = rescorer.openings()
        chances = _gathered(chances, held).minimum(_gathered(allowed, held))
    # A start that is spread over two frames would lose to the blank at both.
    doubtful = (chances > LEAST_CHANCE) & (chances <= 0.5)
    chances = _gathered(chances, torch.nn.functional.pad(doubtful[1:] & doubtful[:-1], (1, 0)))
    return shares._replace(start_logits=chances.logit(eps=1e-9).float()[None])


def _gathered(chances: Tensor, follows: Tensor) -> Tensor:
    """(T,): each frame that `follows` gives its chance to the one before it."""
    values = chances.tolist()
    for t in reversed(follows.nonzero()[:, 0].tolist()):
        values[t - 1], values[t] = 1 - (1 - values[t - 1]) * (1 - values[t]), 0.0
    return chances.new_tensor(values)
