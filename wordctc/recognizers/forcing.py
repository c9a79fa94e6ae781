"""Forcing other tokens through a recogniser's decoder, to learn how likely it finds them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from wordctc.nn.forward import Ints
from wordctc.recognizers.tokens import Token

BATCH = 128  # continuations at a time; each needs scores for the whole vocabulary


class Decoding(Protocol):
    """A decoded chunk that can score other tokens too. A state is a batch of token prefixes."""

    @property
    def tokens(self) -> Sequence[Token]:
        """The tokens that the recogniser wrote."""
        ...

    @property
    def language(self) -> str | None:
        """The code of their language, if it is known."""
        ...

    def following(self, place: int, count: int) -> list[int]:
        """Return 1 to `count` of its own token ids from `place` on. The last may be an end mark."""
        ...

    def start(self, places: Ints) -> Any:
        """Return the state just before each of its own tokens `places` (N,), with a score of 0."""
        ...

    def totals(self, state: Any, rows: Ints, ids: Ints) -> NDArray[np.floating]:
        """Return the log-probability (M,) of each prefix `rows` (M,) extended by `ids` (M,)."""
        ...

    def advance(self, state: Any, rows: Ints, ids: Ints) -> Any:
        """Return the state of the prefixes `rows` (M,) after they are extended by `ids` (M,)."""
        ...


class Continuation(NamedTuple):
    """Tokens to force, after the decoder's own first `place` tokens."""

    place: int
    ids: tuple[int, ...]
    floor: float  # forcing stops when the log-probability falls below this


def force(decoding: Decoding, continuations: Sequence[Continuation]) -> list[float]:
    """Return each continuation's log-probability, up to the token that took it below its floor."""
    distinct = sorted(set(continuations))
    totals: dict[Continuation, float] = {}
    for first in range(0, len(distinct), BATCH):
        totals |= _as_a_tree(decoding, distinct[first : first + BATCH])
    return [totals[each] for each in continuations]


def _as_a_tree(decoding: Decoding, batch: Sequence[Continuation]) -> dict[Continuation, float]:
    """Force a batch one token at a time. Continuations with a common prefix share its work."""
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
