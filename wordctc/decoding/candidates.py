"""The lexicon's few best words at each frame where a word may start."""

import bisect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch
from torch import Tensor

from wordctc.decoding.index import RowIndex
from wordctc.decoding.lattice import Arc, Lattice
from wordctc.decoding.rescoring import Claim, Rescorer
from wordctc.decoding.weights import Weights
from wordctc.embedding.frames import Shares
from wordctc.text.spelling import UNKNOWN

START_ABOVE = math.log(0.1 / 0.9)  # as a logit; at other frames there is only the blank
BEST_ROWS = 8
WITHIN_NATS = 16.0  # of the best row; no prior or second opinion makes up for more


class Listed(NamedTuple):
    """Words, and their rows."""

    words: Sequence[str]
    index: RowIndex


@dataclass(frozen=True)
class Vocabulary:
    """What a search needs to know of a model's words."""

    listed: Listed
    spare: Listed | None  # the larger list in which `<unk>` is looked up
    zipf: Callable[[str], float]
    rows: Callable[[Sequence[str]], Tensor]  # any spellings → (n, dim)
    can_spell: Callable[[str], bool]
    scale: float  # nats for a unit of cosine

    def rarity(self, text: str) -> float:
        """−log10 of how often these words are said."""
        return sum(9 - self.zipf(word) for word in text.split())


@dataclass(frozen=True)
class Candidate:
    """A word that may start at a frame, and the evidence for it."""

    text: str
    head: float  # nats
    rarity: float
    subword: float = 0.0  # nats
    listed: bool = True

    def score(self, weights: Weights) -> float:
        heard = weights.head * self.head + weights.subword * self.subword
        return heard - weights.rarity * self.rarity - (0.0 if self.listed else weights.unlisted)


def find_candidates(
    shares: Shares, vocabulary: Vocabulary, rescorer: Rescorer | None
) -> dict[int, list[Candidate]]:
    """The candidates by frame, for a batch of one."""
    logits = shares.start_logits[0]
    frames = (logits > START_ABOVE).nonzero()[:, 0].tolist()
    vectors = shares.word_vectors()[0]
    cosines, ids = vocabulary.listed.index.search(vectors[frames], BEST_ROWS)
    found: dict[int, list[Candidate]] = {}
    for t, scores, rows in zip(
        frames, (vocabulary.scale * cosines).tolist(), ids.tolist(), strict=True
    ):
        found[t] = []
        for score, row in zip(scores, rows, strict=True):
            word = vocabulary.listed.words[row]
            rarity = vocabulary.rarity(word)
            if word == UNKNOWN and vocabulary.spare and vocabulary.spare.words:
                word = vocabulary.spare.words[vocabulary.spare.index.search(vectors[[t]], 1)[1]]
            if score > scores[0] - WITHIN_NATS:
                found[t].append(Candidate(word, score, rarity))
    if rescorer is None:
        return found

    bounds = [*word_starts(shares), len(logits)]
    # A word lasts until the next one starts, and the first also takes what comes before it.
    reach = {t: (t if t != bounds[0] else 0, bounds[bisect.bisect(bounds, t)]) for t in frames}
    own = {t: rescorer.own_spelling(*reach[t]) for t in frames}
    new = [
        t
        for t in frames
        if vocabulary.can_spell(own[t]) and all(c.text != own[t] for c in found[t])
    ]
    own_cosines = torch.linalg.vecdot(vocabulary.rows([own[t] for t in new]), vectors[new])
    for t, score in zip(new, (vocabulary.scale * own_cosines).tolist(), strict=True):
        listed = all(map(vocabulary.zipf, own[t].split()))
        found[t].append(Candidate(own[t], score, vocabulary.rarity(own[t]), listed=listed))

    contested = [t for t in frames if len(found[t]) > 1]
    opinions = iter(
        rescorer.scores([Claim(c.text, *reach[t]) for t in contested for c in found[t]])
    )
    return found | {t: [replace(c, subword=next(opinions)) for c in found[t]] for t in contested}


def word_starts(shares: Shares) -> list[int]:
    """The frames at which a word more likely starts than not, for a batch of one."""
    return (shares.start_logits[0] > 0).nonzero()[:, 0].tolist()


def build_lattice(shares: Shares, found: dict[int, list[Candidate]], weights: Weights) -> Lattice:
    """A frame's best candidate takes the whole chance of a start, so doubt never deletes a word."""
    logits = shares.start_logits[0]
    start = torch.nn.functional.logsigmoid(logits).tolist()
    arcs: list[list[Arc]] = [[] for _ in start]
    for t, candidates in found.items():
        scores = [candidate.score(weights) for candidate in candidates]
        offset = start[t] - max(scores)
        arcs[t] = [
            Arc(candidate.text, t, t + 1, score + offset)
            for candidate, score in zip(candidates, scores, strict=True)
        ]
    return Lattice(torch.nn.functional.logsigmoid(-logits).tolist(), arcs)
