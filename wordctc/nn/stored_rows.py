"""The output layer's stored weights, run in NumPy: from any spellings to their rows."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from wordctc.errors import InputError
from wordctc.nn.forward import Floats, Ints, Weights, linear, lstm_step, normalize, under
from wordctc.text.spelling import UNKNOWN

Mode = Literal["tied", "frozen", "regularised", "initialised", "random"]

RNN_BATCH_WORDS = 512  # keeps a batch's states in the processor's cache


class Alphabet(str):
    """The letters that a character RNN reads, in the order of its embeddings."""

    def can_spell(self, word: str) -> bool:
        """Whether `word` has letters, all of them in the alphabet."""
        letters = set(word) - {" "}
        return bool(letters) and letters.issubset(self)

    def ids(self, words: Sequence[str]) -> Ints:
        """(letters,): the numbers of all the words' letters in turn. No word may have a space."""
        if not (all(words) and self.can_spell(text := "".join(words))):
            word = next(word for word in words if not self.can_spell(word))
            raise InputError(f"{word!r} cannot be spelt in the model's alphabet, {self}")
        numbered = text.translate({ord(letter): i for i, letter in enumerate(self)})
        return np.frombuffer(numbered.encode("utf-32-le"), np.int32).astype(np.int64)


class StoredRows:
    """What `rows.Rows` gives with these weights, for words or phrases."""

    def __init__(self, weights: Weights, alphabet: str, mode: Mode, trained: Sequence[str]) -> None:
        self.weights, self.alphabet, self.mode = weights, Alphabet(alphabet), mode
        self.words = trained if mode == "tied" else [*trained, UNKNOWN]  # what a search can write
        self.stored = {} if mode == "tied" else {word: i for i, word in enumerate(self.words)}
        self.dim, letters = len(weights["spelling.output.bias"]), weights["spelling.letters.weight"]
        self._table = np.zeros((0, self.dim), np.float32)
        if self.stored:
            self._table = normalize(np.vstack([weights["table"], weights["unknown"]]))
        if (len(letters), len(self._table)) != (len(alphabet), len(self.stored)):
            raise InputError("its rows are for another alphabet or lexicon")
        rnn = under("spelling.rnn", weights)
        # For each direction, what each letter gives the gates, and the recurrent matrix.
        self._onward, self._backward = (
            (
                letters @ rnn[f"weight_ih_{way}"].T + rnn[f"bias_ih_{way}"] + rnn[f"bias_hh_{way}"],
                np.ascontiguousarray(rnn[f"weight_hh_{way}"].T),
            )
            for way in ("l0", "l0_reverse")
        )

    def __call__(self, words: Sequence[str]) -> Floats:
        """(words, dim) unit vectors."""
        if not self.stored:
            return self.spelt(words)
        places = np.array([self.stored.get(word, -1) for word in words], int)
        rows = self._table[places]
        rows[places < 0] = self.spelt([word for word in words if word not in self.stored])
        return rows

    def spelt(self, words: Sequence[str]) -> Floats:
        """(words, dim), by the character RNN alone. `CharRNN.forward` explains phrases."""
        phrases = {i: word.split() for i, word in enumerate(words) if " " in word.strip()}
        spellings = [word.replace(" ", "") for word in words]
        spellings += [part for phrase in phrases.values() for part in phrase]
        onward = self._summed_states(spellings, *self._onward)
        behind = self._summed_states([each[::-1] for each in spellings], *self._backward)
        vectors = normalize(linear(np.hstack([onward, behind]), self.weights, "spelling.output"))
        parts = iter(vectors[len(words) :])
        for i, phrase in phrases.items():
            whole = len(spellings[i]) ** 0.5 / (len(phrase) - 1) * vectors[i]
            vectors[i] = normalize(sum((len(part) ** 0.5 * next(parts) for part in phrase), whole))
        return vectors[: len(words)]

    def _summed_states(self, words: Sequence[str], inputs: Floats, recurrent: Floats) -> Floats:
        """(words, width). The states of a prefix that several words share are computed once."""
        sums = np.empty((len(words), len(recurrent)), np.float32)
        order = sorted(range(len(words)), key=words.__getitem__)
        for first in range(0, len(words), RNN_BATCH_WORDS):
            going = np.array(order[first : first + RNN_BATCH_WORDS])
            ids = self.alphabet.ids(batch := [words[i] for i in going])
            ends = np.cumsum(lengths := [len(word) for word in batch])
            places, prefixes = ends - lengths, np.zeros(len(going), int)
            state = cell = total = np.zeros((1, len(recurrent)), np.float32)  # for each prefix
            while len(going):
                extended = prefixes * len(inputs) + ids[places]  # a prefix and its next letter
                longer, prefixes = np.unique(extended, return_inverse=True)
                parents, letters = np.divmod(longer, len(inputs))
                state, cell = lstm_step(inputs[letters] + state[parents] @ recurrent, cell[parents])
                total, more = total[parents] + state, places + 1 < ends
                sums[going[~more]] = total[prefixes[~more]]
                going, prefixes = going[more], prefixes[more]
                places, ends = places[more] + 1, ends[more]
        return sums
