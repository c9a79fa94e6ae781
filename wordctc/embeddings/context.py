"""Stretches of recordings, each encoded together with the speech around it."""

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
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import InputError
from wordctc.nn.forward import Doubles
from wordctc.progress import track

WINDOW_SECONDS = 60.0  # of a longer recording, only the windows with a stretch are encoded
OVERLAP_SECONDS = 5.0
SLACK_SECONDS = 0.1  # headers and aligners round a recording's length differently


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
    if stretch.duration and _end(stretch) > recording.seconds + SLACK_SECONDS:
        raise InputError(
            f"{where}: ends at {_end(stretch):g} s, but {stretch.path} ends at "
            f"{recording.seconds:g} s"
        )


def _around(stretch: Utterance, recording: Recording) -> Utterance:
    if recording.seconds <= WINDOW_SECONDS:
        return Utterance("", stretch.path, channel=stretch.channel)
    window = stretch.offset // WINDOW_SECONDS * WINDOW_SECONDS
    start, end = max(0.0, window - OVERLAP_SECONDS), window + WINDOW_SECONDS + OVERLAP_SECONDS
    duration = None if stretch.duration is None else max(end, _end(stretch)) - start
    return Utterance("", stretch.path, None, start, duration, stretch.channel)


def _end(stretch: Utterance) -> float:
    return math.inf if stretch.duration is None else stretch.offset + stretch.duration
