"""A back-off n-gram model in ARPA format, read in Python without KenLM."""

import bz2
import gzip
import lzma
import math
import re
import zlib
from array import array
from bisect import bisect_left
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from io import BufferedReader
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from wordctc.errors import InputError

Ngram = tuple[int, ...]  # the numbers of some words, oldest first

MAX_NGRAMS = 50_000_000  # 16 bytes each once read, and twice that while an order is sorted
MAX_LINE_BYTES = 65_536
MAX_PREAMBLE_LINES = 1000  # some toolkits describe the model above \data\
NO_UNKNOWN = -100.0  # log10: KenLM's score for <unk> where the model has none

_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_COUNT = re.compile(rb"ngram (\d{1,2}) ?= ?(\d{1,18})")
_UNKNOWN = 0  # the number of <unk>


class TooLargeError(InputError):
    """A model past `MAX_NGRAMS`, refused from its header."""


class _Order:
    """The n-grams of one length, sorted by a 64-bit hash of their words, as in KenLM."""

    def __init__(self, keys: "array[int]", weights: "array[float]") -> None:
        ranked = np.argsort(keys)
        # One number comes out of a memoryview several times as fast as out of an array.
        self.keys = np.asarray(keys)[ranked].data
        self.weights: Any = np.asarray(weights).reshape(-1, 2)[ranked].ravel().data

    def find(self, ngram: Ngram) -> tuple[float, float] | None:
        """Its log10 probability and back-off weight."""
        place = bisect_left(self.keys, key := hash(ngram))
        if place == len(self.keys) or self.keys[place] != key:
            return None
        return self.weights[2 * place], self.weights[2 * place + 1]


class ArpaModel:
    """Scores are log10 probabilities. `file` is open at its start, and may be compressed."""

    def __init__(self, path: Path, file: BufferedReader) -> None:
        opener = next((o for m, o in _COMPRESSIONS.items() if file.peek().startswith(m)), None)
        reader = _Reader(path, opener(file) if opener else file)
        try:
            self._orders = reader.orders()
        except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
            raise reader.fault(str(error)) from error
        self._numbers, self.order = reader.numbers, len(self._orders)
        self.score = lru_cache(maxsize=100_000)(self._score)  # beams share their histories

    def __contains__(self, word: str) -> bool:
        return self._number(word) != _UNKNOWN

    def words(self) -> list[bytes]:
        return list(self._numbers)

    def start(self) -> Ngram:
        return self._kept((self._numbers[b"<s>"],))

    def _score(self, history: Ngram, word: str) -> tuple[float, Ngram]:
        """The word's score, and the history after it."""
        ngram, backoff = (*history, self._number(word)), 0.0
        for length in range(len(ngram), 0, -1):
            if found := self._orders[length - 1].find(ngram[-length:]):
                return backoff + found[0], self._kept(ngram)
            if length > 1 and (context := self._orders[length - 2].find(ngram[-length:-1])):
                backoff += context[1]
        return backoff + NO_UNKNOWN, self._kept(ngram)

    def _number(self, word: str) -> int:
        return self._numbers.get(word.encode(errors="replace"), _UNKNOWN)

    def _kept(self, ngram: Ngram) -> Ngram:
        return ngram[len(ngram) >= self.order :]


class _Reader:
    """The file's sections in turn. Fields may be parted by spaces as well as tabs."""

    def __init__(self, path: Path, file: Any) -> None:
        self.path, self.line = path, 0
        self.numbers = {b"<unk>": _UNKNOWN, b"<UNK>": _UNKNOWN}
        self.lines = iter(partial(file.readline, MAX_LINE_BYTES), b"")

    def fault(self, cause: str) -> InputError:
        return InputError(
            f"{self.path}:{max(self.line, 1)}: cannot read the language model ({cause}); "
            "give a whole ARPA or KenLM binary file, such as lmplz writes"
        )

    def orders(self) -> list[_Order]:
        rows = self._rows()
        if [b"\\data\\"] not in islice(rows, MAX_PREAMBLE_LINES):
            self.line = 1
            raise self.fault("no \\data\\ line")
        counts: list[int] = []
        while count := _COUNT.fullmatch(b" ".join(row := next(rows, []))):
            if int(count[1]) != len(counts) + 1:
                raise self.fault(f"expected the count of {len(counts) + 1}-grams")
            counts.append(int(count[2]))
        if sum(counts) > MAX_NGRAMS:
            raise TooLargeError(
                f"{self.path}: {sum(counts):,} n-grams, and the limit without kenlm is "
                f"{MAX_NGRAMS:,}; prune the model, or pip install 'wordctc[lm]'"
            )
        orders = []
        for n, promised in enumerate(counts, 1):
            if row != [b"\\%d-grams:" % n]:
                raise self.fault(f"expected \\{n}-grams:")
            order, row = self._section(rows, n)
            if len(order.keys) != promised:
                raise self.fault(f"{len(order.keys):,} {n}-grams, but the header has {promised:,}")
            orders.append(order)
        if not counts or row != [b"\\end\\"]:
            raise self.fault("expected \\end\\" if counts else "expected `ngram 1=` and a count")
        if not self.numbers.keys() >= {b"<s>", b"</s>"}:
            raise self.fault("<s> and </s> are not both among its words")
        return orders

    def _rows(self) -> Iterator[list[bytes]]:
        for line in self.lines:
            self.line += 1
            if row := (line.removeprefix(BOM_UTF8) if self.line == 1 else line).split():
                yield row

    def _section(self, rows: Iterator[list[bytes]], n: int) -> tuple[_Order, list[bytes]]:
        """The n-grams up to the next heading, and that heading."""
        keys, weights, number = array("q"), array("f"), self.numbers.__getitem__
        for row in rows:
            if row[0].startswith(b"\\"):
                return _Order(keys, weights), row
            try:
                log10, backoff = float(row[0]), float(row[-1]) if len(row) == n + 2 else 0.0
                if not (0 < len(row) - n <= 2 and log10 <= 0 and math.isfinite(backoff)):
                    raise ValueError
                if n == 1:
                    self.numbers.setdefault(row[1], len(self.numbers))
                keys.append(hash(tuple(map(number, row[1 : n + 1]))))
            except ValueError:
                expected = f"a log-probability up to 0, {n} word(s) and perhaps a back-off weight"
                raise self.fault(f"expected {expected}") from None
            except KeyError as error:
                word = error.args[0].decode(errors="replace")
                raise self.fault(f"{word[:30]!r} is not among the 1-grams") from None
            weights.append(log10)
            weights.append(backoff)
        raise self.fault("it ends too soon")
