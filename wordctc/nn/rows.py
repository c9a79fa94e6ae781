"""The output layer: each word's row, from a character RNN over its spelling or from a table."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordctc.nn.acoustic import states_of
from wordctc.nn.stored_rows import RNN_BATCH_WORDS, Alphabet, Mode
from wordctc.settings import require
from wordctc.text.spelling import UNKNOWN

SPELLING_KEYS = ("dim", "letter_width")  # the keys of `head` that shape the character RNN
LETTER_DIM = 32
BATCH_MULTIPLE = 8  # so that a CPU compiles its kernels for only a few shapes


class CharRNN(nn.Module):
    """A BiLSTM whose states are summed over the letters.

    The sum makes a word's vector a bag of its letters in context. A word's frames can then each
    supply their own share, and a spelling never met in training lands where its parts put it.
    """

    def __init__(self, alphabet: str, dim: int, letter_width: int) -> None:
        super().__init__()
        self.alphabet, self.dim, self.letter_width = Alphabet(alphabet), dim, letter_width
        self.can_spell = self.alphabet.can_spell
        self.letters = nn.Embedding(len(alphabet), LETTER_DIM)
        self.rnn = nn.LSTM(LETTER_DIM, letter_width, bidirectional=True)
        self.output = nn.Linear(2 * letter_width, dim)

    def forward(self, words: Sequence[str]) -> Tensor:
        """(words, dim) unit vectors, for words or phrases."""
        vectors = self._spelt([word.replace(" ", "") for word in words])
        phrases = {i: word.split() for i, word in enumerate(words) if " " in word.strip()}
        if not phrases:
            return vectors
        # A phrase's row adds its words' rows to that of its letters as one word, which counts for
        # more in a short phrase, since that is often recognised as one word.
        # A word's acoustic vector is about as long as the root of its number of letters.
        parts = [part for phrase in phrases.values() for part in phrase]
        owners = torch.tensor([i for i, phrase in phrases.items() for _ in phrase])
        lengths = vectors.new_tensor([len(part) ** 0.5 for part in parts])
        weights = vectors.new_ones(len(words))
        weights[list(phrases)] = vectors.new_tensor(
            [len("".join(phrase)) ** 0.5 / (len(phrase) - 1) for phrase in phrases.values()]
        )
        sums = (weights[:, None] * vectors).index_add(
            0, owners.to(vectors.device), lengths[:, None] * self._spelt(parts)
        )
        return nn.functional.normalize(sums, dim=1)

    def _spelt(self, words: Sequence[str]) -> Tensor:
        """(words, dim) unit vectors, for words with no spaces."""
        # Words of one length go together: with no padding, a row depends on its spelling alone.
        by_length = defaultdict(list)
        for i, word in enumerate(words):
            by_length[len(word)].append(i)
        vectors = self.output.weight.new_empty(len(words), self.dim)
        for places in by_length.values():
            for first in range(0, len(places), RNN_BATCH_WORDS):
                batch = places[first : first + RNN_BATCH_WORDS]
                ids = torch.from_numpy(self.alphabet.ids([words[i] for i in batch]))
                ids = ids.view(len(batch), -1).T.to(vectors.device)  # (letters, words)
                ids = nn.functional.pad(ids, (0, -len(batch) % BATCH_MULTIPLE))
                summed = self.output(states_of(self.rnn, self.letters(ids)).sum(dim=0))
                vectors[batch] = summed[: len(batch)].to(vectors.dtype)
        return nn.functional.normalize(vectors, dim=1)

    @torch.no_grad()
    def start_from(self, other: "CharRNN") -> None:
        """Copy another RNN's weights. A letter that the other lacks keeps its own embedding."""
        for key in SPELLING_KEYS:
            ours, saved = getattr(self, key), getattr(other, key)
            require(ours == saved, f"head.{key} is {ours}, but that of the saved model is {saved}")
        self.rnn.load_state_dict(other.rnn.state_dict())
        self.output.load_state_dict(other.output.state_dict())
        for row, letter in zip(self.letters.weight, self.alphabet, strict=True):
            if letter in other.alphabet:
                row.copy_(other.letters.weight[other.alphabet.index(letter)])


class Rows(nn.Module):
    """Unit rows for words, in the five ways of Settle et al. 2019 and Collobert et al. 2020.

    Tied rows come from the character RNN, which trains with them. In the other modes the RNN is
    fixed, `trained` words and `<unk>` have stored rows, and the RNN supplies only added words'.
    """

    def __init__(self, spelling: CharRNN, mode: Mode, trained: Sequence[str]) -> None:
        super().__init__()
        self.spelling, self.mode = spelling, mode
        self.words = trained if mode == "tied" else [*trained, UNKNOWN]  # what a search can write
        self.stored = {} if mode == "tied" else {word: i for i, word in enumerate(trained)}
        if mode != "tied":
            spelling.requires_grad_(False)
            scale = spelling.dim**-0.5
            self.unknown = nn.Parameter(scale * torch.randn(1, spelling.dim))
            self.table = nn.Parameter(scale * torch.randn(len(trained), spelling.dim))
            self.table.requires_grad_(mode != "frozen")

    def forward(self, words: Sequence[str]) -> Tensor:
        """(words, dim)."""
        if self.mode == "tied":
            return self.spelling(words)
        spelt = [word for word in words if word not in self.stored and word != UNKNOWN]
        table = torch.cat([self.table, self.unknown, self.spelling(spelt)])
        places = self.stored | {
            word: i for i, word in enumerate([UNKNOWN, *spelt], len(self.table))
        }
        return nn.functional.normalize(table[[places[word] for word in words]], dim=1)

    def target(self, word: str) -> str:
        """The training label for `word`, which is `<unk>` if it has no stored row."""
        return word if self.mode == "tied" or word in self.stored else UNKNOWN

    @torch.no_grad()
    def start_from(self, saved: "Rows") -> None:
        """Copy another layer's character RNN, and its rows unless ours are meant to be random."""
        self.spelling.start_from(saved.spelling)
        if self.stored and (self.mode != "random" or saved.mode == "random"):
            self.table.copy_(saved(list(self.stored)))
        if self.stored and saved.stored:
            self.unknown.copy_(saved.unknown)

    def drift(self, words: Sequence[str]) -> Tensor:
        """The mean squared distance of these words' stored rows from the character RNN's."""
        stored = [word for word in dict.fromkeys(words) if word in self.stored]
        return (self(stored) - self.spelling(stored)).square().sum() / max(1, len(stored))
