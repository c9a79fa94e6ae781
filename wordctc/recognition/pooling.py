"""Which of a word head's frames belong to a stretch of time, and their sum."""

import torch
from torch import Tensor

from wordctc.encoders.protocol import Frames
from wordctc.recognition.recognizer import Recognizer

# Where a word's frames fall, in seconds after its true start and end. Tuned on dev-hard.
LAGS = (0.04, 0.0)
PULL = 0.75  # of the way from each frame to the middle of its word


@torch.no_grad()
def pooled(recognizer: Recognizer, frames: Frames, bounds: Tensor) -> Tensor:
    """(stretches, dim) unit sums of the parts within `bounds` (stretches, 2); zero for silence.

    CTC places a word's pieces only roughly, so a plain cut would often take a neighbour's piece
    or lose one. Frames that the head hears as one word are first drawn together.
    """
    head = recognizer.head
    inputs, kept = recognizer.encoder_config.head_input(recognizer.encoder, frames)
    if not len(kept):
        return torch.zeros(len(bounds), head.config.dim)
    inputs = inputs[None].to(head.log_scale.device)
    (shares,) = head.shares(inputs, torch.tensor([len(kept)])).apart()
    times = frames.times[kept[:: head.spoken.stride]]
    words = (shares.start_logits[0] > 0).cumsum(dim=0)
    middles = words.bincount(times) / words.bincount()
    inside = _inside(times.lerp(middles[words], PULL), bounds + torch.tensor(LAGS))
    # A stretch that is only part of a word may be left with nothing, and takes the plain cut.
    inside = inside.where(inside.any(dim=1, keepdim=True), _inside(times, bounds))
    return torch.nn.functional.normalize(inside.float() @ shares.parts[0], dim=1)


def _inside(times: Tensor, bounds: Tensor) -> Tensor:
    return (bounds[:, :1] <= times) & (times < bounds[:, 1:])
