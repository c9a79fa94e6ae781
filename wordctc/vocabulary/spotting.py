"""Spotting: which entries resemble a run of the words that were recognised without any list."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Levenshtein

from wordctc.nn.forward import Floats
from wordctc.text.english import ENDINGS, PREFIXES, is_ordinary, likely_endings, takes_ending
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.entry_readings import Reading
from wordctc.vocabulary.hypothesis import Embed
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.written import UNREADABLE, WrittenText

EXTRA_WORDS = 2  # an entry may be recognised as this many more words than it has
LONGEST_RUN = 12
NEAREST_ROWS, FURTHER_ROWS = 3, 5
# A match needs a row nearly as close as the run's own, a fair share of its letters, or a boost.
NEAR_COSINE, FURTHEST_COSINE = 0.2, 0.5  # below the run's own
LEAST_SIMILARITY = 0.4
SPELT_COSINE = 0.85  # takes the place of a run's own cosine, if there is no acoustic embedding
SHORTEST_REST = 5  # letters of an unknown word that are left when another is split off it


class Run(NamedTuple):
    """The terms from number `first` to just before `stop`."""

    first: int
    stop: int
    spoken: str
    cosine: float = SPELT_COSINE  # of its acoustic embedding with the rows of its own words

    def overlaps(self, other: "Run") -> bool:
        return self.first < other.stop and other.first < self.stop

    def contains(self, other: "Run") -> bool:
        """Whether it has all the other's terms, and more."""
        return self.first <= other.first and other.stop <= self.stop and self[:2] != other[:2]


class Match(NamedTuple):
    """An entry that resembles a run."""

    reading: Reading
    run: Run
    cosine: float  # of the reading's row with the run's acoustic embedding
    ending: str = ""  # of a plural or a possessive
    before: str = ""  # a word that the recogniser ran into the entry, and a space

    @property
    def spoken(self) -> str:
        return self.before + self.reading.spoken + self.ending

    @property
    def spelt(self) -> str:
        """Like `spoken`, but with the entry's own spelling in place of a respelling."""
        return self.before + (self.reading.respells or self.reading.spoken) + self.ending

    @property
    def text(self) -> str:
        """As it would be written out."""
        return self.before + self.reading.text + self.ending

    @property
    def boost(self) -> float:
        return self.reading.entry.boost or 0.0

    @property
    def has_same_letters(self) -> bool:
        return self.spoken.replace(" ", "") == self.run.spoken.replace(" ", "")

    @property
    def is_spelt_out(self) -> bool:
        """Whether the run has the entry's letters, and names one of them, as "s l a" does."""
        words = self.run.spoken.split()
        return self.has_same_letters and any(len(word) == 1 and word not in "ai" for word in words)

    @property
    def is_exact(self) -> bool:
        """Whether it was recognised letter for letter: as its own words or parts, or spelt out."""
        if self.reading.is_taught:  # with a boost, its author has asked for these very words
            return self.reading.entry.is_boosted and self.spoken == self.run.spoken
        if self.reading.respells or not self.has_same_letters:
            return False
        parts = re.sub("(?<=[a-z]{2})(?=[A-Z])", " ", self.reading.text).lower() + self.ending
        # Other words with the same letters may be a coincidence: "an drew", "the rapist".
        return self.is_spelt_out or self.run.spoken in (self.spoken, parts)

    @property
    def differing(self) -> tuple[list[str], list[str]]:
        """The reading's words and the run's, less those that they share at either end."""
        spoken, heard = self.spoken.split(), self.run.spoken.split()
        for end in (0, -1):
            while spoken and heard and spoken[end] == heard[end]:
                del spoken[end], heard[end]
        return spoken, heard


def spot(
    text: WrittenText,
    embed: Embed | None,
    lists: Sequence[CompiledWords],
    rows: RowTables,
    boost: float = 0.0,
    everywhere: bool = False,
) -> list[Match]:
    """Pair every short run with the readings that have its letters, or the nearest rows.

    With `everywhere`, the nearest rows are kept however far away they are.
    """
    if not (runs := _runs(text, max(words.most_words for words in lists) + EXTRA_WORDS)):
        return []
    runs, vectors = _embedded(runs, text, embed, rows)
    matches = []
    for words in lists:
        count = NEAREST_ROWS + (FURTHER_ROWS if words.most_words > 1 else 0)
        for run, nearest in zip(runs, rows.nearest_readings(words, vectors, count), strict=True):
            same = _with_the_letters_of(run, words)
            matches += [same] if same else []
            for cosine, reading in _worth_trying(nearest):
                match = Match(reading, run, cosine)
                if not (same and reading == same.reading) and (
                    everywhere or _is_near(match, boost)
                ):
                    matches += _variants(match, rows)
    return matches


