"""Added words against runs of the words that were heard, so "a pixavan" can become "apixaban"."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import torch

from wordctc.decoding.candidates import Listed, Vocabulary
from wordctc.decoding.lattice import Arc, Lattice, best_path
from wordctc.decoding.rescoring import Claim, Rescorer
from wordctc.decoding.weights import Weights
from wordctc.embedding.frames import Shares
from wordctc.text.spelling import UNKNOWN
from wordctc.text.wordlist import Entry

EXTRA_WORDS = 2  # how many more words than it has an entry may be heard as
LONGEST_RUN = 12
NEAREST_ROWS = 3
COSINE_ABOVE = 0.6  # for a run of several words, whose own row would have to be computed
WITHIN_NATS = 30.0


@dataclass(frozen=True)
class AddedRows:
    """A row for each way in which an entry may be spoken."""

    readings: Listed
    entries: Sequence[Entry]  # one for each reading
    count: int  # of different entries
    most_words: int  # in any reading


class Match(NamedTuple):
    """An entry that resembles a run of heard words. Scores are nats more than the run's own."""

    entry: Entry
    reading: str
    run: Sequence[Arc]
    rarity: float  # of the run
    head: float
    subword: float

    def gain(self, weights: Weights, boost: float) -> float:
        """How much better the entry is than the run, all told."""
        own_boost = self.entry.boost or 0.0
        gain = (
            weights.added_head * self.head
            + weights.added_subword * self.subword
            + weights.added_rarity * self.rarity
            - weights.added_word * len(self.run)
            + weights.added_letter * len(self.reading)
            + boost
            + own_boost
        )
        # Heard to the letter, an entry is written as it was typed however long the list is.
        return max(gain, 1.0) if own_boost >= 0 and self.reading == _text(self.run) else gain


def find_matches(
    shares: Shares,
    lattice: Lattice,
    lists: Sequence[AddedRows],
    vocabulary: Vocabulary,
    rescorer: Rescorer | None,
) -> list[Match]:
    """Compare every short run of the best path with the added rows nearest to its sound."""
    words, parts = best_path(lattice).arcs, shares.parts[0].float()
    edges = [0, *(arc.start for arc in words[1:]), len(parts)]
    longest = min(LONGEST_RUN, max(added.most_words for added in lists) + EXTRA_WORDS)
    runs = [
        (i, j) for i in range(len(words)) for j in range(i + 1, min(i + longest, len(words)) + 1)
    ]
    if not runs:
        return []
    sums = torch.nn.functional.pad(parts.cumsum(dim=0), (0, 0, 1, 0))[edges]
    firsts, lasts = torch.tensor(runs).T
    vectors = torch.nn.functional.normalize(sums[lasts] - sums[firsts], dim=1)  # (runs, dim)

    near: list[tuple[int, Entry, str, float]] = []  # run, entry, reading, cosine
    for added in lists:
        cosines, ids = added.readings.index.search(vectors, NEAREST_ROWS)
        close = (cosines > COSINE_ABOVE) | (lasts - firsts == 1)[:, None]
        for run, row, cosine in zip(
            close.nonzero()[:, 0].tolist(),
            ids[close].tolist(),
            cosines[close].tolist(),
            strict=True,
        ):
            near.append((run, added.entries[row], added.readings.words[row], cosine))

    heard = {run: _text(words[slice(*runs[run])]) for run, *_ in near}
    heard = {run: text for run, text in heard.items() if _has_row(text, runs[run], vocabulary)}
    own = torch.linalg.vecdot(vocabulary.rows(list(heard.values())), vectors[list(heard)])
    own_cosine = dict(zip(heard, own.tolist(), strict=True))
    if vocabulary.spare is not None:  # `<unk>` then gives way to any word
        own_cosine |= {run: -1.0 for run, text in heard.items() if text == UNKNOWN}
    margin = WITHIN_NATS / vocabulary.scale
    near = [m for m in near if m[0] in heard and m[3] > own_cosine[m[0]] - margin]

    def claim(run: int, text: str) -> Claim:
        return Claim(text, edges[runs[run][0]], edges[runs[run][1]])

    claims = list(
        {claim(run, text): None for run, _, reading, _ in near for text in (reading, heard[run])}
    )
    scores = dict(
        zip(claims, rescorer.scores(claims) if rescorer else [0.0] * len(claims), strict=True)
    )
    return [
        Match(
            entry,
            reading,
            words[slice(*runs[run])],
            vocabulary.rarity(heard[run]),
            head=vocabulary.scale * (cosine - own_cosine[run]),
            subword=scores[claim(run, reading)] - scores[claim(run, heard[run])],
        )
        for run, entry, reading, cosine in near
    ]


def with_matches(
    lattice: Lattice, matches: Sequence[Match], weights: Weights, boost: float
) -> Lattice:
    """The lattice with an arc for each match, scoring its gain more than the run that it spans."""
    arcs = [list(starting) for starting in lattice.arcs]
    blanks = [0.0, *accumulate(lattice.blank)]
    best: dict[tuple[str, int, int], float] = {}  # an entry's readings make one arc
    for match in matches:
        start, stop = match.run[0].start, match.run[-1].stop
        words = sum(arc.score - (blanks[arc.stop] - blanks[arc.start]) for arc in match.run)
        score = blanks[stop] - blanks[start] + words + match.gain(weights, boost)
        key = match.entry.text, start, stop
        best[key] = max(score, best.get(key, score))
    for (text, start, stop), score in best.items():
        arcs[start].append(Arc(text, start, stop, score, added=True))
    return Lattice(lattice.blank, arcs)


def _text(run: Sequence[Arc]) -> str:
    return " ".join(arc.text for arc in run)


def _has_row(text: str, run: tuple[int, int], vocabulary: Vocabulary) -> bool:
    """`<unk>` has a row of its own, but no letters to join with its neighbours'."""
    return run[1] - run[0] == 1 or vocabulary.can_spell(text)
