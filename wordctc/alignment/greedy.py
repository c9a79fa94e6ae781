"""Greedy decoding of a CTC layer's subwords into words, with their frames and times."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wordctc.audio import Samples
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import Subwords
from wordctc.errors import UsageError
from wordctc.nn.forward import Doubles, Floats


class GreedyWord(NamedTuple):
    """A decoded word. Its times span its subwords' frames, which is less than the spoken word."""

    text: str
    first: int  # frame, within its chunk
    stop: int
    start: float  # seconds
    end: float


class GreedyChunk(NamedTuple):
    """A chunk's greedy words and its extent. This is small enough to keep for hours of audio."""

    words: list[GreedyWord]
    frames: int
    start: float  # seconds
    end: float


def greedy_chunk(
    subwords: Subwords, log_probs: Floats, times: Doubles, frame_seconds: float
) -> GreedyChunk:
    """Decode a chunk's `log_probs` (T, subwords), whose frames start at `times` (T,) seconds."""
    starts, ends = times.tolist(), (times + frame_seconds).tolist()
    spans = ((w.text, int(w.start), int(w.end)) for w in subwords.greedy_words(log_probs))
    words = [GreedyWord(text, a, b, starts[a], ends[b - 1]) for text, a, b in spans]
    return GreedyChunk(words, len(starts), starts[0], ends[-1])


def encode_greedily(
    encoder: Encoder, blocks: Iterable[Samples], offset: float = 0.0
) -> Iterator[tuple[Frames, GreedyChunk]]:
    """Yield each chunk's frames with its greedy words, whose times count from `offset` seconds."""
    subwords = subwords_of(encoder)
    for frames in filter(len, encode_speech(encoder, blocks)):
        times = frames.times + offset
        yield frames, greedy_chunk(subwords, frames.log_probs, times, encoder.frame_seconds)


def subwords_of(encoder: Encoder) -> Subwords:
    if not encoder.subwords:
        raise UsageError("aligning a text needs a subword layer, as the default model has")
    return encoder.subwords
