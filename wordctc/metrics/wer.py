"""Word error rates from the alignments that NIST's sclite would make."""

import operator
from collections.abc import Iterable, Sequence, Set
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from wordctc.text.spelling import normalise

Step = tuple[str | None, str | None]  # a reference word and a hypothesis word; None for a gap

SUBSTITUTION, GAP = 4, 3  # sclite's costs
MAX_CELLS = 50_000_000  # the table of costs takes 4 bytes for each pair of words


@dataclass(frozen=True)
class Errors:
    """Counts that add up over utterances. `words` is the number in the reference."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(*map(operator.add, astuple(self), astuple(other)))

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """The word error rate in percent. An empty reference counts as one word, as in jiwer."""
        return 100 * self.total / max(self.words, 1)


@dataclass(frozen=True)
class WordAlignment:
    """The alignment of one utterance's reference with its hypothesis."""

    id: str
    steps: Sequence[Step]


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Step]:
    """The cheapest alignment of two sequences of words, which are compared as they are.

    Ties go to the diagonal, then to an insertion, as in sclite. kaldialign has the same costs but
    settles ties otherwise, which changes the counts.
    """
    if len(reference) * len(hypothesis) > MAX_CELLS:
        i, j = _split_point(reference, hypothesis)
        return align(reference[:i], hypothesis[:j]) + align(reference[i:], hypothesis[j:])
    costs, steps = _costs(reference, hypothesis), list[Step]()
    i, j = len(reference), len(hypothesis)
    while i or j:
        ref, hyp = reference[i - 1] if i else None, hypothesis[j - 1] if j else None
        if i and j and costs[i, j] == costs[i - 1, j - 1] + SUBSTITUTION * (ref != hyp):
            steps.append((ref, hyp))
            i, j = i - 1, j - 1
        elif j and costs[i, j] == costs[i, j - 1] + GAP:
            steps.append((None, hyp))
            j -= 1
        else:
            steps.append((ref, None))
            i -= 1
    return steps[::-1]


def align_texts(reference: str, hypothesis: str) -> list[Step]:
    """The alignment of two texts' words, whatever their case, Unicode form and apostrophes."""
    return align(normalise(reference).split(), normalise(hypothesis).split())


def count(steps: Iterable[Step]) -> Errors:
    """The errors in an alignment."""
    words = substitutions = deletions = insertions = 0
    for ref, hyp in steps:
        words += ref is not None
        insertions += ref is None
        deletions += hyp is None
        substitutions += None not in (ref, hyp) and ref != hyp
    return Errors(words, substitutions, deletions, insertions)


def split_count(alignments: Iterable[Sequence[Step]], common: Set[str]) -> tuple[Errors, Errors]:
    """The errors on common words and on rare ones: U and B in Le et al. (Interspeech 2021).

    An insertion is a rare word's only if its own reference holds that word.
    """
    everyday = {normalise(word) for word in common}
    unbiased: list[Step] = []
    biased: list[Step] = []
    for steps in alignments:
        rare = {ref for ref, _ in steps if ref and ref not in everyday}
        for ref, hyp in steps:
            (biased if (ref or hyp) in rare else unbiased).append((ref, hyp))
    return count(unbiased), count(biased)


def word_errors(pairs: Iterable[tuple[str, str]]) -> Errors:
    """The pooled errors of (reference, hypothesis) texts."""
    return count(step for pair in pairs for step in align_texts(*pair))


def split_errors(pairs: Iterable[tuple[str, str]], common: Set[str]) -> tuple[Errors, Errors]:
    """The pooled U and B errors of (reference, hypothesis) texts."""
    return split_count((align_texts(*pair) for pair in pairs), common)


def _costs(reference: Sequence[str], hypothesis: Sequence[str]) -> NDArray[np.int32]:
    """The least cost of aligning the first i reference words with the first j of the other."""
    numbers = {word: number for number, word in enumerate(hypothesis)}
    hyp = np.array([numbers[word] for word in hypothesis])
    inserted = GAP * np.arange(len(hypothesis) + 1, dtype=np.int32)
    costs = np.tile(inserted, (len(reference) + 1, 1))
    for i, word in enumerate(reference):
        row = costs[i] + GAP
        row[1:] = np.minimum(row[1:], costs[i, :-1] + SUBSTITUTION * (hyp != numbers.get(word, -1)))
        # Insertions are handled by a running minimum along the row, with their cost taken out.
        costs[i + 1] = np.minimum.accumulate(row - inserted) + inserted
    return costs


def _split_point(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int]:
    """Where to split a very long alignment: in the longest run of matches away from its ends."""
    runs = [
        (run.size, run.a + run.size // 2, run.b + run.size // 2)
        for run in Levenshtein.opcodes(reference, hypothesis).as_matching_blocks()
    ]
    central = [run for run in runs if 0.1 < run[1] / len(reference) < 0.9]
    return max(central, default=(0, len(reference) // 2, len(hypothesis) // 2))[1:]
