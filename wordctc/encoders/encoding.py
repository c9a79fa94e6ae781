"""Running an encoder over audio of any length, in batches where that is faster."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

import torch
from torch import Tensor

from wordctc.audio import SAMPLE_RATE, Samples
from wordctc.encoders.pieces import TICK, Piece, speech_pieces
from wordctc.encoders.protocol import Batching, Encoder, Frames

Mark = TypeVar("Mark")

BATCHES_AHEAD = 8  # read and sorted by length together, so that little of a batch is padding


def encode_speech(encoder: Encoder, blocks: Iterable[Samples]) -> Iterator[Frames]:
    """The frames of each piece of speech."""
    return encode_pieces(encoder, speech_pieces(blocks))


def encode_pieces(encoder: Encoder, items: Iterable[Piece | Mark]) -> Iterator[Frames | Mark]:
    """The items in their order, each piece turned into its frames. Anything else passes through."""
    if not isinstance(encoder, Batching) or encoder.batch_size == 1:
        for item in items:
            if isinstance(item, Piece):
                yield _frames(encoder, item, *encoder.encode(item.samples))
            else:
                yield item
        return
    remaining = iter(items)
    while ahead := list(islice(remaining, BATCHES_AHEAD * encoder.batch_size)):
        encoded = iter(_in_batches(encoder, [item for item in ahead if isinstance(item, Piece)]))
        for item in ahead:
            yield _frames(encoder, item, *next(encoded)) if isinstance(item, Piece) else item


def _in_batches(encoder: Batching, pieces: Sequence[Piece]) -> list[tuple[Tensor, Tensor]]:
    order = sorted(range(len(pieces)), key=lambda place: len(pieces[place].samples))
    encoded: dict[int, tuple[Tensor, Tensor]] = {}
    for first in range(0, len(order), encoder.batch_size):
        batch = order[first : first + encoder.batch_size]
        encoded |= zip(batch, encoder.encode_batch([pieces[i].samples for i in batch]), strict=True)
    return [encoded[place] for place in range(len(pieces))]


def _frames(encoder: Encoder, piece: Piece, hidden: Tensor, log_probs: Tensor | None) -> Frames:
    ticks = torch.arange(len(hidden)) * round(encoder.frame_seconds * SAMPLE_RATE) // TICK
    times = torch.from_numpy(piece.times)[ticks.clamp(max=len(piece.times) - 1)]
    return Frames(hidden, hidden[:, :0] if log_probs is None else log_probs, times)
