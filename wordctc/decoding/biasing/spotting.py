"""Spotting: which entries resemble a run of the words that were heard without any list."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import torch
from rapidfuzz.distance import Indel, Levenshtein
from torch import Tensor

from wordctc.decoding.candidates import Candidate
from wordctc.decoding.lattice import Lattice, best_path, confidences
from wordctc.decoding.rescoring import Rescorer
from wordctc.nn.acoustic import HeadOutput
from wordctc.text.english import ENDINGS, is_mixed_case, is_ordinary, likely_ending, takes_ending
from wordctc.text.readings import numbers_in
from wordctc.vocabulary.compiled import CompiledWords
from wordctc.vocabulary.entry_readings import Reading
from wordctc.vocabulary.tables import Vocabulary

EXTRA_WORDS = 2  # how many more words than it has an entry may be heard as
LONGEST_RUN = 12
NEAREST_ROWS, FURTHER_ROWS = 3, 5
# A match needs a row nearly as close as the run's own, a fair share of its letters, or a boost.
NEAR_COSINE, FURTHEST_COSINE = 0.2, 0.5  # below the run's own
LEAST_SIMILARITY = 0.5
CLEAR_GAIN = 0.1  # of cosine: a taught row that fits so much better needs no likeness of spelling


class Run(NamedTuple):
    """The first pass's words from number `first` to just before `stop`."""

    first: int
    stop: int
    text: str

    def overlaps(self, other: "Run") -> bool:
        return self.first < other.stop and other.first < self.stop

    def contains(self, other: "Run") -> bool:
        """Whether it has all the other's words, and more."""
        return self.first <= other.first and other.stop <= self.stop and self != other


class Match(NamedTuple):
    """An entry that resembles a run."""

    reading: Reading
    ending: str  # of a plural or a possessive, or empty
    run: Run
    cosine: float  # of the reading's row with the run's sound

    @property
    def spoken(self) -> str:
        return self.reading.spoken + self.ending

    @property
    def text(self) -> str:
        """As it would be written out."""
        return self.reading.text + self.ending

    @property
    def is_exact(self) -> bool:
        """Whether it was heard to the letter, as its own words or spelt out."""
        if self.reading.respells or self.reading.is_taught:  # those letters are not its own
            return False
        if self.spoken == (heard := self.run.text):
            return True
        # Other words with the same letters may be a coincidence: "an drew", "the rapist".
        spelt = any(len(word) == 1 and word not in "ai" for word in heard.split())
        return spelt and self.spoken.replace(" ", "") == heard.replace(" ", "")


class FirstPass:
    """A chunk of speech, as it was recognised without any added word.

    `found` has the candidates behind each frame's arcs. `embed` gives (runs, dim) unit vectors.
    """

    def __init__(
        self,
        lattice: Lattice,
        found: Mapping[int, Sequence[Candidate]],
        embed: Callable[["FirstPass", Sequence[Run]], Tensor],
        vocabulary: Vocabulary,
        rescorer: Rescorer | None,
    ) -> None:
        self.lattice, self.embed, self.vocabulary = lattice, embed, vocabulary
        self.rescorer, self.arcs = rescorer, best_path(lattice).arcs
        self.words = [next(c for c in found[a.start] if c.text == a.text) for a in self.arcs]
        # Each word has the frames until the next one starts.
        self.edges = [0, *(arc.start for arc in self.arcs[1:]), len(lattice.blank)]

    @cached_property
    def confidences(self) -> list[float]:
        return confidences(self.lattice, self.arcs)

    def cosine(self, run: Run) -> float:
        """The mean of its words' cosines, each with its own row."""
        return sum(w.cosine for w in self.words[run.first : run.stop]) / (run.stop - run.first)


def summed(output: HeadOutput, first: FirstPass, runs: Sequence[Run]) -> Tensor:
    """(runs, dim): the acoustic embedding of each run, from a batch of one."""
    frames = torch.tensor([arc.start for run in runs for arc in first.arcs[run.first : run.stop]])
    offsets = torch.tensor([0, *accumulate(run.stop - run.first for run in runs[:-1])])
    sums = torch.nn.functional.embedding_bag(frames, output.word_sums()[0], offsets, mode="sum")
    return torch.nn.functional.normalize(sums, dim=1)


