"""Which of a word head's frames belong to a stretch of time, and their sum."""

import numpy as np

from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.nn.forward import Doubles, Floats, normalize, sigmoid
from wordctc.recognition.recognizer import Recognizer

# These three were tuned on dev-hard.
PULL = 0.8  # the share of the way that each frame is moved towards the middle of its word
INSET_SECONDS = (0.07, 0.09)  # neighbouring words are often emitted this far inside a stretch
FADE_SECONDS = 0.03

LARGEST_INSET = 1 / 6  # as a share of the stretch's length
LEAST_WEIGHT = 0.01


def pooled(recognizer: Recognizer, frames: Frames, bounds: Doubles) -> Floats:
    """Sum the frame embeddings within `bounds` (stretches, 2) to unit vectors; silence gives 0."""
    head = recognizer.head
    inputs, kept = head_input(recognizer.encoder_config, recognizer.encoder, frames)
    if not len(kept):
        return np.zeros((len(bounds), head.config.dim), np.float32)
    output = head.embed_chunk(inputs)
    # CTC places a word's pieces only roughly, so a plain cut would often take a neighbour's piece
    # or lose one. The frames that the head assigns to one word are therefore moved together first.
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
