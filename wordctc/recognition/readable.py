"""A transcript as people would write it down, and not as it was said."""

from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from wordctc.recognition.digits import with_digits
from wordctc.recognition.fillers import without_fillers
from wordctc.text.languages import ENGLISH
from wordctc.text.transcript import Transcript, Word

T = TypeVar("T", bound=Transcript)


@dataclass(frozen=True)
class Style:
    """Writes English numbers as `digits`, or leaves out `fillers`, in every side and hypothesis."""

    digits: bool = False
    fillers: bool = True

    def __call__(self, transcript: T) -> T:
        if self == Style() or transcript.language not in (None, ENGLISH):
            return transcript
        words: list[Word] = []
        for _, turn in groupby(transcript.words, lambda word: word.channel):
            said = list(turn)
            # Fillers go first, since one may stand in the middle of a number.
            said = said if self.fillers else without_fillers(said)
            words += with_digits(said) if self.digits else said
        nbest, sides = tuple(map(self, transcript.nbest)), tuple(map(self, transcript.sides))
        return replace(transcript, words=tuple(words), nbest=nbest, sides=sides)