def _runs(text: WrittenText, longest: int) -> list[Run]:
    spoken = [term.spoken for term in text.terms]
    return [
        Run(i, j, " ".join(spoken[i:j]))
        for j in range(1, len(spoken) + 1)
        for i in range(max(0, j - LONGEST_RUN), j)
        # An acronym's reading is one word, but it may be recognised as many short ones.
        if j - i <= longest or all(len(each) <= 2 for each in spoken[i:j])
        if UNREADABLE not in spoken[i:j]
    ]


def _embedded(
    runs: list[Run], text: WrittenText, embed: Embed | None, rows: RowTables
) -> tuple[list[Run], Floats]:
    """With each run's vector (runs, dim): its acoustic embedding, or else its letters' row."""
    if embed is None:
        letters = ("".join(filter(rows.can_spell, run.spoken.replace(" ", ""))) for run in runs)
        return runs, np.asarray(rows.embed([each or rows.alphabet[0] for each in letters]))
    vectors, cosines = embed([text.word_span(*run[:2]) for run in runs])
    return [r._replace(cosine=c) for r, c in zip(runs, cosines.tolist(), strict=True)], vectors


def _worth_trying(readings: list[tuple[float, Reading]]) -> list[tuple[float, Reading]]:
    """The nearest few, and any part of a phrase that the phrase's own readings have pushed out.

    "apixaban 5 mg" has three, and each may be nearer to "a pixavan" than "apixaban" is.
    """
    nearest, further = readings[:NEAREST_ROWS], readings[NEAREST_ROWS:]
    entries = [reading.entry for _, reading in nearest]
    return nearest + [(c, r) for c, r in further if r.is_part and entries.count(r.entry) > 1]


def _with_the_letters_of(run: Run, words: CompiledWords) -> Match | None:
    letters = run.spoken.replace(" ", "")
    if reading := words.reading(letters):
        return Match(reading, run, run.cosine)
    for ending in filter(letters.endswith, ENDINGS):
        reading = words.reading(stem := letters.removesuffix(ending))
        if reading and takes_ending(stem, ending):
            return Match(reading, run, run.cosine, ending)
    return None


def _is_near(match: Match, boost: float) -> bool:
    if (gap := match.run.cosine - match.cosine) >= FURTHEST_COSINE:
        return False
    spoken, heard = match.spoken, match.run.spoken
    # A boost widens the search only for one word against one, so that it takes no neighbour.
    boosted = " " not in match.reading.entry.text + spoken + heard and boost + match.boost > 0
    similar = Indel.normalized_similarity(spoken, heard) >= LEAST_SIMILARITY
    return gap <= NEAR_COSINE or boosted or similar


def _variants(match: Match, rows: RowTables) -> Iterator[Match]:
    """With and without an ending, and with a word that was run into it split off."""
    heard = match.run.spoken
    befores = ["", *(() if rows.lexicon.zipf_of(heard) else _run_in(heard, match.spoken))]
    for ending in ("", *likely_endings(match.spoken, heard)):
        for each in (match._replace(ending=ending, before=before) for before in befores):
            # One that is spelt as the run is has been found by its letters, unless it was taught.
            is_new = heard not in (each.spoken, each.spelt) or match.reading.is_taught
            if is_new and not _is_needless_respelling(each):
                yield each


def _is_needless_respelling(match: Match) -> bool:
    """Whether the entry's own spelling is as near to the run as its respelling is.

    The respelling would hide from the judge that "garcias" is only "garcia" with an ending.
    """
    if not match.reading.respells:
        return False
    edits = partial(Levenshtein.distance, match.run.spoken.replace(" ", ""))
    return edits(match.spelt.replace(" ", "")) <= edits(match.spoken.replace(" ", ""))


def _run_in(heard: str, spoken: str) -> list[str]:
    """The word that `heard` begins with, if the rest of it is much more like `spoken`."""
    places = range(3, len(heard) - SHORTEST_REST + 1) if " " not in heard else ()
    cuts = [n for n in places if heard[:n] in PREFIXES or is_ordinary(heard[:n])]
    whole = Levenshtein.distance(heard, spoken)
    return [f"{heard[:n]} " for n in cuts if Levenshtein.distance(heard[n:], spoken) < whole - 1]
