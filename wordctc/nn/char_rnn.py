"""The character RNN, which turns any spelling into a unit vector."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordctc.errors import InputError
from wordctc.nn.recurrent import states_of
from wordctc.nn.stored_rows import BATCH_WORDS, Alphabet

LETTER_DIM = 32
BATCH_MULTIPLE = 8  # a CPU compiles a kernel for each new shape, which takes longer than to run it


class CharRNN(nn.Module):
    """A BiLSTM whose states are summed over the letters.

    The sum makes a word's vector a bag of its letters in context. A word's frames can then each
    supply their own share, and a spelling never met in training lands where its parts put it.
    """

    def __init__(self, alphabet: str, dim: int, hidden: int) -> None:
        super().__init__()
        self.alphabet, self.dim = Alphabet(alphabet), dim
        self.can_spell = self.alphabet.can_spell
        self.letters = nn.Embedding(len(alphabet), LETTER_DIM)
        self.rnn = nn.LSTM(LETTER_DIM, hidden, bidirectional=True)
        self.output = nn.Linear(2 * hidden, dim)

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
            for first in range(0, len(places), BATCH_WORDS):
                batch = places[first : first + BATCH_WORDS]
                ids = torch.from_numpy(self.alphabet.ids([words[i] for i in batch]))
                ids = ids.view(len(batch), -1).T.to(vectors.device)  # (letters, words)
                ids = nn.functional.pad(ids, (0, -len(batch) % BATCH_MULTIPLE))
                summed = self.output(states_of(self.rnn, self.letters(ids)).sum(dim=0))
                vectors[batch] = summed[: len(batch)].to(vectors.dtype)
        return nn.functional.normalize(vectors, dim=1)

    @torch.no_grad()
    def start_from(self, other: "CharRNN") -> None:
        """Copy another RNN's weights. A letter that the other lacks keeps its own embedding."""
        ours, theirs = ((rnn.dim, rnn.rnn.hidden_size) for rnn in (self, other))
        if ours != theirs:
            raise InputError(f"expected the dim and letter_width {theirs}; got {ours}")
        self.rnn.load_state_dict(other.rnn.state_dict())
        self.output.load_state_dict(other.output.state_dict())
        for row, letter in zip(self.letters.weight, self.alphabet, strict=True):
            if letter in other.alphabet:
                row.copy_(other.letters.weight[other.alphabet.index(letter)])
