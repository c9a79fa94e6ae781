"""An index in memory: its spans, which are runs of units, and finding the nearest with faiss."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from sys import intern
from typing import Any, Literal

import torch
from torch import Tensor

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.runtime.cache import cached
from wordctc.search.store import Indexed
from wordctc.search.units import Units

LONGEST_PAUSE_SECONDS = 1.0  # between two units of one span
BLOCK_UNITS = 50_000

Method = Literal["exact", "lsh", "compressed"]

FAISS_LAYOUT = 1  # part of the cache key, so raise it whenever `_build` changes
FAISS_CACHE_BYTES = 4_000_000_000
MOST_EXACT_UNITS = 150_000  # about 15 hours of speech
HASH_BITS = 512
VECTORS_PER_CELL = 40
LEAST_SAMPLE = 10_000
PROBED_CELLS = 64


@dataclass(frozen=True)
class Hit:
    """A stretch of speech that a search found.

    `id` names the recording, `start` and `end` are seconds from the start of that recording, and
    `score` is the cosine with the query.
    """

    id: str
    start: float
    end: float
    score: float  # its cosine with the query


class Spans:
    """All the spans of an index. A span is a pair (first unit, last unit + 1).

    faiss needs one integer for each, so a span of up to `longest_run` units also has a number.
    """

    def __init__(
        self, shards: Iterable[tuple[list[Indexed], Units]], dim: int, longest_run: int
    ) -> None:
        sources, parts = [], []
        for more, units in shards:
            sources += more
            parts.append(units._replace(spellings=list(map(intern, units.spellings))))
        units, self.longest_run = Units.join(parts, dim), longest_run
        counts = torch.tensor([source.units for source in sources], dtype=torch.long)
        owners = torch.arange(len(sources)).repeat_interleave(counts)
        # A file that changed was indexed again, and only its last version counts.
        latest = {source.place: i for i, source in enumerate(sources)}
        if len(latest) < len(sources):
            kept = torch.isin(owners, torch.tensor(list(latest.values())))
            spellings = list(compress(units.spellings, kept.tolist()))
            units, owners = Units(units.vectors[kept], units.times[kept], spellings), owners[kept]
        self.sources, self.owners = sources, owners
        self.vectors, self.times, self.spellings = units
        pauses = self.times[1:, 0] - self.times[:-1, 1] > LONGEST_PAUSE_SECONDS
        breaks = torch.nn.functional.pad(pauses | (owners.diff() != 0), (1, 0))
        self._stretches = breaks.cumsum(dim=0)  # a span's units must all share this number

    def numbered(self) -> Iterator[tuple[Tensor, Tensor]]:
        """Yield the numbers and vectors of all spans of up to `longest_run` units, in blocks."""
        size = len(self.vectors) * self.longest_run
        for first in range(0, size, BLOCK_UNITS):
            numbers = torch.arange(first, min(size, first + BLOCK_UNITS))
            numbers = numbers[self.exist(self.from_numbers(numbers))]
            yield numbers, self.embed(self.from_numbers(numbers))

    def from_numbers(self, numbers: Tensor) -> Tensor:
        """Turn span numbers (n,) into spans (n, 2)."""
        firsts = numbers // self.longest_run
        return torch.stack([firsts, firsts + 1 + numbers % self.longest_run], dim=1)

    def exist(self, spans: Tensor) -> Tensor:
        """Return (n,): whether each span lies within one recording and has no long pause."""
        firsts, stops = spans.T
        inside = (firsts >= 0) & (firsts < stops) & (stops <= len(self.vectors))
        return inside & (self._stretches[firsts * inside] == self._stretches[(stops - 1) * inside])

    def embed(self, spans: Tensor) -> Tensor:
        """Return each span's unit vector (n, dim), which is the normalised sum of its units."""
        firsts, stops = spans.T
        sums = self.vectors[firsts].float()
        for step in range(1, int((stops - firsts).max()) if len(spans) else 0):
            longer = (firsts + step < stops).nonzero()[:, 0]
            sums.index_add_(0, longer, self.vectors[firsts[longer] + step].float())
        return torch.nn.functional.normalize(sums, dim=1)

    def ranked(self, spans: Tensor, query: Tensor) -> Iterator[tuple[Sequence[int], Hit]]:
        """Yield each valid span with its `Hit`, the nearest to `query` (dim,) first."""
        spans = spans[self.exist(spans)]
        scores, order = (self.embed(spans) @ query).sort(descending=True, stable=True)
        firsts, stops = spans[order].T
        columns = spans[order], self.owners[firsts], self.times[firsts, 0], self.times[stops - 1, 1]
        for span, owner, start, end, score in zip(
            *(column.tolist() for column in (*columns, scores)), strict=True
        ):
            yield span, Hit(self.sources[owner].id, round(start, 3), round(end, 3), round(score, 4))


