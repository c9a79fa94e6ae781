"""The words that a CTC layer's best subwords make, with their frames and times."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from wordctc.audio import Samples
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.errors import UsageError


class GreedyWord(NamedTuple):
    """Its times run from its first subword to its last, so they are shorter than its sound."""

    text: str
    first: int  # frame, within its chunk
    stop: int
    start: float  # seconds
    end: float


class GreedyChunk(NamedTuple):
    """All that alignment needs of a chunk. It is small enough to keep for hours of them."""

    words: list[GreedyWord]
    frames: int
    start: float  # seconds
    end: float


def greedy_chunk(
    subwords: Subwords, log_probs: ArrayLike, times: ArrayLike, frame_seconds: float
) -> GreedyChunk:
    """From a chunk's scores (T, subwords) and the start of each frame (T,), in seconds."""
    best, starts = np.asarray(log_probs).argmax(axis=1).tolist(), np.asarray(times).tolist()
    words: list[GreedyWord] = []
    for frame, column in enumerate(best):
        piece, end = subwords.pieces[column], starts[frame] + frame_seconds
        if column == subwords.blank or piece not in subwords.ids:
            continue
        letters = "" if frame and column == best[frame - 1] else piece
        if letters.startswith(WORD_START) or not words:
            words.append(GreedyWord("", frame, frame, starts[frame], end))
        text, first, _, start, _ = words[-1]
        text += letters.removeprefix(WORD_START)
        words[-1] = GreedyWord(text, first, frame + 1, start, end)
    spelt = [word for word in words if word.text]
    return GreedyChunk(spelt, len(best), starts[0], starts[-1] + frame_seconds)


def encode_greedily(
    encoder: Encoder, blocks: Iterable[Samples], offset: float = 0.0
) -> Iterator[tuple[Frames, GreedyChunk]]:
    """Yield each chunk's frames with its greedy words, whose times count from `offset` seconds."""
    subwords = subwords_of(encoder)
    for frames in filter(len, encode_speech(encoder, blocks)):
        times = np.asarray(frames.times) + offset
        yield frames, greedy_chunk(subwords, frames.log_probs, times, encoder.frame_seconds)


def subwords_of(encoder: Encoder) -> Subwords:
    if not encoder.subwords:
        raise UsageError("aligning a text needs a subword layer, as the default model has")
    return encoder.subwords
