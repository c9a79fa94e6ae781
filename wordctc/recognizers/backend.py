"""`Backend`, the interface that every kind of recogniser implements."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, Protocol

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.recognizers.word_head.ngram import NgramModel
from wordctc.settings import require
from wordctc.text.languages import Language
from wordctc.text.wordlist import MAX_BOOST
from wordctc.vocabulary.hypothesis import Hypothesis

Channels = Literal["mix", "split"]

MAX_BEAM = 1000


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


class Backend(Protocol):
    """Turns an encoder's frames into words. It keeps no state, so threads may share it."""

    @property
    def encoder(self) -> Encoder: ...

    @property
    def languages(self) -> Collection[str]:
        """The language codes that it accepts. It is empty if the model has only one language."""

    def prepare(self) -> None:
        """Load whatever `recognize` needs, so that the first chunk does not have to wait for it."""

    def recognize(self, frames: Frames, language: Language) -> Hypothesis:
        """Recognise one chunk. The words' times are in seconds, like those of `frames`."""
