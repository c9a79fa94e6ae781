"""The units of an encoder's own CTC layer, and the ways that a spelling splits into them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

from tokenizers import Tokenizer

from wordctc.nn.forward import Floats
from wordctc.text.transcript import Word

WORD_START = "▁"


@dataclass(frozen=True, eq=False)
class Subwords:
    """`pieces[i]` is the text of column i. A piece that begins a word starts with `WORD_START`."""

    pieces: Sequence[str]
    blank: int
    tokenizer: Tokenizer | None = None  # without one, the longest piece that fits comes first
    written: Sequence[str] | None = None  # the pieces in the model's own case, if that differs

    @cached_property
    def ids(self) -> dict[str, int]:
        """The column of each piece that spells something."""
        return {piece: i for i, piece in enumerate(self.pieces) if not piece.startswith("<")}

    @cached_property
    def by_letters(self) -> dict[str, list[int]]:
        """For each piece's letters, the columns that spell them at a word's start or inside it."""
        columns: dict[str, list[int]] = {}
        for column, piece in enumerate(self.pieces):
            if piece in self.ids:
                columns.setdefault(piece.removeprefix(WORD_START), []).append(column)
        return columns

    @cached_property
    def openers(self) -> list[int]:
        """The columns that begin a word."""
        return [column for piece, column in self.ids.items() if piece.startswith(WORD_START)]

    @cached_property
    def longest(self) -> int:
        """How many characters the longest piece has."""
        return max(map(len, self.ids))

    def split(self, text: str) -> list[int]:
        """Split `text` into the columns that the encoder was trained to give for it."""
        if self.tokenizer:
            return list(self.tokenizer.encode(text, add_special_tokens=False).ids)
        ids, rest, place = [], "".join(WORD_START + word for word in text.split()), 0
        while place < len(rest):
            prefixes = (rest[place : place + n] for n in range(self.longest, 0, -1))
            piece = next((prefix for prefix in prefixes if prefix in self.ids), None)
            ids += [self.ids[piece]] if piece else []
            place += len(piece) if piece else 1
        return ids

    def greedy(self, log_probs: Floats) -> str:
        """Decode `log_probs` (T, pieces) by taking the best piece of each frame."""
        best = log_probs.argmax(axis=1).tolist() if len(log_probs) else []
        return self.spell(column for column, _ in groupby(best))

    def greedy_words(self, log_probs: Floats, as_written: bool = False) -> list[Word]:
        """The words of `greedy`, timed in frames. `as_written` keeps the model's own case.

        A word's confidence is the probability of its pieces, each at its best frame.
        """
        texts, nats = (as_written and self.written) or self.pieces, log_probs.max(axis=1)
        words, stop = list[list[tuple[str, int, int, float]]](), 0
        for column, held in groupby(log_probs.argmax(axis=1).tolist()):
            start, stop = stop, stop + len(list(held))
            if column != self.blank and self.pieces[column] in self.ids:
                if texts[column].startswith(WORD_START) or not words:
                    words.append([])
                letters = texts[column].removeprefix(WORD_START)
                words[-1].append((letters, start, stop, float(nats[start:stop].max())))
        return [
            Word("".join(letters), starts[0], stops[-1], math.exp(sum(scores)))
            for letters, starts, stops, scores in (zip(*pieces, strict=True) for pieces in words)
            if any(letters)
        ]

    def spell(self, ids: Iterable[int]) -> str:
        """The text that the pieces in the columns `ids` spell."""
        pieces = (self.pieces[i] for i in ids if self.pieces[i] in self.ids)
        return " ".join("".join(pieces).replace(WORD_START, " ").split())
