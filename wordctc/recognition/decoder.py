"""`Decoder`: the back end and the vocabulary of one call, and the `Options` that choose them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognizers.backend import Backend
from wordctc.recognizers.word_head.ngram import NgramModel
from wordctc.runtime.concurrency import Lazy
from wordctc.settings import require
from wordctc.text.dictionary import pronunciations
from wordctc.text.languages import ANY_LANGUAGE, Language
from wordctc.text.transcript import Transcript
from wordctc.text.wordlist import MAX_BOOST
from wordctc.vocabulary.hypothesis import Hypothesis
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.vocabulary import Vocabulary

Channels = Literal["mix", "split"]

MAX_BEAM, BEAM_WITH_LM = 1000, 16


@dataclass(frozen=True)
class Options:
    """How to transcribe; `Recognizer.transcribe` explains each."""

    rescore: bool = True
    boost: float | None = None
    beam: int | None = None
    lm: NgramModel | None = None
    channels: Channels = "mix"
    language: str | None = None

    def __post_init__(self) -> None:
        require(self.beam is None or 1 <= self.beam <= MAX_BEAM, f"the beam is 1 to {MAX_BEAM}")
        require(abs(self.boost or 0) <= MAX_BOOST, f"the boost is a number within ±{MAX_BOOST:g}")
        require(self.channels in ("mix", "split"), f"channels is mix or split, not {self.channels}")

    @property
    def width(self) -> int | None:
        """The width of the beam search, or None for the best path alone."""
        return self.beam or (BEAM_WITH_LM if self.lm else None)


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
        return self.with_phones(self.backend.recognize(frames, language), frames)

    def with_phones(self, found: Hypothesis, frames: Frames) -> Hypothesis:
        """Let `found` run the phone layer on its `frames`, should a word list need that."""
        if not (self.phones and len(frames.low)):
            return found
        return replace(found, phones=Lazy(partial(self.phones, frames.low)))


@dataclass(frozen=True)
class Decoder:
    """The back end recognises speech without any list, and the vocabulary then edits its words."""

    backend: WithPhones
    vocabulary: Vocabulary
    language: Language = ANY_LANGUAGE

    def __call__(self, frames: Frames) -> Transcript:
        """The transcript of frames that are already encoded, as in evaluation during training."""
        return self.vocabulary.apply(self.backend.recognize(frames, self.language))

    def prepare(self) -> None:
        """Do now what the first chunk would have to wait for, other than its encoding."""
        self.backend.prepare()
        if self.backend.phones and self.vocabulary:
            pronunciations("")
