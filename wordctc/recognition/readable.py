"""A transcript as people would write it down, and not as it was said."""

from dataclasses import replace
from itertools import groupby

from wordctc.recognition.digits import with_digits
from wordctc.recognition.fillers import without_fillers
from wordctc.text.transcript import Transcript, Word


def readable(transcript: Transcript, digits: bool = False, fillers: bool = True) -> Transcript:
    """With English numbers as `digits`, or without `fillers`, in every side and hypothesis."""
    words: list[Word] = []
    for _, turn in groupby(transcript.words, lambda word: word.channel):
        # Fillers go first, since one may stand in the middle of a number.
        said = list(turn)
        said = said if fillers else without_fillers(said)
        words += with_digits(said) if digits else said
    nbest, sides = (
        tuple(readable(each, digits, fillers) for each in others)
        for others in (transcript.nbest, transcript.sides)
    )
    return replace(transcript, words=tuple(words), nbest=nbest, sides=sides)
