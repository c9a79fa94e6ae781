"""`Backend`, the interface that every kind of recogniser implements."""

from collections.abc import Collection
from typing import Protocol

from wordctc.encoders.protocol import Encoder, Frames
from wordctc.text.languages import Language
from wordctc.vocabulary.hypothesis import Hypothesis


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
