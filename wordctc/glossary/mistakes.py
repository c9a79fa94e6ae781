"""Where a transcript differs from its corrected text."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from wordctc.metrics.wer import align


class Mistake(NamedTuple):
    """A run of wrong words between right ones. Either side may be empty."""

    said: range  # in the reference
    written: range  # in the hypothesis


def mistakes(reference: Sequence[str], hypothesis: Sequence[str]) -> list[Mistake]:
    """In order, for words that are compared as they are."""
    found, said, written = [], range(0), range(0)
    for right, run in groupby(align(reference, hypothesis), lambda step: step[0] == step[1]):
        steps = list(run)
        said = range(said.stop, said.stop + sum(word is not None for word, _ in steps))
        written = range(written.stop, written.stop + sum(word is not None for _, word in steps))
        if not right:
            found.append(Mistake(said, written))
    return found
