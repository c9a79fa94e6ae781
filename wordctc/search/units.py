"""The vectors of a search: the units that an index stores, and the queries.

A unit is a word that a recogniser finds, or a sliding window for an embedder of isolated words.
"""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordctc import audio
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.context import contexts, pooled
from wordctc.embeddings.embedder import Embedder, load_embedder
from wordctc.embeddings.isolated import ISOLATED, IsolatedModel
from wordctc.encoders.encoding import encode_speech
from wordctc.encoders.protocol import Frames
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.model.fingerprints import embedder_key, recogniser_key
from wordctc.model.folder import write_model
from wordctc.model.stored import weights_of
from wordctc.nn.forward import Doubles
from wordctc.recognition.recognizer import Recognizer
from wordctc.recognizers.word_head.candidates import settle_starts
from wordctc.text.transcript import Transcript, Word

SLIDING_SECONDS = (0.35, 0.5, 0.7, 1.0)
HOPS_PER_WINDOW = 6

QUERY_SECONDS, QUERY_CHARACTERS = 10.0, 150  # the longest spoken and typed queries
ANCHORS = 2


class Units(NamedTuple):
    """Embedded stretches of speech. A recogniser's are in order, and add up to embed a phrase."""

    vectors: Tensor  # (n, dim)
    times: Tensor  # (n, 2): start and end in seconds
    spellings: list[str]  # (n,) from the encoder's subword layer; empty strings if it has none

    @staticmethod
    def join(parts: Sequence["Units"], dim: int) -> "Units":
        vectors = [torch.zeros(0, dim, dtype=torch.half), *(p.vectors.half() for p in parts)]
        times = [torch.zeros(0, 2, dtype=torch.float64), *(part.times for part in parts)]
        spellings = [spelling for part in parts for spelling in part.spellings]
        return Units(torch.cat(vectors), torch.cat(times), spellings)


class WordSegmenter:
    """Cuts speech wherever the word head predicts that a word starts, without using the lexicon."""

    longest_run = 3  # the most units in a span: a rare word is often split into two or three
    same_word = 0.9  # the cosine above which `discover` takes two stretches for one word

    def __init__(self, recognizer: Recognizer, embedder: Embedder) -> None:
        self.recognizer, self.embedder = recognizer, embedder
        extras = (n.content if n else None for n in (recognizer.layer, recognizer.updates))
        self.key = recogniser_key(recognizer.head.content(), recognizer.encoder_config, *extras)

    def units(self, frames: Frames, offset: float = 0.0) -> Units:
        """Embed the words of one chunk, which starts at `offset` seconds."""
        if not (scores := self.recognizer.word_head().scores(frames, offset)):
            return Units.join([], self.embedder.dim)
        output = settle_starts(scores.output, scores.rescorer)
        if not (starts := np.flatnonzero(output.start_logits > 0).tolist()):
            return Units.join([], self.embedder.dim)
        bounds = list(pairwise([*starts, len(output.parts)]))
        timed = scores.timed(Transcript(tuple(Word("", *bound, 1.0) for bound in bounds)))
        times = [(word.start, word.end) for word in timed.words]
        spellings = [scores.rescorer.own_spelling(*b) if scores.rescorer else "" for b in bounds]
        vectors = torch.from_numpy(output.word_sums()[starts])
        return Units(vectors, torch.tensor(times, dtype=torch.float64), spellings)

    def stretch(self, frames: Frames, bounds: Doubles) -> Tensor:
        """Embed the frames within `bounds` (2,) as (dim,). Silence gives zeros."""
        return torch.from_numpy(pooled(self.recognizer, frames, bounds[None])[0])

    def save(self, folder: Path) -> None:
        write_model(folder, self.recognizer.files())


