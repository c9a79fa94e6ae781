"""The spans nearest to a vector, by faiss: exactly, by hashing, or from compressed vectors."""

from typing import Any, Literal

import torch
from torch import Tensor

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.runtime.cache import cached
from wordctc.search.spans import Spans

Method = Literal["exact", "lsh", "compressed"]

VERSION = 1  # part of the cache key, so raise it whenever `_build` changes
CACHE_BYTES = 4_000_000_000
EXACT_UP_TO = 150_000  # about 15 hours of speech
HASH_BITS = 512
SAMPLE_PER_CELL = 40
LEAST_SAMPLE = 10_000
PROBES = 64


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
        self._spans, faiss, large = spans, require_faiss(), len(spans.vectors) > EXACT_UP_TO
        method = method or ("compressed" if large else "exact")
        if method == "exact" or not large:
            self._index = _build(spans, method)
            return
        # faiss does not validate the files that it reads, so they stay out of shareable indexes.
        self._index = cached(
            f"nearest/{fingerprint(VERSION, method, key)}.faiss",
            lambda: _build(spans, method),
            write=lambda index, path: faiss.write_index(index, str(path)),
            read=lambda path: faiss.read_index(str(path)),
            limit=CACHE_BYTES,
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
        index.nprobe = PROBES
        size = max(LEAST_SAMPLE, SAMPLE_PER_CELL * cells) * spans.longest_run
        generator = torch.Generator().manual_seed(0)
        sample = spans.from_numbers(
            torch.randint(count * spans.longest_run, [size], generator=generator)
        )
        index.train(spans.embed(sample[spans.exist(sample)]).numpy())
    for numbers, vectors in spans.numbered():
        index.add_with_ids(vectors.numpy(), numbers.numpy())
    return index
