"""The output layer: where each word's row comes from."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from wordctc.nn.char_rnn import CharRNN
from wordctc.nn.stored_rows import Mode
from wordctc.text.spelling import UNKNOWN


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
        """Take another layer's character RNN, and its rows unless ours are meant to be random."""
        self.spelling.start_from(saved.spelling)
        if self.stored and (self.mode != "random" or saved.mode == "random"):
            self.table.copy_(saved(list(self.stored)))
        if self.stored and saved.stored:
            self.unknown.copy_(saved.unknown)

    def drift(self, words: Sequence[str]) -> Tensor:
        """The mean squared distance of these words' stored rows from the character RNN's."""
        stored = [word for word in dict.fromkeys(words) if word in self.stored]
        return (self(stored) - self.spelling(stored)).square().sum() / max(1, len(stored))
