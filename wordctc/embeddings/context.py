"""Encoding stretches of recordings with the speech around them, and pooling their frames."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordctc.corpus.audio_files import Recording
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cached_frames
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError
from wordctc.nn.forward import Doubles, Floats, normalize, sigmoid
from wordctc.progress import track
from wordctc.recognition.recognizer import Recognizer

ENCODED_SECONDS = 60.0  # a longer recording is encoded in windows of this length
OVERLAP_SECONDS = 5.0
END_SLACK_SECONDS = 0.1  # headers and aligners round a recording's length differently

# These three constants were tuned on dev-hard.
CENTRING = 0.8  # the share of the way that each frame is moved towards the middle of its word
INSET_SECONDS = (0.07, 0.09)  # neighbouring words are often emitted this far inside a stretch
FADE_SECONDS = 0.03

LARGEST_INSET = 1 / 6  # as a share of the stretch's length
LEAST_WEIGHT = 0.01


class Context(NamedTuple):
    """The encoded frames of a recording or of one window of it, and the stretches inside them."""

    frames: Frames
    places: list[int]  # each stretch's index in the caller's list
    bounds: Doubles  # (stretches, 2): start and end, in the seconds of `frames.times`


def contexts(encoder: Encoder, stretches: Sequence[Utterance]) -> Iterator[Context]:
    """Encode the audio around the stretches. No stretch's context depends on the others."""
    describe = cache(Recording.describe)
    groups = defaultdict(list)
    for place, stretch in enumerate(stretches):
        recording = describe(stretch.path)
        check_inside(stretch.id, stretch, recording)
        groups[_around(stretch, recording)].append(place)
    for around, places in track(groups.items(), "encoding"):
        times = [(stretches[i].offset, _end(stretches[i])) for i in places]
        bounds = np.array(times, float) - around.offset
        yield Context(cached_frames(encoder, around), places, bounds)


def cut_frames(encoder: Encoder, stretches: Sequence[Utterance]) -> list[Tensor]:
    """Return each stretch's own frames (T, dim) in half precision. A silent stretch has none."""
    parts = {}
    for frames, places, bounds in contexts(encoder, stretches):
        edges = np.searchsorted(frames.times + encoder.frame_seconds / 2, bounds).tolist()
        for place, (first, stop) in zip(places, edges, strict=True):
            parts[place] = torch.from_numpy(frames.hidden[first:stop]).half()
    return [parts[place] for place in range(len(stretches))]


def check_inside(where: str, stretch: Utterance, recording: Recording) -> None:
    """Refuse a stretch that starts or ends after its recording does."""
    recording.check_start(where, stretch.offset)
    if stretch.duration and _end(stretch) > recording.seconds + END_SLACK_SECONDS:
        raise InputError(
            f"{where}: ends at {_end(stretch):g} s, but {stretch.path} ends at "
            f"{recording.seconds:g} s"
        )


def _around(stretch: Utterance, recording: Recording) -> Utterance:
    if recording.seconds <= ENCODED_SECONDS:
        return Utterance("", stretch.path, channel=stretch.channel)
    window = stretch.offset // ENCODED_SECONDS * ENCODED_SECONDS
    start, end = max(0.0, window - OVERLAP_SECONDS), window + ENCODED_SECONDS + OVERLAP_SECONDS
    duration = None if stretch.duration is None else max(end, _end(stretch)) - start
    return Utterance("", stretch.path, None, start, duration, stretch.channel)


def _end(stretch: Utterance) -> float:
    return math.inf if stretch.duration is None else stretch.offset + stretch.duration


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
    return normalize(_weights(times + CENTRING * (middles - times), bounds) @ output.parts)


def _weights(times: Doubles, bounds: Doubles) -> Floats:
    """(stretches, frames): 1 well inside a stretch, and fading to 0 at its edges."""
    insets = np.minimum(INSET_SECONDS, LARGEST_INSET * np.diff(bounds))
    rising = (times - bounds[:, :1] - insets[:, :1]) / FADE_SECONDS
    falling = (bounds[:, 1:] - insets[:, 1:] - times) / FADE_SECONDS
    weights = sigmoid(rising.astype(np.float32)) * sigmoid(falling.astype(np.float32))
    return weights * (weights > LEAST_WEIGHT)
