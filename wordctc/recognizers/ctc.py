"""The back end for a CTC model: its greedy output."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import groupby

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.nn.forward import Floats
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


def greedy_hypothesis(subwords: Subwords, log_probs: Floats) -> Hypothesis:
    """From (T, subwords). Times count those frames."""
    transcript = Transcript(tuple(_greedy(subwords, log_probs)), float(log_probs.max(axis=1).sum()))
    letters = "".join(piece for piece in subwords.written or () if not piece.startswith("<"))
    cased = letters not in (letters.lower(), letters.upper())
    return Hypothesis(transcript, cased, posteriors=Posteriors(subwords, log_probs))


def _greedy(subwords: Subwords, log_probs: Floats) -> list[Word]:
    """A word's confidence is the probability of its pieces, each at its surest frame."""
    words: list[list[tuple[str, int, int, float]]] = []
    nats, start = log_probs.max(axis=1), 0
    for column, held in groupby(log_probs.argmax(axis=1).tolist()):
        count = len(list(held))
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
