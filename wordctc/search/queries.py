"""A typed term or a spoken example, as vectors to search with."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from wordctc import audio
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.context import contexts
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.protocol import Frames
from wordctc.errors import InputError
from wordctc.nn.forward import Doubles
from wordctc.search.units import Segmenter

LONGEST_SECONDS = 10.0
LONGEST_CHARACTERS = 150
ANCHORS = 2


class Query(NamedTuple):
    """What to search for. A phrase longer than any span is looked for around its `anchors`."""

    vector: Tensor  # (dim,)
    words: int
    anchors: Tensor  # (up to ANCHORS, dim) the vectors of its longest words


def typed(segmenter: Segmenter, text: str) -> Query:
    """Make a query from a typed word or phrase, which is read out as an added word would be."""
    if not text.strip():
        raise InputError("the query is empty")
    if len(text) > LONGEST_CHARACTERS:
        raise InputError(
            f"the query has {len(text):,} characters; the most is {LONGEST_CHARACTERS}"
        )
    spelling = segmenter.embedder.spelling(text)
    words = sorted(spelling.split(), key=len, reverse=True)
    vectors = torch.from_numpy(segmenter.embedder.text([spelling, *words[:ANCHORS]]))
    return Query(vectors[0], len(words), vectors[1:])


def spoken(segmenter: Segmenter, path: Path, start: float | None, end: float | None) -> Query:
    """Make a query from a whole clip, or from a stretch encoded with the audio around it."""
    if not 0 <= (start or 0) < (end if end is not None else torch.inf):
        raise InputError("the query is empty: it must start at 0 s or later, and before its end")
    first, most = start or 0.0, LONGEST_SECONDS + 1
    samples = audio.read(path, first, most if end is None else min(most, end - first))
    seconds = len(samples) / audio.SAMPLE_RATE
    if seconds > LONGEST_SECONDS:
        raise InputError(
            f"{path}: a query lasts {LONGEST_SECONDS:g} s at most; give a start and end"
        )
    if start is None and end is None:
        return clip(segmenter, samples, str(path))
    stretch = Utterance(str(path), path, None, first, seconds)
    frames, _, bounds = next(contexts(segmenter.open_encoder(), [stretch]))
    return _query(segmenter, frames, bounds[0], str(path))


def clip(segmenter: Segmenter, samples: audio.Samples, name: str) -> Query:
    """Make a query from the samples of a word or phrase alone. `name` is for error messages."""
    chunks: Sequence[Frames] = list(encode_speech(segmenter.open_encoder(), [samples]))
    return _query(segmenter, Frames.join(chunks), None, name)


def _query(segmenter: Segmenter, frames: Frames, bounds: Doubles | None, name: str) -> Query:
    vector = segmenter.stretch(frames, bounds)
    if not vector.any():
        raise InputError(f"{name}: no speech was heard in the query")
    if segmenter.longest_run == 1:
        return Query(vector, 1, vector[None])
    vectors, times, _ = segmenter.units(frames)
    if bounds is not None:
        vectors = vectors[(times.mean(dim=1) > bounds[0]) & (times.mean(dim=1) < bounds[1])]
    longest = vectors.norm(dim=1).argsort(descending=True)[:ANCHORS]
    return Query(vector, len(vectors), normalize(vectors[longest].float(), dim=1))
