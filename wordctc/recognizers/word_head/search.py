"""wordctc's own back end: a word head on an encoder's frames, and the search for its words."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.nn.forward import Floats
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.timing import CTC_SHIFT, in_seconds
from wordctc.recognizers.word_head.candidates import Candidates
from wordctc.recognizers.word_head.chosen import ChosenPath
from wordctc.recognizers.word_head.lattice import (
    LanguageModel,
    Lattice,
    ScoredPath,
    beam_search,
    best_path,
)
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.weights import SearchWeights
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors
from wordctc.vocabulary.tables import RowTables


@dataclass(frozen=True)
class WordSearch:
    """A search over the lexicon's rows. It keeps no state, so threads may share it."""

    rows: RowTables
    weights: SearchWeights
    beam: int | None = None  # by default, the best path alone
    lm: LanguageModel | None = None
    judged: bool = False  # whether the judge decides on added words, in place of this search

    def __call__(self, output: ChunkOutput, rescorer: Rescorer | None = None) -> Hypothesis:
        """Decode one chunk. Times count the head's frames, and a word ends as the next starts."""
        rescorer = rescorer if self.weights.subword else None
        found = Candidates(output, self.rows, self.weights, rescorer)
        lattice = found.lattice()
        paths = beam_search(lattice, self.beam, self.lm) if self.beam else [best_path(lattice)]
        nbest = tuple(_transcript(path, lattice) for path in paths)
        transcript = replace(nbest[0], nbest=nbest if self.beam else ())
        chosen = ChosenPath(paths[0].arcs, found)
        compete = None if self.judged else chosen.compete
        return Hypothesis(transcript, embed=chosen.embed, compete=compete)


def _transcript(path: ScoredPath, lattice: Lattice) -> Transcript:
    ends = [*(arc.frame for arc in path.arcs), len(lattice.blank)][1:]
    words: list[Word] = []
    for arc, end in zip(path.arcs, ends, strict=True):
        texts = arc.text.split()  # a phrase's words share its time equally
        step = (end - arc.frame) / len(texts)
        words += [
            Word(text, arc.frame + i * step, arc.frame + (i + 1) * step, lattice.confidence(arc))
            for i, text in enumerate(texts)
        ]
    return Transcript(tuple(words), path.score)


class ChunkScores(NamedTuple):
    """The networks' outputs for one chunk, which do not depend on the lexicon."""

    output: ChunkOutput
    rescorer: Rescorer | None
    timed: Callable[[Transcript], Transcript]  # converts times from the head's frames to seconds


@dataclass(frozen=True)
class WordHead:
    """The `Backend` that runs a word head's acoustic network and then its search."""

    embed: Callable[[Floats], ChunkOutput]  # the acoustic network, on one chunk's inputs
    stride: int  # inputs for each of its outputs
    config: EncoderConfig
    encoder: Encoder
    search: WordSearch
    languages: Collection[str] = ()

    def prepare(self) -> None:
        self.search.rows.prepare()

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        if not (scores := self.scores(frames)):
            return Hypothesis(Transcript())
        found = self.search(scores.output, scores.rescorer)
        found = replace(found, transcript=scores.timed(found.transcript))
        if not (self.encoder.subwords and self.search.weights.subword):
            return found
        return replace(found, posteriors=Posteriors(self.encoder.subwords, frames.log_probs))

    def scores(self, frames: Frames, offset: float = 0.0) -> ChunkScores | None:
        """Run the acoustic network on `frames`, which start at `offset` seconds, if any is kept."""
        inputs, kept = head_input(self.config, self.encoder, frames)
        if not len(kept):
            return None
        kept, subwords = kept[:: self.stride], self.encoder.subwords

        def in_encoder_frames(word: Word) -> tuple[float, float]:
            first, last = int(word.start), math.ceil(word.end) - 1  # a phrase's words share frames
            start = kept.item(first) + self.stride * (word.start - first)
            return start, kept.item(last) + self.stride * (word.end - last)

        def timed(transcript: Transcript) -> Transcript:
            timing = frames.times + offset, self.encoder.frame_seconds, CTC_SHIFT
            return in_seconds(transcript.retimed(in_encoder_frames), *timing)

        rescorer = Rescorer(subwords, frames.log_probs, kept) if subwords else None
        return ChunkScores(self.embed(inputs), rescorer, timed)
