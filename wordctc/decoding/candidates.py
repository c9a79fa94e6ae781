"""The lexicon's few best words at each frame where a word may start."""

import bisect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from wordctc.decoding.index import RowIndex
from wordctc.decoding.lattice import Arc, Lattice
from wordctc.decoding.rescoring import Claim, Rescorer
from wordctc.decoding.starts import LEAST_CHANCE
from wordctc.decoding.weights import Weights
from wordctc.embedding.frames import Shares
from wordctc.text.spelling import UNKNOWN

BEST_ROWS = 8
WITHIN_NATS = 7.0  # of the best row; no prior or second opinion makes up for more
SO_FAR = Weights(head=0.5, rarity=1.0, unlisted=2.0)  # a rough score, before rescoring
BEHIND_NATS = 2.0


@dataclass(frozen=True)
class Listed:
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

    def candidate(self, text: str, cosine: float) -> "Candidate":
        """One or more words, whose row has this cosine with what was heard."""
        zipfs = [self.zipf(word) for word in text.split()]
        return Candidate(text, self.scale * cosine, cosine, rarity_of(zipfs), listed=all(zipfs))


@dataclass(frozen=True)
class Candidate:
    """A word that may start at a frame, and the evidence for it."""

    text: str
    head: float  # nats
    cosine: float  # with its own row
    rarity: float  # −log10 of how often it is said
    subword: float = 0.0  # nats
    listed: bool = True

    def score(self, weights: Weights) -> float:
        heard = weights.head * self.head + weights.subword * self.subword
        return heard - weights.rarity * self.rarity - (0.0 if self.listed else weights.unlisted)


def rarity_of(zipfs: Sequence[float]) -> float:
    """−log10 of how often words of these Zipf frequencies are said, one after another."""
    return sum(9 - zipf for zipf in zipfs)


def find_candidates(
    shares: Shares, vocabulary: Vocabulary, rescorer: Rescorer | None
) -> dict[int, list[Candidate]]:
    """The candidates by frame, for a batch of one."""
    frames = (shares.start_logits[0].sigmoid() > LEAST_CHANCE).nonzero()[:, 0].tolist()
    vectors = shares.word_vectors()[0]
    cosines, ids = vocabulary.listed.index.search(vectors[frames], BEST_ROWS)
    found: dict[int, list[Candidate]] = {t: [] for t in frames}
    for t, nearest, rows in zip(frames, cosines.tolist(), ids.tolist(), strict=True):
        for cosine, row in zip(nearest, rows, strict=True):
            if vocabulary.scale * (nearest[0] - cosine) < WITHIN_NATS:
                candidate = vocabulary.candidate(vocabulary.listed.words[row], cosine)
                if candidate.text == UNKNOWN and vocabulary.spare:
                    candidate = _looked_up(candidate, vectors[t], vocabulary.spare)
                found[t].append(candidate)
    return _rescored(found, shares, vectors, vocabulary, rescorer) if rescorer else found


def _rescored(
    found: dict[int, list[Candidate]],
    shares: Shares,
    vectors: Tensor,
    vocabulary: Vocabulary,
    rescorer: Rescorer,
) -> dict[int, list[Candidate]]:
    """With the subword layer's own spellings among the candidates, and its opinion of each."""
    bounds = [*(shares.start_logits[0] > 0).nonzero()[:, 0].tolist(), len(vectors)]
    # A word lasts until the next one starts, and the first also takes what comes before it.
    reach = {t: (t if t != bounds[0] else 0, bounds[bisect.bisect(bounds, t)]) for t in found}
    own = {t: text for t in found if vocabulary.can_spell(text := rescorer.own_spelling(*reach[t]))}
    new = [t for t, text in own.items() if all(c.text != text for c in found[t])]
    cosines = torch.linalg.vecdot(vocabulary.rows([own[t] for t in new]), vectors[new])
    for t, cosine in zip(new, cosines.tolist(), strict=True):
        found[t].append(vocabulary.candidate(own[t], cosine))

    # The layer will favour its own spelling, so a word that is well behind that already has lost.
    for t, text in own.items():
        bar = next(c for c in found[t] if c.text == text).score(SO_FAR) - BEHIND_NATS
        found[t] = [candidate for candidate in found[t] if candidate.score(SO_FAR) > bar]
    contested = [t for t in found if len(found[t]) > 1]
    claims = [Claim(candidate.text, *reach[t]) for t in contested for candidate in found[t]]
    opinions = iter(rescorer.scores(claims))
    return found | {t: [replace(c, subword=next(opinions)) for c in found[t]] for t in contested}


def _looked_up(unknown: Candidate, vector: Tensor, spare: Listed) -> Candidate:
    """`<unk>` as the nearest spare word. With none, it gives way to any added word."""
    if not spare.words:
        return replace(unknown, cosine=-1.0)
    cosine, row = spare.index.search(vector[None], 1)
    return replace(unknown, text=spare.words[int(row)], cosine=float(cosine))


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
