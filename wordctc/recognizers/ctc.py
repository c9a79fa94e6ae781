"""The back end for a CTC model: its greedy output."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from torch import Tensor

from wordctc.audio import Samples
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.encoders.wav2vec2 import Wav2Vec2
from wordctc.recognizers.timing import LEAD_SECONDS, TAIL_SECONDS, in_seconds
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors


@dataclass(frozen=True)
class GreedyCtc:
    """A `Backend`, for an encoder that has subwords."""

    encoder: Encoder
    languages: Collection[str] = ()

    def prepare(self) -> None:
        """There is nothing to it but the encoder."""

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        assert self.encoder.subwords
        found = greedy_hypothesis(self.encoder.subwords, frames.log_probs)
        timing = frames.times.tolist(), self.encoder.frame_seconds, (LEAD_SECONDS, TAIL_SECONDS)
        return replace(found, transcript=in_seconds(found.transcript, *timing))


class GreedyWav2Vec2(Wav2Vec2):
    """The best subword of each frame is the one that the model itself would write."""

    def __init__(self, source: str, revision: str | None = None, device: str = "cpu") -> None:
        super().__init__(source, revision, device)
        self.name += "-greedy"

    def encode(self, samples: Samples) -> tuple[Tensor, Tensor | None]:
        hidden, logits = self._run(samples)
        return hidden, self._labels.convert_for_greedy(logits) if self._labels else None


def greedy_hypothesis(subwords: Subwords, log_probs: Tensor) -> Hypothesis:
    """From (T, subwords). Times count those frames."""
    transcript = Transcript(tuple(_greedy(subwords, log_probs)), float(log_probs.amax(dim=1).sum()))
    letters = "".join(piece for piece in subwords.written or () if not piece.startswith("<"))
    cased = letters not in (letters.lower(), letters.upper())
    return Hypothesis(transcript, cased, posteriors=Posteriors(subwords, log_probs.numpy()))


def _greedy(subwords: Subwords, log_probs: Tensor) -> list[Word]:
    """A word's confidence is the probability of its pieces, each at its surest frame."""
    words: list[list[tuple[str, int, int, float]]] = []
    nats, best = log_probs.max(dim=1)
    columns, counts = (each.tolist() for each in best.unique_consecutive(return_counts=True))
    start = 0
    for column, count in zip(columns, counts, strict=True):
        if subwords.pieces[column] in subwords.ids:
            piece = (subwords.written or subwords.pieces)[column]
            if piece[0] == WORD_START or not words:
                words.append([])
            surest = float(nats[start : start + count].max())
            words[-1].append((piece.removeprefix(WORD_START), start, start + count, surest))
        start += count
    spelt = (zip(*pieces, strict=True) for pieces in words)
    return [
        Word("".join(texts), starts[0], stops[-1], math.exp(sum(scores)))
        for texts, starts, stops, scores in spelt
        if any(texts)
    ]
