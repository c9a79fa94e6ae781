"""The expected sizes of licensed corpora, which reveal a bad copy before days of training."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

from wordctc.corpus.utterance import Utterance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Count:
    """A quantity as counted in the user's copy, and its value in each release of the corpus."""

    name: str
    found: float
    expected: tuple[float, ...]
    tolerance: float = 0.0

    @property
    def differs(self) -> bool:
        return all(abs(self.found - value) > self.tolerance for value in self.expected)

    def __str__(self) -> str:
        expected = " or ".join(f"{value:,}" for value in self.expected)
        return f"{self.name}: {round(self.found, 1):,} (expected {expected})"


def report(counts: Iterable[Count]) -> None:
    """Log the counts, and warn of those that differ."""
    differing = []
    for count in counts:
        log.info("%s", count)
        differing += [count.name] * count.differs
    if differing:
        log.warning(
            "these counts differ from the full corpus's, so results will not compare with "
            "published ones: %s",
            ", ".join(differing),
        )


def hours(utterances: Iterable[Utterance]) -> float:
    return sum(utterance.duration or 0.0 for utterance in utterances) / 3600
