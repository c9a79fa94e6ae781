"""Which of a word head's frames belong to a stretch of time, and their sum."""

import torch
from torch import Tensor

from wordctc.encoders.protocol import Frames
from wordctc.recognition.recognizer import Recognizer

LAG_SECONDS = 0.04  # of an encoder's CTC spikes behind the sound
PULL = 0.75  # how far each frame moves towards the middle of its word
REACH_SECONDS = 0.3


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
    middles = times.new_zeros(len(times) + 1).scatter_reduce(
        0, words, times, "mean", include_self=False
    )
    places = (
        times + (PULL * (middles[words] - times)).clamp(-REACH_SECONDS, REACH_SECONDS) - LAG_SECONDS
    )
    inside = (bounds[:, :1] <= places) & (places < bounds[:, 1:])
    return torch.nn.functional.normalize(inside.float() @ shares.parts[0], dim=1)