class WindowSegmenter:
    """Slides windows of several lengths over speech, for an embedder of isolated words."""

    longest_run = 1
    same_word = 0.8

    def __init__(self, model: IsolatedModel, embedder: Embedder) -> None:
        self.model, self.embedder = model, embedder
        self.key = embedder_key(weights_of(model), model.config)

    def units(self, frames: Frames, offset: float = 0.0) -> Units:
        """Embed the windows of one chunk, which starts at `offset` seconds."""
        step, times = self.embedder.encoder.frame_seconds, frames.times.tolist()
        sizes = dict.fromkeys(min(len(times), round(s / step)) for s in SLIDING_SECONDS)
        windows = [
            (first, first + size)
            for size in filter(None, sizes)
            for first in range(0, len(times) - size + 1, max(1, size // HOPS_PER_WINDOW))
            if times[first + size - 1] - times[first] < size * step  # not across a removed pause
        ]
        if not windows:
            return Units.join([], self.embedder.dim)
        vectors = self.model.embed([torch.from_numpy(frames.hidden[a:b]) for a, b in windows])
        bounds = np.array([(times[first], times[stop - 1] + step) for first, stop in windows])
        return Units(vectors, torch.from_numpy(offset + bounds), [""] * len(windows))

    def stretch(self, frames: Frames, bounds: Doubles) -> Tensor:
        """Embed the frames within `bounds` (2,) as (dim,). Silence gives zeros."""
        frames = frames[(bounds[0] <= frames.times) & (frames.times < bounds[1])]
        hidden = torch.from_numpy(frames.hidden)
        return self.model.embed([hidden])[0] if len(frames) else torch.zeros(self.embedder.dim)

    def save(self, folder: Path) -> None:
        ISOLATED.write(folder, self.model)


Segmenter = WordSegmenter | WindowSegmenter


def open_segmenter(model: AnyPath | None, device: str) -> Segmenter:
    """Open the segmenter for the recogniser or embedder in a folder, or for the default model."""
    embedder = load_embedder(model, device)
    if isinstance(embedder.model, Recognizer):
        return WordSegmenter(embedder.model, embedder)
    return WindowSegmenter(embedder.model, embedder)


class Query(NamedTuple):
    """What to search for. A phrase longer than any span is looked for around its `anchors`."""

    vector: Tensor  # (dim,)
    words: int
    anchors: Tensor  # (up to ANCHORS, dim) the vectors of its longest words


def typed_query(segmenter: Segmenter, text: str) -> Query:
    """Make a query from a typed word or phrase, which is read out as an added word would be."""
    if not text.strip():
        raise InputError("the query is empty")
    if len(text) > QUERY_CHARACTERS:
        raise InputError(f"the query has {len(text):,} characters; the most is {QUERY_CHARACTERS}")
    spelling = segmenter.embedder.spelling(text)
    words = sorted(spelling.split(), key=len, reverse=True)
    vectors = torch.from_numpy(segmenter.embedder.text([spelling, *words[:ANCHORS]]))
    return Query(vectors[0], len(words), vectors[1:])


def spoken_query(segmenter: Segmenter, path: Path, start: float | None, end: float | None) -> Query:
    """Make a query from a whole clip, or from a stretch encoded with the audio around it."""
    if not 0 <= (start or 0) < (end if end is not None else torch.inf):
        raise InputError("the query is empty: it must start at 0 s or later, and before its end")
    first, most = start or 0.0, QUERY_SECONDS + 1
    samples = audio.read(path, first, most if end is None else min(most, end - first))
    seconds = len(samples) / audio.SAMPLE_RATE
    if seconds > QUERY_SECONDS:
        raise InputError(f"{path}: a query lasts {QUERY_SECONDS:g} s at most; give a start and end")
    if start is None and end is None:
        return clip_query(segmenter, samples, str(path))
    stretch = Utterance(str(path), path, None, first, seconds)
    frames, _, bounds = next(contexts(segmenter.embedder.encoder, [stretch]))
    return _query(segmenter, frames, bounds[0], str(path))


def clip_query(segmenter: Segmenter, samples: audio.Samples, name: str) -> Query:
    """Make a query from the samples of a word or phrase alone. `name` is for error messages."""
    frames = Frames.join(list(encode_speech(segmenter.embedder.encoder, [samples])))
    return _query(segmenter, frames, np.array([-np.inf, np.inf]), name)


def _query(segmenter: Segmenter, frames: Frames, bounds: Doubles, name: str) -> Query:
    vector = segmenter.stretch(frames, bounds)
    if not vector.any():
        raise InputError(f"{name}: the query has no speech")
    if segmenter.longest_run == 1:
        return Query(vector, 1, vector[None])
    vectors, times, _ = segmenter.units(frames)
    vectors = vectors[(times.mean(dim=1) > bounds[0]) & (times.mean(dim=1) < bounds[1])]
    longest = vectors.norm(dim=1).argsort(descending=True)[:ANCHORS]
    return Query(vector, len(vectors), torch.nn.functional.normalize(vectors[longest].float()))
