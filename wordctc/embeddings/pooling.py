"""Which of a word head's frames belong to a stretch of time, and their sum."""

import numpy as np

from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.nn.forward import Doubles, Floats, normalize, sigmoid
from wordctc.recognition.recognizer import Recognizer

# Tuned on dev-hard.
PULL = 0.8  # of the way from each frame to the middle of its word
INSET_SECONDS = (0.07, 0.09)  # short words beside a stretch are often emitted this far inside it
FADE_SECONDS = 0.03

LARGEST_INSET = 1 / 6  # of a short stretch
LEAST_WEIGHT = 0.01


def pooled(recognizer: Recognizer, frames: Frames, bounds: Doubles) -> Floats:
    """(stretches, dim) unit sums of the parts within `bounds` (stretches, 2); zero for silence."""
    head = recognizer.head
    inputs, kept = head_input(recognizer.encoder_config, recognizer.encoder, frames)
    if not len(kept):
        return np.zeros((len(bounds), head.config.dim), np.float32)
    output = head.embed_chunk(inputs)
    # CTC places a word's pieces only roughly, so a plain cut would often take a neighbour's piece
    # or lose one. Frames that the head hears as one word are first drawn together.
    times = frames.times[kept[:: head.config.network.stride]]
    words = np.cumsum(output.start_logits > 0)
    middles = np.bincount(words, times)[words] / np.bincount(words)[words]
    return normalize(_weights(times + PULL * (middles - times), bounds) @ output.parts)


def _weights(times: Doubles, bounds: Doubles) -> Floats:
    """(stretches, frames): 1 well inside a stretch, and fading to 0 at its edges."""
    insets = np.minimum(INSET_SECONDS, LARGEST_INSET * np.diff(bounds))
    rising = (times - bounds[:, :1] - insets[:, :1]) / FADE_SECONDS
    falling = (bounds[:, 1:] - insets[:, 1:] - times) / FADE_SECONDS
    weights = sigmoid(rising.astype(np.float32)) * sigmoid(falling.astype(np.float32))
    return weights * (weights > LEAST_WEIGHT)