def spot(first: FirstPass, lists: Sequence[CompiledWords], boost: float = 0.0) -> list[Match]:
    """Pair every short run with the readings that have its letters, or lie nearest to its sound."""
    if not first.words:
        return []
    texts = [word.text for word in first.words]
    longest = min(LONGEST_RUN, max(words.most_words for words in lists) + EXTRA_WORDS)
    runs = [
        Run(i, j, " ".join(texts[i:j]))
        for j in range(1, len(texts) + 1)
        for i in range(max(0, j - LONGEST_RUN), j)
        # An acronym is one word to its reading, and may be heard as many.
        if j - i <= longest or all(len(text) <= 2 for text in texts[i:j])
    ]
    vectors, matches = first.embed(first, runs), []
    for words in lists:
        count = NEAREST_ROWS + (FURTHER_ROWS if words.most_words > 1 else 0)
        nearest = first.vocabulary.nearest_readings(words, vectors, count)
        for run, readings in zip(runs, map(_worth_trying, nearest), strict=True):
            own = first.cosine(run)
            same = _with_the_letters_of(run, words, own)
            matches += [same] if same else []
            for cosine, reading in readings:
                match = Match(reading, "", run, cosine)
                if reading.is_taught and cosine > own + CLEAR_GAIN:
                    matches.append(match)
                elif not (same and reading == same.reading) and _is_near(
                    match, own - cosine, boost
                ):
                    matches += _variants(match)
    return matches


def differing_words(match: Match) -> tuple[list[str], list[str]]:
    """The reading's words and the run's, less those that they share at either end."""
    spoken, heard = match.spoken.split(), match.run.text.split()
    for end in (0, -1):
        while spoken and heard and spoken[end] == heard[end]:
            del spoken[end], heard[end]
    return spoken, heard


def unexplained(words: Sequence[str], others: Sequence[str]) -> float:
    """How far the first or last of `words` is in the way of matching `others`.

    It is 1 if every letter of that word has to be inserted, and -1 if every one is needed.
    """
    return max((share for _, share in _edges(words, others)), default=-1.0)


def _edges(words: Sequence[str], others: Sequence[str]) -> Iterator[tuple[str, float]]:
    """The first and last of several words, with the edits that each costs for a letter."""
    letters = "".join(others)
    whole = Levenshtein.distance("".join(words), letters)
    for edge, rest in ((words[0], words[1:]), (words[-1], words[:-1])):
        if rest:
            yield edge, (whole - Levenshtein.distance("".join(rest), letters)) / len(edge)


def _worth_trying(readings: list[tuple[float, Reading]]) -> list[tuple[float, Reading]]:
    """The nearest few, and any part of a phrase that the phrase's own readings have pushed out.

    "apixaban 5 mg" has three, and each may be nearer to "a pixavan" than "apixaban" is.
    """
    nearest, further = readings[:NEAREST_ROWS], readings[NEAREST_ROWS:]
    entries = [reading.entry for _, reading in nearest]
    return nearest + [(c, r) for c, r in further if r.is_part and entries.count(r.entry) > 1]


def _with_the_letters_of(run: Run, words: CompiledWords, cosine: float) -> Match | None:
    letters = run.text.replace(" ", "")
    if reading := words.reading(letters):
        return Match(reading, "", run, cosine)
    for ending in filter(letters.endswith, ENDINGS):
        reading = words.reading(stem := letters.removesuffix(ending))
        if reading and takes_ending(stem, ending):
            return Match(reading, ending, run, cosine)
    return None


def _is_near(match: Match, gap: float, boost: float) -> bool:
    """Whether it is worth verifying, with a cosine that is `gap` below the run's own."""
    if gap >= FURTHEST_COSINE:
        return False
    spoken, heard = match.spoken, match.run.text
    one_for_one = " " not in spoken + heard  # so that a boost costs no neighbour
    boosted = one_for_one and boost + (match.reading.entry.boost or 0.0) > 0
    return (
        gap <= NEAR_COSINE
        or boosted
        or Indel.normalized_similarity(spoken, heard) >= LEAST_SIMILARITY
    )


def _variants(match: Match) -> Iterator[Match]:
    """The match, with and without an ending, unless a word is too many or a number is wrong."""
    ending = likely_ending(match.spoken, match.run.text)
    for each in (match, match._replace(ending=ending)) if ending else (match,):
        spoken, heard = differing_words(each)
        if (ours := numbers_in(spoken)) and (theirs := numbers_in(heard)) and ours != theirs:
            continue  # no likeness of the rest makes a dose of ten one of five
        if spoken and heard:
            if not (_has_extra(spoken, heard) or _has_extra(heard, spoken)):
                yield each
        elif spoken == heard and match.reading.is_taught:  # any other is found by its letters
            yield each


def _has_extra(words: Sequence[str], others: Sequence[str]) -> bool:
    """Whether the first or last word adds nothing. One of a letter or two may be a scrap."""
    return any(len(edge) > 2 and share == 1 for edge, share in _edges(words, others))


def is_coincidence(match: Match) -> bool:
    """Whether an ordinary word was heard, which a name only happens to be spelt like.

    "Grant" on a contact list is no reason to think that "grant a refund" is about him.
    """
    heard = match.run.text
    if match.reading.respells:  # "Colonel" has no more right to "kernel" than "Kernel" would
        return not match.reading.insisted and is_ordinary(heard)
    if match.text == heard or " " in heard or not match.is_exact:
        return False
    inflected = bool(match.ending) and not is_mixed_case(match.reading.text)
    return match.reading.is_also_a_word or (inflected and is_ordinary(heard))
