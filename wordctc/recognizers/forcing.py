"""Forcing other tokens through a recogniser's decoder, to learn how likely it finds them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordctc.nn.forward import Ints
from wordctc.recognizers.tokens import Token

BATCH = 128  # hypotheses; each holds scores for the whole vocabulary


class Decoding(Protocol):
    """One chunk, decoded. A state stands for a batch of prefixes, each awaiting its next token."""

    @property
    def tokens(self) -> Sequence[Token]:
        """Those that the recogniser wrote."""
        ...

    @property
    def language(self) -> str | None:
        """The code of the language that they are in, if that is known."""
        ...

    def following(self, place: int, count: int) -> list[int]:
        """From one to `count` of its own tokens from `place` on. The last may mean an end."""
        ...

    def start(self, places: Ints) -> Any:
        """The state of its own tokens before each of `places` (N,), which cost nothing."""
        ...

    def totals(self, state: Any, rows: Ints, ids: Ints) -> NDArray[np.floating]:
        """(M,): the log-probability of each of the prefixes `rows` (M,) with one of `ids` (M,)."""
        ...

    def advance(self, state: Any, rows: Ints, ids: Ints) -> Any:
        """The state of those longer prefixes."""
        ...


class Continuation(NamedTuple):
    """Tokens to force, after the decoder's own first `place` tokens."""

    place: int
    ids: tuple[int, ...]
    floor: float  # nats, below which it is given up


def force(decoding: Decoding, continuations: Sequence[Continuation]) -> list[float]:
    """The log-probability of each, or of as much of it as fell below its floor."""
    distinct = sorted(set(continuations))
    totals: dict[Continuation, float] = {}
    for first in range(0, len(distinct), BATCH):
        totals |= _as_a_tree(decoding, distinct[first : first + BATCH])
    return [totals[each] for each in continuations]


def _as_a_tree(decoding: Decoding, batch: Sequence[Continuation]) -> dict[Continuation, float]:
    """All advance together, a token at a time, and those that begin alike share the work."""
    places = list(dict.fromkeys(each.place for each in batch))
    state = decoding.start(np.array(places))
    rows, done = {each: places.index(each.place) for each in batch}, 0
    totals: dict[Continuation, float] = {}
    while True:
        steps = {each: (row, each.ids[done]) for each, row in rows.items()}
        reached = decoding.totals(state, *np.array(list(steps.values())).T).tolist()
        totals.update(zip(steps, reached, strict=True))
        nodes, rows, done = dict[tuple[int, int], int](), {}, done + 1
        for each, step in steps.items():
            if totals[each] > each.floor and done < len(each.ids):
                rows[each] = nodes.setdefault(step, len(nodes))
        if not rows:
            return totals
        state = decoding.advance(state, *np.array(list(nodes)).T)
