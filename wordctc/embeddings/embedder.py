"""`Embedder`: spoken and written words as vectors, from a recogniser or an isolated-word model."""

import logging
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import torch

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.context import contexts, cut_frames, pooled
from wordctc.embeddings.dtw import dtw_distances
from wordctc.embeddings.evaluation import (
    Discrimination,
    PairScores,
    check_picture,
    draw,
    read_words,
    seen_words,
)
from wordctc.embeddings.isolated import ISOLATED, IsolatedModel
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.protocol import Encoder
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.metrics.discrimination import Pairs, cosine_distances
from wordctc.nn.forward import Floats, as_floats
from wordctc.nn.stored_rows import StoredRows
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Recognizer
from wordctc.runtime.devices import check_device
from wordctc.text.readings import readings
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, read_word_list

log = logging.getLogger(__name__)


def load_embedder(model: AnyPath | None = None, device: str = "cpu") -> "Embedder":
    """Load an `Embedder`, which turns spoken and written words into vectors.

    `model` is the folder or hub id of a wordctc recogniser, or the folder of an embedder of
    isolated words. By default it is the English model. `device` is `cpu`, `cuda` or `cuda:N`.
    """
    check_device(device)
    if model is not None and ISOLATED.is_in(Path(model)):
        return Embedder(ISOLATED.read(Path(model)), device)
    return Embedder(load(model, device), device)


class Embedder:
    """Turns spoken and written words into vectors of size `dim`, using `model` on `device`.

    Get one from `wordctc.load_embedder`. The vectors have unit length, so the dot product of two of
    them is their cosine.
    """

    def __init__(self, model: Recognizer | IsolatedModel, device: str = "cpu") -> None:
        self.model, self._device = model, device
        self._written: StoredRows | None = None
        if isinstance(model, IsolatedModel):
            self.dim = model.config.embedder.dim
            if rnn := model.written:
                weights = {k: as_floats(v) for k, v in rnn.state_dict(prefix="spelling.").items()}
                self._written = StoredRows(weights, rnn.alphabet, "tied", ())
        else:
            model.require_word_head("embedding and search")
            rows = model.head.row_tables().rows
            self.dim, self._written = rows.dim, None if rows.mode == "random" else rows

    def audio(self, manifest: AnyPath) -> Floats:
        """Embed the stretch of audio that each line of `manifest` names, as a (lines, dim) array.

        Each stretch is encoded with the speech around it. Silence gives a row of zeros.
        """
        return self._spoken(read_manifest(Path(manifest)))

    def text(self, words: Iterable[str] | os.PathLike[str]) -> Floats:
        """Embed `words`, which are spellings or the `Path` of a word list, as a (words, dim) array.

        Digits and symbols, as in `B12`, are read out as they are for an added word.
        """
        if isinstance(words, os.PathLike):
            texts, source = [entry.text for entry in read_word_list(Path(words))], f"{words}: "
        else:
            texts, source = [words] if isinstance(words, str) else list(words), ""
        return self._rnn().spelt([self.spelling(text, source) for text in texts])

    def spelling(self, text: str, source: str = "") -> str:
        """Return the text in the model's letters, read out if need be. `source` prefixes errors."""
        written = self._rnn()
        if any(map(str.isalpha, text)) and written.alphabet.can_spell(normalise(text)):
            return normalise(text)
        try:
            return readings(Entry(text), written.alphabet)[0]
        except InputError as error:
            raise InputError(f"{source}{text!r}: {error}") from None

    def evaluate(self, manifest: AnyPath, seen: Iterable[AnyPath] = ()) -> Discrimination:
        """Measure how well the vectors tell apart the word segments in `manifest`.

        If `seen` names training manifests, seen and unseen words are also scored separately.
        """
        return self._measure(manifest, seen)[0]

    def plot(
        self, manifest: AnyPath, output: AnyPath, seen: Iterable[AnyPath] = (), words: int = 30
    ) -> None:
        """Draw a t-SNE map and precision-recall curves for the word segments in `manifest`.

        `output` is a .png, .svg or .pdf file, and the map shows the `words` most frequent words.
        `seen` is as for `evaluate`.
        """
        check_picture(Path(output))
        evaluation, spoken = self._measure(manifest, seen)
        draw(Path(output), evaluation, spoken, self.text if self._written else None, words)

    @cached_property
    def encoder(self) -> Encoder:
        """The model's encoder, which is opened on first use because text does not need it."""
        if isinstance(self.model, Recognizer):
            return self.model.encoder
        return self.model.config.encoder.open(self._device)

    def _rnn(self) -> StoredRows:
        if self._written is None:
            raise InputError("this model has no written view: it was not trained with spellings")
        return self._written

    def _measure(self, manifest: AnyPath, seen: Iterable[AnyPath]) -> tuple[Discrimination, Floats]:
        (segments, said), known = read_words(Path(manifest)), seen_words(seen)
        words = sorted(set(said))
        written = self.text(words) if self._written else None
        spoken = self._spoken(segments)
        views = {"acoustic": PairScores.of(Pairs(cosine_distances(spoken, spoken), said), known)}
        if written is not None:
            across = Pairs(cosine_distances(spoken, written), said, words)
            views["cross_view"] = PairScores.of(across, known)
        return Discrimination(said, known, views), spoken

    def _spoken(self, stretches: Sequence[Utterance]) -> Floats:
        model, vectors = self.model, torch.zeros(len(stretches), self.dim)
        if isinstance(model, Recognizer):
            for frames, places, bounds in contexts(self.encoder, stretches):
                vectors[places] = torch.from_numpy(pooled(model, frames, bounds))
        else:
            segments = cut_frames(self.encoder, stretches)
            if audible := [place for place, segment in enumerate(segments) if len(segment)]:
                vectors[audible] = model.embed([segments[i] for i in audible])
        if silent := (~vectors.any(dim=1)).nonzero()[:, 0].tolist():
            message = "%d stretch(es) hold no speech and get zeros; the first is %s"
            log.warning(message, len(silent), stretches[silent[0]].id)
        return vectors.numpy()


def evaluate_dtw(
    manifest: AnyPath, source: str = "mfcc", seen: Iterable[AnyPath] = (), device: str = "cpu"
) -> Discrimination:
    """As `Embedder.evaluate`, for DTW on `mfcc`, `filterbank` or an encoder's hidden states."""
    (segments, said), known = read_words(Path(manifest)), seen_words(seen)
    distances = dtw_distances(cut_frames(EncoderConfig(source).open(device), segments))
    return Discrimination(said, known, {"acoustic": PairScores.of(Pairs(distances, said), known)})
