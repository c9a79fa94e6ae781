"""Finding the words that recur in an index, by clustering their embeddings."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import torch
from torch import Tensor

from wordctc.progress import track
from wordctc.search.spans import Claimed, Hit, Nearest, Spans

SHORTEST_SEED_SECONDS = 0.3  # shorter words recur too, but nearly all of them are everyday words
NEIGHBOURS = 48
BATCH_SEEDS = 2048


@dataclass(frozen=True)
class Cluster:
    """Stretches of speech that seem to be the same word, as `Index.discover` returns them.

    `members` are the stretches, each scored by its cosine with the most typical one. `spelling` is
    the subword layer's commonest spelling of them, or None if there is none. `new` says whether the
    model's lexicon lacks that spelling.
    """

    members: tuple[Hit, ...]
    spelling: str | None  # the subword layer's commonest, if the model has that layer
    new: bool  # whether the lexicon lacks that spelling


def discover(
    spans: Spans, nearest: Nearest, similarity: float, least: int, known: Callable[[str], bool]
) -> list[Cluster]:
    """Return clusters of at least `least` members, the largest first. No two members overlap."""
    claimed, clusters = Claimed(spans), []
    for seed, neighbours in _seeds(spans, nearest, similarity, least):
        vector = spans.embed(seed)
        if not all(claimed.is_free(*found) for found in spans.ranked(seed, vector[0])):
            continue
        while True:  # fetch more neighbours until some of them lie outside the cluster
            ranked = spans.ranked(neighbours, vector[0])
            close = list(takewhile(lambda found: found[1].score >= similarity, ranked))
            if len(close) < len(neighbours) or len(close) < NEIGHBOURS:
                break
            (neighbours,) = nearest(vector, 4 * len(close))
            if len(neighbours) == len(close):
                break
        apart = Claimed(spans)
        members = [found for found in close if claimed.is_free(*found) and apart.claim(*found)]
        if len(members) >= least:
            for member in members:
                claimed.claim(*member)
            spelling = _spelling(spans, [span for span, _ in members])
            new = spelling is not None and not all(map(known, spelling.split()))
            clusters.append(Cluster(tuple(hit for _, hit in members), spelling, new))
    return sorted(clusters, key=lambda cluster: -len(cluster.members))


def _seeds(
    spans: Spans, nearest: Nearest, similarity: float, least: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """Yield each unit (1, 2) with enough close neighbours, and those; the most typical first."""
    long_enough = (spans.times.diff()[:, 0] >= SHORTEST_SEED_SECONDS).nonzero()
    seeds = []
    for batch in track((long_enough + torch.tensor([0, 1])).split(BATCH_SEEDS), "comparing"):
        vectors = spans.embed(batch)
        found = nearest(vectors, NEIGHBOURS) if len(batch) else []
        for seed, vector, neighbours in zip(batch, vectors, found, strict=True):
            margins = spans.embed(neighbours) @ vector - similarity
            if (margins >= 0).sum() >= least:
                seeds.append((float(margins.relu().sum()), seed[None], neighbours))
    for _, seed, neighbours in track(sorted(seeds, key=lambda s: -s[0]), "clustering"):
        yield seed, neighbours


def _spelling(spans: Spans, members: Sequence[Sequence[int]]) -> str | None:
    counts = Counter(" ".join(spans.spellings[first:stop]).strip() for first, stop in members)
    del counts[""]
    return max(counts, key=lambda text: (counts[text], " " not in text), default=None)
