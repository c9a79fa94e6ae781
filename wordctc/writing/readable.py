"""A transcript as people would write it down, and not as it was said."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from wordctc.alignment.language import in_foreign_sentences
from wordctc.text.languages import ENGLISH
from wordctc.text.sentences import ends_sentence
from wordctc.text.transcript import Transcript, Word
from wordctc.writing.digits import with_digits

T = TypeVar("T", bound=Transcript)

# Not in capitals, as "ER" and "UM" are names. "Mm", "mhm" and "uh-huh" are answers, and stay.
_FILLER = re.compile(r"""([“"‘(]*)([Uu](?:h+m*|m+)|[Ee]rm*(?<!err))([,;:.?!…—-]*)([”"’)]*)""")
_SECOND_HALVES = ("huh", "oh", "hum")  # a model with no hyphen writes "uh huh"
# No comma follows these, unless a filler brought it.
_LEADS_ON = re.compile(
    r"(?:an?|the|my|your|our|their|to|of|for|with|from|at|and|but|or|i|we|is|was|are|were),",
    re.IGNORECASE,
)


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
            said = said if self.fillers else _without_fillers(said)
            words += with_digits(said) if self.digits else said
        nbest, sides = tuple(map(self, transcript.nbest)), tuple(map(self, transcript.sides))
        return replace(transcript, words=tuple(words), nbest=nbest, sides=sides)


def _without_fillers(words: Sequence[Word]) -> list[Word]:
    """One speaker's words, with punctuation and capitals mended. Added words never change."""
    kept: list[Word] = []
    opening, capital = "", False  # what dropped fillers leave to the next word
    foreign = in_foreign_sentences([word.text for word in words])  # "um" and "er" are German words
    for word, following, is_foreign in zip(words, [*words[1:], None], foreign, strict=False):
        filler = None if word.added or is_foreign else _FILLER.fullmatch(word.text)
        if not filler or (following and following.text.lower().strip(",.?!") in _SECOND_HALVES):
            text = word.text
            if capital and not word.added and text.islower():
                text = re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)
            kept.append(replace(word, text=opening + text))
            opening, capital = "", False
            continue
        opens, sound, marks, closes = filler.groups()
        opening += opens
        starts = bool(opening) or not kept or ends_sentence(kept[-1].text)
        capital = capital or (starts and sound[0].isupper())
        if opening and closes:
            opening = ""
        elif not starts:
            kept[-1] = replace(kept[-1], text=_before_filler(kept[-1].text, marks) + closes)
        elif closes and kept:
            kept[-1] = replace(kept[-1], text=kept[-1].text + closes)
    return kept


def _before_filler(text: str, marks: str) -> str:
    """A word takes over the end of its sentence from the filler, whose commas go with it."""
    if marks in (".", "?", "!"):
        return text.rstrip(",;:") + marks
    return text[:-1] if marks == "," and _LEADS_ON.fullmatch(text) else text
