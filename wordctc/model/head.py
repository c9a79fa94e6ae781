"""The word head as recognition uses it: its words, its rows and its search, all in NumPy."""

import json
import math
import threading
from abc import ABC, abstractmethod
from dataclasses import asdict

import numpy as np
from safetensors import safe_open
from safetensors.numpy import load

from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.encoders.subword_layer import StoredLayer
from wordctc.errors import InputError
from wordctc.model import folder as folders
from wordctc.model.folder import HeadConfig, ModelConfig, ModelFolder
from wordctc.nn.forward import Floats, Weights, normalize, under
from wordctc.nn.stored_acoustic import ChunkOutput, embed_chunk
from wordctc.nn.stored_rows import StoredRows
from wordctc.recognizers.word_head.search import WordSearch
from wordctc.vocabulary.compiled import AddReport, CompiledWords, Lines
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.tables import RowTables
from wordctc.vocabulary.vocabulary import Vocabulary

DESCENT_CORRELATION = 0.7  # the oldest copies of the shipped head have 0.85 with today's

_swapping = threading.Lock()


class Head(ABC):
    """A `StoredHead`, or a `WordCTC`, whose weights may still be learning."""

    input_dim: int
    config: HeadConfig
    lexicon: Lexicon
    added: CompiledWords  # replaced whole on any change, so that threads can share it

    @abstractmethod
    def content(self) -> bytes:
        """The head's weights, as the content of a safetensors file."""

    @abstractmethod
    def embed_chunk(self, inputs: Floats) -> ChunkOutput:
        """Run the acoustic network on (T, input_dim)."""

    @abstractmethod
    def row_tables(self) -> RowTables:
        """The lexicon's words with their output rows."""

    @abstractmethod
    def part_weight(self) -> Floats:
        """(dim, width): the acoustic network's last layer, which gives each frame its vector."""

    def compile_words(self, lines: Lines) -> CompiledWords:
        """Read a word list's `lines` and compute their rows, for any number of calls to use."""
        if isinstance(lines, CompiledWords) and lines.alphabet == self.added.alphabet:
            words = self._checked(lines)
        else:
            words = self._checked(CompiledWords(self.lexicon, self.added.alphabet).plus(lines))
        for block in words.blocks:
            self.row_tables().added_table(block)
        return words

    def add_words(self, entries: Lines) -> AddReport:
        """Add `entries`, which are a word list's lines or its `Path`. No weight changes."""
        with _swapping:
            self.added = self._checked(self.added.plus(entries))
            return self.added.report

    def remove_words(self, words: Lines) -> list[str]:
        """Take added `words` out again, and return those that were there."""
        with _swapping:
            self.added, removed = self.added.minus(words)
            return removed

    def knows(self, word: str) -> bool:
        """Whether the lexicon or an added word has this spelling."""
        return word in self.lexicon.ids or self.added.reading(word) is not None

    def search(self, rescore: bool = False) -> WordSearch:
        """The search over the lexicon, weighted to work with a subword layer if `rescore`."""
        weights = self.config.decoding.rescored if rescore else self.config.decoding.alone
        return WordSearch(self.row_tables(), weights, judged=_is_judged(self.part_weight()))

    def vocabulary(self, lines: Lines = (), boost: float | None = None) -> Vocabulary:
        """The added words as they are now, and `lines` for one call alone."""
        lists = self.words_for_one_call(lines), self.added
        return Vocabulary(self.row_tables(), [*filter(None, lists)], boost or 0.0)

    def words_for_one_call(self, lines: Lines) -> CompiledWords:
        """As `compile_words`, but log the refusals, since the caller never sees the report."""
        if (words := self.compile_words(lines)) is not lines:
            words.report.log_refusals()
        return words

    def _checked(self, words: CompiledWords) -> CompiledWords:
        if self.config.rows == "random" and (words or words.report.known):
            raise InputError("a model with random rows cannot take added words")
        return words

    def files(
        self,
        encoder: EncoderConfig | None = None,
        layer: StoredLayer | None = None,
        phones: PhoneModel | None = None,
        updates: LowRankUpdates | None = None,
        published: bool = False,
    ) -> dict[str, bytes]:
        """The content of a model folder with this head."""
        parts = layer.config if layer else None, bool(phones), updates.config if updates else None
        model = ModelConfig(folders.FORMAT, encoder, self.input_dim, self.config, *parts, published)
        entries = (json.dumps(entry.record(), ensure_ascii=False) + "\n" for entry in self.added)
        extras = {folders.LAYER: layer, folders.PHONE_LAYER: phones, folders.UPDATES: updates}
        return {name: part.content for name, part in extras.items() if part} | {
            folders.HEAD: self.content(),
            folders.LEXICON: self.lexicon.to_bytes(),
            folders.ADDED: "".join(entries).encode(),
            folders.CONFIG: f"{json.dumps(asdict(model), indent=2, ensure_ascii=False)}\n".encode(),
        }

    def _tables_of(self, rows: Weights, log_scale: float, on_disk: bool) -> RowTables:
        """The tables for the output layer's weights, kept in the disk cache if `on_disk`."""
        trained = self.lexicon.words[: self.config.trained_words]
        stored = StoredRows(rows, self.added.alphabet, self.config.rows, trained)
        return RowTables(self.lexicon, stored, math.exp(log_scale), on_disk=on_disk)


class StoredHead(Head):
    """The head of a model folder; by default, the shipped one."""

    def __init__(self, folder: ModelFolder | None = None) -> None:
        folder = folder or ModelFolder(folders.DEFAULT_MODEL)
        self.input_dim, self.config = folder.config.input_dim, folder.config.head
        self.lexicon = folder.lexicon()
        alphabet = self.config.alphabet_for(self.lexicon)
        self.added = CompiledWords(self.lexicon, alphabet).plus(folder.entries())
        with folder.reading(folders.HEAD) as self._content:
            weights = {k: v.astype(np.float32) for k, v in load(self._content).items()}
            self._spoken, rows = under("spoken", weights), under("rows", weights)
            self._tables = self._tables_of(rows, float(weights["log_scale"]), on_disk=True)
            # Weights that do not fit the settings should fail now, and not on the first speech.
            parts, _ = self.embed_chunk(np.zeros((1, self.input_dim), np.float32))
            if not parts.shape == self._tables.embed(alphabet[:1]).shape == (1, self.config.dim):
                raise InputError(f"expected vectors of size {self.config.dim}")

    def content(self) -> bytes:
        return self._content

    def embed_chunk(self, inputs: Floats) -> ChunkOutput:
        return embed_chunk(inputs, self._spoken, self.config.network)

    def row_tables(self) -> RowTables:
        return self._tables

    def part_weight(self) -> Floats:
        return self._spoken["part.weight"]


def _is_judged(weight: Floats) -> bool:
    """Whether a head descends from the shipped one, whose cosines the judge has learned from.

    No model folder records that, but the weights show it. A new network orders its hidden units at
    random, so its last layer has next to no correlation with the shipped one, even if it is trained
    towards the same rows. Further training keeps that order.
    """
    stored = safe_open(folders.DEFAULT_MODEL / folders.HEAD, "np")
    shipped = stored.get_tensor("spoken.part.weight")
    if weight.shape != shipped.shape:
        return False
    return bool(normalize(weight.ravel()) @ normalize(shipped.ravel()) > DESCENT_CORRELATION)
