"""`Decoder`: the back end and the vocabulary of one call."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognizers.backend import Backend
from wordctc.runtime.concurrency import Lazy
from wordctc.text.dictionary import pronunciations
from wordctc.text.languages import UNKNOWN, Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.vocabulary import Vocabulary


@dataclass(frozen=True)
class WithPhones:
    """A `Backend` that adds a phone layer's output to the evidence of another back end."""

    backend: Backend
    phones: PhoneModel | None

    @property
    def encoder(self) -> Encoder:
        return self.backend.encoder

    @property
    def languages(self) -> Collection[str]:
        return self.backend.languages

    def prepare(self) -> None:
        self.backend.prepare()

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        if not len(frames):
            return Hypothesis(Transcript())
        found = self.backend.recognize(frames, language)
        if not (self.phones and len(frames.low)):
            return found
        return replace(found, phones=Lazy(partial(self.phones, frames.low)))


@dataclass(frozen=True)
class Decoder:
    """The back end recognises speech without any list, and the vocabulary then edits its words."""

    backend: WithPhones
    vocabulary: Vocabulary
    language: Language = UNKNOWN

    def __call__(self, frames: Frames) -> Transcript:
        """The transcript of frames that are already encoded, as in evaluation during training."""
        return self.vocabulary.apply(self.backend.recognize(frames, self.language))

    def prepare(self) -> None:
        """Do now what the first chunk would have to wait for, other than its encoding."""
        self.backend.prepare()
        if self.backend.phones and self.vocabulary:
            pronunciations("")
