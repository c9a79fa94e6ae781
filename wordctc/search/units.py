"""Cutting speech into the units that an index stores: a recogniser's words, or sliding windows."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordctc.embeddings.embedder import Embedder
from wordctc.embeddings.isolated import ISOLATED, IsolatedModel
from wordctc.embeddings.pooling import pooled
from wordctc.encoders.protocol import Frames
from wordctc.model.fingerprints import embedder_key, recogniser_key
from wordctc.model.folder import write_model
from wordctc.model.stored import weights_of
from wordctc.nn.forward import Doubles, Floats, normalize
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.recognizers.word_head.candidates import settle_starts
from wordctc.text.transcript import Word

WINDOW_SECONDS = (0.35, 0.5, 0.7, 1.0)
HOPS_PER_WINDOW = 6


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


class Words:
    """Cuts speech wherever the word head predicts that a word starts, without using the lexicon."""

    longest_run = 3  # the most units in a span: a rare word is often split into two or three
    same_word = 0.9  # the cosine above which `discover` takes two stretches for one word

    def __init__(self, recognizer: Recognizer) -> None:
        self.recognizer, self.embedder = recognizer, Embedder(recognizer)
        extras = (n.content if n else None for n in (recognizer.layer, recognizer.updates))
        self.key = recogniser_key(recognizer.head.content(), recognizer.encoder_config, *extras)
        self.open_encoder = lambda: recognizer.encoder

    def units(self, frames: Frames, offset: float = 0.0) -> Units:
        """Embed the words of one chunk, which starts at `offset` seconds."""
        if not (scores := self.recognizer.word_head().scores(frames, offset)):
            return Units.join([], self.embedder.dim)
        output = settle_starts(scores.output, scores.rescorer)
        if not (starts := np.flatnonzero(output.start_logits > 0).tolist()):
            return Units.join([], self.embedder.dim)
        bounds = list(pairwise([*starts, len(output.parts)]))
        times = [scores.times(Word("", first, stop, 1.0)) for first, stop in bounds]
        spellings = [scores.rescorer.own_spelling(*b) if scores.rescorer else "" for b in bounds]
        vectors = torch.from_numpy(output.word_sums()[starts])
        return Units(vectors, torch.tensor(times, dtype=torch.float64), spellings)

    def stretch(self, frames: Frames, bounds: Doubles | None) -> Tensor:
        """Embed the frames within `bounds` (2,), or else all, as (dim,). Silence gives zeros."""
        if bounds is not None:
            return torch.from_numpy(pooled(self.recognizer, frames, bounds[None])[0])
        scores = self.recognizer.word_head().scores(frames)
        if not scores:
            return torch.zeros(self.embedder.dim)
        return torch.from_numpy(normalize(scores.output.parts.sum(axis=0)))

    def save(self, folder: Path) -> None:
        write_model(folder, self.recognizer.files())


class Windows:
    """Slides windows of several lengths over speech, for an embedder of isolated words."""

    longest_run = 1
    same_word = 0.8

    def __init__(self, model: IsolatedModel, device: str) -> None:
        self.model, self.embedder = model, Embedder(model, device)
        self.key = embedder_key(weights_of(model), model.config)
        self._encoder = model.config.encoder.open(device)
        self.open_encoder = lambda: self._encoder

    def units(self, frames: Frames, offset: float = 0.0) -> Units:
        """Embed the windows of one chunk, which starts at `offset` seconds."""
        step, times = self._encoder.frame_seconds, frames.times.tolist()
        sizes = dict.fromkeys(min(len(times), round(s / step)) for s in WINDOW_SECONDS)
        windows = [
            (first, first + size)
            for size in filter(None, sizes)
            for first in range(0, len(times) - size + 1, max(1, size // HOPS_PER_WINDOW))
            if times[first + size - 1] - times[first] < size * step  # not across a removed pause
        ]
        if not windows:
            return Units.join([], self.embedder.dim)
        vectors = self._embed([frames.hidden[first:stop] for first, stop in windows])
        bounds = [(times[first], times[stop - 1] + step) for first, stop in windows]
        return Units(
            vectors, offset + torch.tensor(bounds, dtype=torch.float64), [""] * len(windows)
        )

    def stretch(self, frames: Frames, bounds: Doubles | None) -> Tensor:
        """Embed the frames within `bounds` (2,), or else all, as (dim,). Silence gives zeros."""
        if bounds is not None:
            frames = frames[(bounds[0] <= frames.times) & (frames.times < bounds[1])]
        return self._embed([frames.hidden])[0] if len(frames) else torch.zeros(self.embedder.dim)

    def save(self, folder: Path) -> None:
        ISOLATED.write(folder, self.model)

    @torch.no_grad()
    def _embed(self, segments: Sequence[Floats]) -> Tensor:
        return self.model.spoken(self.model.spoken.prepare(list(map(torch.from_numpy, segments))))


Segmenter = Words | Windows


def open_segmenter(model: Path | None, device: str) -> Segmenter:
    """Open the segmenter for the recogniser or embedder in a folder, or for the default model."""
    if model is not None and ISOLATED.is_in(model):
        return Windows(ISOLATED.read(model), device)
    return Words(load(model, device))
