"""The back end for a CTC model, which decodes greedily."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.encoders.subwords import Subwords
from wordctc.nn.forward import Floats
from wordctc.recognizers.timing import CTC_SHIFT, in_seconds
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors


@dataclass(frozen=True)
class GreedyCtc:
    """A `Backend` for an encoder that has a subword CTC layer."""

    encoder: Encoder
    languages: Collection[str] = ()

    def prepare(self) -> None:
        """Do nothing, since this back end needs only the encoder."""

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        assert self.encoder.subwords
        found = greedy_hypothesis(self.encoder.subwords, frames.log_probs)
        timing = frames.times, self.encoder.frame_seconds, CTC_SHIFT
        return replace(found, transcript=in_seconds(found.transcript, *timing))


def greedy_hypothesis(subwords: Subwords, log_probs: Floats) -> Hypothesis:
    """Decode `log_probs` (T, subwords) greedily. The words' times are frame numbers."""
    words = tuple(subwords.greedy_words(log_probs, as_written=True))
    transcript = Transcript(words, float(log_probs.max(axis=1).sum()))
    letters = "".join(piece for piece in subwords.written or () if not piece.startswith("<"))
    cased = letters not in (letters.lower(), letters.upper())
    return Hypothesis(transcript, cased, posteriors=Posteriors(subwords, log_probs))
