"""Drawing training words by frequency, with the lexicon's nearest words as hard negatives."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from wordctc.model.word_ctc import WordCTC
from wordctc.nn.forward import as_floats
from wordctc.vocabulary.row_index import RowIndex
from wordctc.vocabulary.tables import RowTables

FREQUENCY_POWER = 0.5  # flattens the frequencies, so that rare words get their turn
COMMON_WORDS = 1500
NEAREST = 10
CHOSEN = 3  # of each word's nearest
PROBES = 4


class HardNegatives:
    """Finds hard negatives among rows refreshed now and then, since computing them is slow."""

    def __init__(self, head: WordCTC) -> None:
        self.head = head
        weights = 10 ** (FREQUENCY_POWER * np.array(head.lexicon.zipf[: len(head.rows.words)]))
        self._cumulative = np.cumsum(weights / weights.sum())
        self._index: RowIndex | None = None
        self.memory: dict[str, Tensor] = {}  # the rows' weights at the last refresh, for resuming

    def refresh(self) -> None:
        """Index the rows of the current weights."""
        self.memory |= {name: w.clone() for name, w in self.head.rows.state_dict().items()}
        self._take(self.head.row_tables())

    def draw(self, count: int, random: np.random.Generator) -> list[str]:
        """Up to `count` different words of the lexicon."""
        # Common words are often one subword each, which no other word would teach.
        common = random.integers(min(COMMON_WORDS, len(self._cumulative)), size=count // 4)
        by_frequency = np.searchsorted(self._cumulative[:-1], random.random(count - len(common)))
        drawn = np.concatenate([common, by_frequency])
        return [self.head.lexicon.words[i] for i in np.unique(drawn)]

    def around(self, words: Sequence[str], random: np.random.Generator) -> list[str]:
        """The words, and for each a few of those whose rows are nearest to its own."""
        if self._index is None and self.memory:
            weights = {f"rows.{name}": as_floats(w) for name, w in self.memory.items()}
            self._take(self.head.tables_of(weights | {"log_scale": as_floats(self.head.log_scale)}))
        elif self._index is None:
            self.refresh()
        assert self._index is not None
        lexicon = self.head.lexicon
        ids = np.array([lexicon.ids[word] for word in dict.fromkeys(words)], int)
        ids = ids[ids < len(self._places)]  # words past `trained_words` have no place in the index
        _, nearest = self._index.search(self._index.rows[self._places[ids]], NEAREST + 1, PROBES)
        chosen = random.permuted(nearest[:, 1:], axis=1)[:, :CHOSEN]
        return list(dict.fromkeys([*words, *(lexicon.words[i] for i in chosen.flat)]))

    def _take(self, vocabulary: RowTables) -> None:
        self._index = vocabulary.table().row_index
        self._places = self._index.ids.argsort()