class Claimed:
    """The stretches that are already in a result, so that overlapping ones can be left out."""

    def __init__(self, spans: Spans) -> None:
        self._owners = spans.owners.numpy()
        self._hits: dict[int, list[Hit]] = {}

    def is_free(self, span: Sequence[int], hit: Hit) -> bool:
        others = self._hits.get(self._owners[span[0]], ())
        return not any(hit.start < other.end and other.start < hit.end for other in others)

    def claim(self, span: Sequence[int], hit: Hit) -> bool:
        """Take a stretch unless it overlaps one that was taken, and say whether it was free."""
        if free := self.is_free(span, hit):
            self._hits.setdefault(self._owners[span[0]], []).append(hit)
        return free


def require_faiss() -> Any:
    """Import faiss, or raise an error that says how to install it."""
    try:
        import faiss
    except ImportError as error:
        raise InputError("searching needs faiss: pip install 'wordctc[search]'") from error
    return faiss


class Nearest:
    """Finds the spans nearest to a vector. The caller then scores these candidates exactly."""

    def __init__(self, spans: Spans, method: Method | None, key: object) -> None:
        """`key` identifies the spans in the disk cache, which keeps a large faiss structure."""
        self._spans, faiss, large = spans, require_faiss(), len(spans.vectors) > MOST_EXACT_UNITS
        method = method or ("compressed" if large else "exact")
        if method == "exact" or not large:
            self._index = _build(spans, method)
            return
        # faiss does not validate the files that it reads, so they stay out of shareable indexes.
        self._index = cached(
            f"nearest/{fingerprint(FAISS_LAYOUT, method, key)}.faiss",
            lambda: _build(spans, method),
            write=lambda index, path: faiss.write_index(index, str(path)),
            read=lambda path: faiss.read_index(str(path)),
            limit=FAISS_CACHE_BYTES,
        )

    def __call__(self, queries: Tensor, k: int) -> list[Tensor]:
        """Return up to `k` spans (k, 2) for each of `queries` (queries, dim)."""
        _, numbers = self._index.search(queries.numpy(), min(k, self._index.ntotal))
        return [self._spans.from_numbers(row[row >= 0]) for row in torch.from_numpy(numbers)]


def _build(spans: Spans, method: Method) -> Any:
    faiss, (count, dim) = require_faiss(), spans.vectors.shape
    if method == "lsh":  # the signs of random projections, as in Settle et al. 2017
        index = faiss.IndexIDMap(faiss.IndexLSH(dim, HASH_BITS))
    elif method == "exact" or count < LEAST_SAMPLE:  # too few vectors to train a quantiser on
        index = faiss.IndexIDMap(faiss.IndexFlatIP(dim))
    else:
        cells = round(count**0.5 / 2)
        codes = dim if dim % 2 else dim // 2  # each code has four bits
        index = faiss.index_factory(dim, f"IVF{cells},PQ{codes}x4fs", faiss.METRIC_INNER_PRODUCT)
        index.nprobe = PROBED_CELLS
        size = max(LEAST_SAMPLE, VECTORS_PER_CELL * cells) * spans.longest_run
        generator = torch.Generator().manual_seed(0)
        numbers = torch.randint(count * spans.longest_run, [size], generator=generator)
        sample = spans.from_numbers(numbers)
        index.train(spans.embed(sample[spans.exist(sample)]).numpy())
    for numbers, vectors in spans.numbered():
        index.add_with_ids(vectors.numpy(), numbers.numpy())
    return index
