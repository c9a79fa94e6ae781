"""`Decoder`: a back end and a vocabulary, joined for one call."""

from dataclasses import dataclass, replace
from functools import partial

from wordctc.encoders.protocol import Frames
from wordctc.recognizers.backend import Backend
from wordctc.runtime.concurrency import Lazy
from wordctc.text.dictionary import pronunciations
from wordctc.text.languages import UNKNOWN, Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.vocabulary import Vocabulary


@dataclass(frozen=True)
class Decoder:
    """From a chunk's frames to its words, with the options and the added words of one call."""

    backend: Backend
    phones: PhoneModel | None
    vocabulary: Vocabulary
    language: Language = UNKNOWN

    def __call__(self, frames: Frames, /, *, language: Language | None = None) -> Transcript:
        return self.vocabulary.apply(self.hypothesis(frames, language))

    def prepare(self) -> None:
        """Do now what the first chunk would have to wait for, other than its encoding."""
        self.backend.prepare()
        if self.phones and self.vocabulary:
            pronunciations("")

    def hypothesis(self, frames: Frames, language: Language | None = None) -> Hypothesis:
        """The words with no list, and all the evidence that there is for judging entries."""
        if not len(frames):
            return Hypothesis(Transcript())
        found = self.backend.recognize(frames, language or self.language)
        if not (self.phones and len(frames.low)):
            return found
        return replace(found, phones=Lazy(partial(self.phones, frames.low)))
