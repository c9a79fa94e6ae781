"""Running an encoder over audio of any length, several chunks at once where that is faster."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.audio.chunks import CLOSE, TICK, Chunk, Cutting, sound_chunks
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.protocol import Encoder, Frames, Outputs
from wordctc.encoders.subword_layer import Layered
from wordctc.nn.forward import Floats
from wordctc.runtime.concurrency import in_order

Mark = TypeVar("Mark")

CHUNKS_AHEAD = 2  # for each worker, so that none waits while the caller searches for words
BATCHES_AHEAD = 8  # read and sorted by length together, so that little of a batch is padding


def preload(encoder: Encoder) -> None:
    """Load now any weights that `encoder` would load for a later chunk. A second call is free."""
    if isinstance(encoder, Layered):
        preload(encoder.base)
    elif hasattr(encoder, "preload"):
        encoder.preload()


def cutting_for(encoder: Encoder) -> Cutting:
    """How to cut audio for `encoder`: closely, unless it has a `cutting` of its own."""
    return getattr(encoder, "cutting", CLOSE)


def encode_speech(encoder: Encoder, blocks: Iterable[Samples]) -> Iterator[Frames]:
    """Cut `blocks` into chunks and encode them. Steady audio is kept, since it may have a text."""
    return encode_chunks(encoder, sound_chunks(blocks, cutting_for(encoder)))


def encode_chunk(encoder: Encoder, chunk: Chunk) -> Frames:
    """Run `encoder` on one `chunk`, in the calling thread."""
    encode = encoder.encode_with_low if isinstance(encoder, Parakeet) else encoder.encode
    return _frames(encoder, chunk, *encode(chunk.samples))


def encode_chunks(encoder: Encoder, items: Iterable[Chunk | Mark]) -> Iterator[Frames | Mark]:
    """Yield the `items` in order, with each chunk replaced by the frames that `encoder` gives."""
    encode = partial(encode_chunk, encoder)
    if not isinstance(encoder, Parakeet):  # only it gains by taking several chunks at once
        yield from (encode(item) if isinstance(item, Chunk) else item for item in items)
    elif encoder.batch_size == 1:
        pool = ThreadPoolExecutor(encoder.workers)
        try:
            work = (pool.submit(encode, it) if isinstance(it, Chunk) else it for it in items)
            yield from in_order(work, CHUNKS_AHEAD * encoder.workers)
        finally:
            pool.shutdown(cancel_futures=True)
    else:
        remaining = iter(items)
        while ahead := list(islice(remaining, BATCHES_AHEAD * encoder.batch_size)):
            encoded = iter(_in_batches(encoder, [it for it in ahead if isinstance(it, Chunk)]))
            for it in ahead:
                yield _frames(encoder, it, *next(encoded)) if isinstance(it, Chunk) else it


def _in_batches(encoder: Parakeet, chunks: Sequence[Chunk]) -> list[Outputs]:
    order = sorted(range(len(chunks)), key=lambda place: len(chunks[place].samples))
    encoded: dict[int, Outputs] = {}
    for first in range(0, len(order), encoder.batch_size):
        batch = order[first : first + encoder.batch_size]
        encoded |= zip(batch, encoder.encode_batch([chunks[i].samples for i in batch]), strict=True)
    return [encoded[place] for place in range(len(chunks))]


def _frames(
    encoder: Encoder, chunk: Chunk, hidden: Floats, log_probs: Floats | None, *low: Floats
) -> Frames:
    ticks = np.arange(len(hidden)) * round(encoder.frame_seconds * SAMPLE_RATE) // TICK
    times = chunk.times.take(ticks, mode="clip")
    return Frames(hidden, hidden[:, :0] if log_probs is None else log_probs, times, *low)
