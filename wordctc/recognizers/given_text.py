"""The back end of `mend`: another recogniser's words, with this encoder's evidence on them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from wordctc.alignment.greedy import subwords_of
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.text.languages import Language
from wordctc.text.transcript import Transcript, Word
from wordctc.vocabulary.hypothesis import Hypothesis, Posteriors


@dataclass(frozen=True)
class GivenText:
    """A `Backend` for one stretch of audio, whose `words` are already known."""

    encoder: Encoder
    words: Sequence[Word]
    cased: bool
    languages: Collection[str] = ()

    def prepare(self) -> None:
        """There is nothing to it but the encoder."""

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        posteriors = Posteriors(subwords_of(self.encoder), frames.log_probs)
        return Hypothesis(Transcript(tuple(self.words)), self.cased, True, posteriors=posteriors)
