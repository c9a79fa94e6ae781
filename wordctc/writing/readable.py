"""A transcript as people would write it down: with numbers in digits, and without fillers."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TypeVar

from wordctc.text.foreign import MOST_PER_WORD, odds_by_sentence
from wordctc.text.languages import ENGLISH
from wordctc.text.sentences import ends_sentence
from wordctc.text.transcript import Transcript, Word, text_of
from wordctc.writing.digits import with_digits, would_join

T = TypeVar("T", bound=Transcript)

# "Um" and "er" are words of German and Portuguese, so a slight sign of another language keeps them.
FILLER_ODDS = 1.0

# "ER" and "UM" in capitals are names. "Mm", "mhm" and "uh-huh" are answers. All of those stay.
_FILLER = re.compile(r"""([“"‘(]*)([Uu](?:h+m*|m+)|[Ee]rm*(?<!err))([,;:.?!…—-]*)([”"’)]*)""")
# Answers and exclamations in two words, as a model with no hyphen writes them. "Uh uh" means no.
_ANSWER = re.compile(r"\W*(?:u[hm],? (?:huh|hum|hm+)\W*|uh (?:oh|uh)\W*|uh, uh[.!])")
# Without capitals, "er" may be "the ER" or "metformin ER". It is a filler only after these words.
_BEFORE_ER = re.compile(
    r"|.*\W|i|we|you|he|she|it|they|and|but|so|because|well|yes|yeah|is|was|think|u[hm]+|erm"
)
_AFTER_ER = re.compile("(?:doctor|nurse|visit|physician|patient|staff|room|bill|wait|admission)s?")
# No comma follows these words, unless a filler brought it.
_LEADS_ON = re.compile(
    r"(?:an?|the|my|your|our|their|to|of|for|with|from|at|and|but|or|i|we|is|was|are|were),",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Style:
    """Rewrites the English words of a transcript, with those of its sides and hypotheses.

    With `digits`, each number that has one clear reading is written in digits. Without `fillers`,
    "uh", "um" and "er" are left out. Added words, `edits` and the words that they replaced stay.
    """

    digits: bool = False
    fillers: bool = True

    def __call__(self, transcript: T) -> T:
        """A copy of `transcript` in this style."""
        if self == Style() or transcript.language not in (None, ENGLISH):
            return transcript
        words: list[Word] = []
        for _, turn in groupby(transcript.words, lambda word: (word.channel, word.speaker)):
            said = list(turn)
            # Digits go first, because a filler between two numbers shows that they may be two.
            if self.digits:
                said = with_digits(said, [odds > MOST_PER_WORD for odds in _odds(said)])
            words += said if self.fillers else _without_fillers(said)
        nbest, sides = tuple(map(self, transcript.nbest)), tuple(map(self, transcript.sides))
        return replace(transcript, words=tuple(words), nbest=nbest, sides=sides)


def _odds(words: Sequence[Word]) -> list[float]:
    """For each word, the odds that its sentence is not English. Fillers are no evidence."""
    texts = (word.text for word in words)
    return odds_by_sentence([found[3] if (found := _FILLER.fullmatch(t)) else t for t in texts])


def _fillers(words: Sequence[Word]) -> list[re.Match[str] | None]:
    """For each word, its parts if it is a filler."""
    texts, found = ["", *(word.text.lower() for word in words), ""], list[re.Match[str] | None]()
    has_case = not text_of(words).isupper() or len(words) < 3  # some models write only capitals
    for i, (word, odds) in enumerate(zip(words, _odds(words), strict=True)):
        before, text, after = texts[i : i + 3]
        filler = _FILLER.fullmatch(word.text if has_case else text)
        is_meant = filler and (
            odds > FILLER_ODDS
            or any(map(_ANSWER.fullmatch, (f"{before} {text}", f"{text} {after}")))
            or (filler[2].lower() == "er" and not _BEFORE_ER.fullmatch(before))
            or (text == "er" and _AFTER_ER.match(after))
        )
        found.append(None if word.added or is_meant else filler)
    return found


def _without_fillers(words: Sequence[Word]) -> list[Word]:
    """One speaker's words, without fillers, whose punctuation and capitals move to other words."""
    kept: list[Word] = []
    opening, capital, dropped = "", False, False  # what dropped fillers leave to the next word
    for i, (word, filler) in enumerate(zip(words, _fillers(words), strict=True)):
        if not filler:
            text = word.text
            if capital and not word.added and text.islower():
                text = re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)
            if dropped and would_join(text_of(kept[-2:]), text_of(words[i : i + 2])):
                kept[-1] = replace(kept[-1], text=kept[-1].text.rstrip(",") + ",")
            kept.append(replace(word, text=opening + text))
            opening, capital, dropped = "", False, False
            continue
        opens, letters, marks, closes = filler.groups()
        opening, dropped = opening + opens, True
        starts = bool(opening) or not kept or ends_sentence(kept[-1].text)
        capital = capital or (starts and letters[0].isupper())
        if opening and closes:
            opening = ""
        elif not starts:
            kept[-1] = replace(kept[-1], text=_before_filler(kept[-1].text, marks) + closes)
        elif closes and kept:
            kept[-1] = replace(kept[-1], text=kept[-1].text + closes)
    return kept


def _before_filler(text: str, marks: str) -> str:
    """The word before a filler with `marks`. It gets a full stop, and may lose its own comma."""
    if marks in (".", "?", "!"):
        return text.rstrip(",;:") + marks
    return text[:-1] if marks == "," and _LEADS_ON.fullmatch(text) else text
