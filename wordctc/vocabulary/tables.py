"""`RowTables`: the indexed embeddings (rows) of a lexicon's words and of added words."""

import heapq
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from safetensors.numpy import save, save_file

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.nn.forward import Floats, normalize
from wordctc.nn.stored_rows import StoredRows
from wordctc.runtime.cache import cached, mapped
from wordctc.runtime.concurrency import Lazy
from wordctc.text.readings import readings
from wordctc.text.wordlist import parse_entry
from wordctc.vocabulary.compiled import CompiledWords, EntryBlock
from wordctc.vocabulary.entry_readings import Reading
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.row_index import EXACT_UP_TO, PROBES, RowIndex

VERSION = 3  # raise it whenever `RowIndex` changes
CACHE_BYTES = 2_000_000_000  # a million rows take a quarter of this
SPARE_HITS = 5  # extra neighbours to fetch, since the nearest may belong to removed entries
BEST_ROWS, BEST_FREQUENT, FREQUENT_WORDS = 8, 3, 3_000
SURE_COSINE = 0.93  # if no row has this cosine with a query, it is searched again with more probes
WIDE_PROBES = 96
BATCH_WORDS = 16_384  # the RNN needs several times the memory of the rows that it returns


class RowTable(NamedTuple):
    """Some words, and the index of their rows, whose ids are places in `words`."""

    words: Sequence[str]
    row_index: RowIndex


