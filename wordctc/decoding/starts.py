"""Where words start, settled before any of them is looked up."""

import math

import torch

from wordctc.decoding.rescoring import Rescorer
from wordctc.embedding.frames import Shares

START_ABOVE = math.log(0.1 / 0.9)  # as a logit; at other frames there is only the blank


def settle_starts(shares: Shares, rescorer: Rescorer | None) -> Shares:
    """A batch of one, in which each word's chance of starting lies at a single frame."""
    logits = shares.start_logits[0].clone()
    if rescorer:  # the head may start twice on a held piece, which would give "tri trivialities"
        logits = logits.minimum(rescorer.start_chances().logit(eps=1e-6).float())
    # A start that is spread over two frames would lose to the blank at both.
    doubtful = (logits > START_ABOVE) & (logits <= 0)
    for t in reversed((doubtful[:-1] & doubtful[1:]).nonzero()[:, 0].tolist()):
        neither = torch.sigmoid(-logits[t : t + 2]).prod()
        logits[t], logits[t + 1] = -neither.logit(), 2 * START_ABOVE
    return shares._replace(start_logits=logits[None])
