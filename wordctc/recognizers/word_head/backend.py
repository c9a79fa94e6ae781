"""wordctc's own back end: a word head on an encoder's frames."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import NamedTuple

from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.nn.forward import Floats
from wordctc.nn.stored_acoustic import ChunkOutput
from wordctc.recognizers.timing import FrameTimes
from wordctc.recognizers.word_head.rescoring import Rescorer
from wordctc.recognizers.word_head.search import WordSearch
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors


class ChunkScores(NamedTuple):
    """The networks' outputs for one chunk, which do not depend on the lexicon."""

    output: ChunkOutput
    rescorer: Rescorer | None
    times: FrameTimes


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
        found = replace(found, transcript=found.transcript.retimed(scores.times))
        if not (self.encoder.subwords and self.search.weights.subword):
            return found
        return replace(found, posteriors=Posteriors(self.encoder.subwords, frames.log_probs))

    def scores(self, frames: Frames, offset: float = 0.0) -> ChunkScores | None:
        """The head's acoustic network on one chunk; None if there is nothing in it."""
        inputs, kept = head_input(self.config, self.encoder, frames)
        if not len(kept):
            return None
        output, stride, subwords = self.embed(inputs), self.stride, self.encoder.subwords
        kept, times = kept[::stride], frames.times + offset
        seconds = self.encoder.frame_seconds
        limits = float(times[0]), float(times[-1]) + seconds
        ends = (times[kept] + stride * seconds).tolist()
        rescorer = Rescorer(subwords, frames.log_probs, kept) if subwords else None
        return ChunkScores(output, rescorer, FrameTimes(times[kept].tolist(), ends, limits))