class RowTables:
    """The embeddings and indexes in which a model's words are searched, for one set of weights.

    The search chooses among `words`, by default those that the rows were trained for. `on_disk`
    keeps large tables in the disk cache. It suits a saved model, but not weights that still change.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        rows: StoredRows,
        scale: float,
        words: Sequence[str] | None = None,
        on_disk: bool = False,
    ) -> None:
        self.lexicon, self.rows, self.on_disk = lexicon, rows, on_disk
        self.scale = scale  # multiplies a cosine to give a score in nats
        self.alphabet, self.can_spell = rows.alphabet, rows.alphabet.can_spell
        self.table = Lazy(partial(self._table, words or rows.words))
        # When a model with frozen rows decodes `<unk>`, the word is looked up in this larger list.
        spare = partial(self._table, lexicon.words[len(rows.words) - 1 :] if rows.stored else ())
        self.spare = Lazy(spare) if rows.mode == "frozen" and not words else None
        self._added: WeakKeyDictionary[EntryBlock, Lazy[RowTable]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def prepare(self) -> None:
        """Build the lexicon's tables now, so that the first search does not wait for them."""
        self.table()
        self.lexicon.zipf_of("")

    def embed(self, words: Sequence[str]) -> Floats:
        """The rows (words, dim) of any lower-case `words`, known or not."""
        return self.rows(words)

    def candidates(self, queries: Floats) -> list[dict[str, float]]:
        """For each of the `queries` (N, dim), the nearest words with their cosines. The nearest
        frequent words are there too, since their prior probability may put them ahead.
        """
        words, index = self.table()
        cosines, ids = index.search(queries, BEST_ROWS)
        if (doubtful := cosines[:, 0] < SURE_COSINE).any():
            cosines[doubtful], ids[doubtful] = index.search(
                queries[doubtful], BEST_ROWS, WIDE_PROBES
            )
        frequent_cosines, frequent = index.search_first(queries, BEST_FREQUENT, FREQUENT_WORDS)
        scores, rows = (
            np.hstack([cosines, frequent_cosines]).tolist(),
            np.hstack([ids, frequent]).tolist(),
        )
        return [
            {words[i]: cosine for i, cosine in zip(*each, strict=True)}
            for each in zip(rows, scores, strict=True)
        ]

    def added_table(self, block: EntryBlock) -> RowTable:
        """The table of the readings in `block`. It is cached for as long as the block exists."""
        with self._lock:
            if block not in self._added:
                self._added[block] = Lazy(partial(self._list_table, block.readings, block.private))
            table = self._added[block]
        return table()

    def nearest_readings(
        self, words: CompiledWords, queries: Floats, count: int, probes: int = PROBES
    ) -> list[list[tuple[float, Reading]]]:
        """For each of the `queries` (N, dim), the `count` nearest readings of `words` with their
        cosines, best first. In a long list, only `probes` cells of the index are searched.
        """
        hits: list[list[tuple[float, str]]] = [[] for _ in queries]
        for block in filter(lambda block: block.readings, words.blocks):
            keys, index = self.added_table(block)
            spare = 0 if block is words.blocks[-1] else SPARE_HITS
            cosines, ids = index.search(queries, count + spare, probes)
            for found, nearest, rows in zip(hits, cosines.tolist(), ids.tolist(), strict=True):
                found += zip(nearest, (keys[row] for row in rows), strict=True)

        def best(found: list[tuple[float, str]]) -> list[tuple[float, Reading]]:
            chosen: dict[Reading, float] = {}
            for cosine, key in sorted(found, reverse=True):
                if len(chosen) < count and (reading := words.reading(key)):
                    chosen.setdefault(reading, cosine)
            return [(cosine, reading) for reading, cosine in chosen.items()]

        return list(map(best, hits))

    def nearest_words(self, text: str, added: CompiledWords, count: int) -> list[tuple[str, float]]:
        """The `count` words of the lexicon or of `added` nearest to `text`, with their cosines."""
        try:
            query = self.embed(readings(parse_entry(text), added.alphabet)[:1])
        except InputError as error:
            raise InputError(f"{text}: {error}") from None
        words, index = self.table()
        (cosines,), (ids,) = index.search(query, count, WIDE_PROBES)
        (entries,) = self.nearest_readings(added, query, count, WIDE_PROBES)
        found = [(c, words[i]) for c, i in zip(cosines.tolist(), ids.tolist(), strict=True)]
        found += [(cosine, reading.entry.text) for cosine, reading in entries]
        best = {word: cosine for cosine, word in sorted(found)}
        return heapq.nlargest(count, best.items(), key=lambda pair: pair[1])

    def _list_table(self, by_key: Mapping[str, Sequence[Reading]], private: bool) -> RowTable:
        spoken = [same[0] for same in by_key.values()]
        offsets = {
            i: reading.entry.sound.offset
            for i, reading in enumerate(spoken)
            if reading.is_taught and reading.entry.sound
            # A word that was taught to a model with rows of another size keeps only its spelling.
            if len(reading.entry.sound.offset) == self.rows.dim
        }
        table = self._table([reading.spoken for reading in spoken], offsets, private)
        return table._replace(words=list(by_key))

    def _recalled(self, words: Sequence[str]) -> Floats:
        """Like `embed`, but copy the rows that the lexicon's table has, often half of a list's."""
        known, index = self.table()
        ids = (self.lexicon.ids.get(word, len(known)) for word in words)
        found = {n: i for n, i in enumerate(ids) if i < len(known) and known[i] == words[n]}
        new = [n for n in range(len(words)) if n not in found]
        rows = np.empty((len(words), self.rows.dim), np.float32)
        rows[list(found)] = index.rows[index.places[list(found.values())]]
        rows[new] = self.embed([words[n] for n in new])
        return rows

    def _table(
        self,
        words: Sequence[str],
        offsets: Mapping[int, Sequence[float]] = {},
        private: bool = False,
    ) -> RowTable:
        def build() -> RowIndex:
            rows = np.empty((len(words), self.rows.dim), np.float32)
            embed = self._recalled if self.table.is_made else self.embed
            # Words that begin alike share most of the RNN's work, so they go in one batch.
            order = np.array(sorted(range(len(words)), key=words.__getitem__))
            for first in range(0, len(words), BATCH_WORDS):
                batch = order[first : first + BATCH_WORDS]
                rows[batch] = embed([words[i] for i in batch.tolist()])
            for i, offset in offsets.items():
                rows[i] = normalize(rows[i] + offset)
            return RowIndex.build(rows)

        if private or not self.on_disk or len(words) <= EXACT_UP_TO:
            return RowTable(words, build())
        weights, spellings = save(dict(self.rows.weights)), "\n".join(words).encode()
        key = fingerprint(VERSION, weights, self.alphabet, spellings, *offsets.items())
        index = cached(
            f"rows/{key}.safetensors",
            build,
            write=lambda index, path: save_file(vars(index), path),
            read=lambda path: RowIndex(**mapped(path)),
            limit=CACHE_BYTES,
        )
        return RowTable(words, index)
