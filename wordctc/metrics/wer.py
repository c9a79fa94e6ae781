"""Word error rates from alignments with sclite's costs: substitution 4, the others 3."""

import unicodedata
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass

import kaldialign

Step = tuple[str | None, str | None]  # a reference word and a hypothesis word; None for a gap

APOSTROPHES = str.maketrans("’‘ʼ", "'''")


@dataclass(frozen=True)
class Errors:
    """Counts that add up over utterances. `words` is the number in the reference."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: "Errors") -> "Errors":
        return Errors(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def total(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float:
        """In percent. An empty reference counts as one word, as in jiwer."""
        return 100 * self.total / max(self.words, 1)


def fold(text: str) -> str:
    """The text without the differences that are no error: case, Unicode form, apostrophe shape."""
    return unicodedata.normalize("NFC", text.lower()).translate(APOSTROPHES)


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Step]:
    """The cheapest alignment of two sequences of words, which are compared as they are."""
    steps = kaldialign.align(reference, hypothesis, eps_symbol="", sclite_mode=True)
    return [(said or None, heard or None) for said, heard in steps]


def align_texts(reference: str, hypothesis: str) -> list[Step]:
    """The alignment of two texts' folded words."""
    return align(fold(reference).split(), fold(hypothesis).split())


def count(steps: Iterable[Step]) -> Errors:
    """The errors in an alignment."""
    words = substitutions = deletions = insertions = 0
    for said, heard in steps:
        words += said is not None
        insertions += said is None
        deletions += heard is None
        substitutions += None not in (said, heard) and said != heard
    return Errors(words, substitutions, deletions, insertions)


def split_count(alignments: Iterable[Sequence[Step]], common: Set[str]) -> tuple[Errors, Errors]:
    """The errors on common words and on rare ones: U and B in Le et al. (Interspeech 2021).

    An insertion is a rare word's only if its own reference holds that word.
    """
    everyday = {fold(word) for word in common}
    unbiased: list[Step] = []
    biased: list[Step] = []
    for steps in alignments:
        rare = {said for said, _ in steps if said and said not in everyday}
        for said, heard in steps:
            (biased if (said or heard) in rare else unbiased).append((said, heard))
    return count(unbiased), count(biased)


def word_errors(pairs: Iterable[tuple[str, str]]) -> Errors:
    """The pooled errors of (reference, hypothesis) texts."""
    return count(step for pair in pairs for step in align_texts(*pair))


def split_errors(pairs: Iterable[tuple[str, str]], common: Set[str]) -> tuple[Errors, Errors]:
    """The pooled U and B errors of (reference, hypothesis) texts."""
    return split_count((align_texts(*pair) for pair in pairs), common)
