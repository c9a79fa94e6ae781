"""Drawing training words by frequency, with the lexicon's nearest words as hard negatives."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor, nn

from wordctc.model.word_ctc import WordCTC
from wordctc.text.spelling import words_of
from wordctc.vocabulary.row_index import RowIndex

FREQUENCY_POWER = 0.5  # flattens the frequencies, so that rare words get their turn
COMMON_WORDS = 1500
NEAREST = 10
CHOSEN = 3  # how many of a word's nearest neighbours join it in a batch
NEGATIVE_PROBES = 4
FRAMES_MULTIPLE = 8  # so that a CPU compiles its kernels for only a few shapes


class HardNegatives:
    """Finds hard negatives among rows refreshed now and then, since computing them is slow.

    Only tied rows need them. Stored rows all take part in every softmax.
    """

    def __init__(self, head: WordCTC) -> None:
        self.head = head
        weights = 10 ** (FREQUENCY_POWER * np.array(head.lexicon.zipf[: len(head.rows.words)]))
        self._cumulative = np.cumsum(weights / weights.sum())
        self._index: RowIndex | None = None
        self.memory: dict[str, Tensor] = {}  # the rows' weights at the last refresh, for resuming

    def refresh(self) -> None:
        """Index the rows of the current weights."""
        if self.head.rows.mode == "tied":
            self.memory |= {name: w.clone() for name, w in self.head.rows.state_dict().items()}
            self._index = self.head.row_tables().table().row_index

    def ctc_loss(
        self, frames: Tensor, lengths: Tensor, texts: Sequence[str], random: np.random.Generator
    ) -> Tensor:
        """The head's loss on (N, T, input_dim), against hard negatives for the words of `texts`."""
        head, said = self.head, words_of(" ".join(texts))
        negatives = self.around(said, random) if head.rows.mode == "tied" else ()
        frames = nn.functional.pad(frames, (0, 0, 0, -frames.shape[1] % FRAMES_MULTIPLE))
        return head.loss(frames.to(head.log_scale.device), lengths, texts, negatives)

    def draw(self, count: int, random: np.random.Generator) -> list[str]:
        """Up to `count` different words of the lexicon."""
        # Common words are often one subword each, which no other word would teach.
        common = random.integers(min(COMMON_WORDS, len(self._cumulative)), size=count // 4)
        by_frequency = np.searchsorted(self._cumulative[:-1], random.random(count - len(common)))
        drawn = np.concatenate([common, by_frequency])
        return [self.head.lexicon.words[i] for i in np.unique(drawn)]

    def around(self, words: Sequence[str], random: np.random.Generator) -> list[str]:
        """The words, and for each a few of those whose rows are nearest to its own."""
        if self._index is None:  # a resumed run goes on with the rows of its last refresh
            tables = self.head.make_tables(self.memory) if self.memory else self.head.row_tables()
            self._index = tables.table().row_index
        lexicon, index = self.head.lexicon, self._index
        ids = np.array([lexicon.ids[word] for word in dict.fromkeys(words)], int)
        ids = ids[ids < len(index.places)]  # words past `trained_words` have no place in the index
        _, nearest = index.search(index.rows[index.places[ids]], NEAREST + 1, NEGATIVE_PROBES)
        chosen = random.permuted(nearest[:, 1:], axis=1)[:, :CHOSEN]
        return list(dict.fromkeys([*words, *(lexicon.words[i] for i in chosen.flat)]))
