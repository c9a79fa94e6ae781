"""Converting any model's CTC labels to `Subwords`, however they mark word boundaries."""

import re
from collections.abc import Sequence

import numpy as np

from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.errors import InputError
from wordctc.nn.forward import Floats, log_softmax
from wordctc.text.spelling import normalise

BLANKS = ("<blank>", "<blk>", "<pad>", "[PAD]", "", "_", "-")  # The first one found is the blank.
DELIMITERS = ("|", " ", "<space>")
SPECIAL = re.compile(r"<.*>|\[.*\]|")
SILENT = "<>"  # a piece that spells nothing


class Labels:
    """Converts the scores of a model's `labels` to those of pieces that mark where words start.

    `blank` is the blank's column. By default it is found by its name.
    """

    def __init__(self, labels: Sequence[str], blank: int | None = None) -> None:
        labels = list(labels)
        if not all(isinstance(label, str) for label in labels):
            raise InputError("expected labels as texts, one for each column, in their order")
        blank = _find_blank(labels) if blank is None else blank
        labels += [SILENT] * (blank == len(labels))  # NeMo's blank has no label
        if not 0 <= blank < len(labels):
            raise InputError(f"expected a blank from 0 to {len(labels)}; got {blank}")
        self.columns, self._blank = len(labels), blank
        pieces = [SILENT if i == blank or SPECIAL.fullmatch(t) else t for i, t in enumerate(labels)]
        self._delimiters: list[int] = []
        if any(piece[0] in (WORD_START, "Ġ") for piece in pieces):
            pieces = [piece.replace("Ġ", WORD_START) for piece in pieces]
        elif any(piece.startswith("##") for piece in pieces):
            pieces = [p if p == SILENT else (WORD_START + p).removeprefix("▁##") for p in pieces]
        else:
            self._delimiters = [i for i, t in enumerate(labels) if t in DELIMITERS and i != blank]
            if not self._delimiters:
                raise InputError("expected labels that part words by '|' or ' ', '▁', 'Ġ' or '##'")
            pieces = [SILENT if i in self._delimiters else p for i, p in enumerate(pieces)]
            pieces += [p if p == SILENT else WORD_START + p for p in pieces]
        self.subwords = Subwords([normalise(piece) for piece in pieces], blank, written=pieces)

    def convert(self, scores: Floats, greedy: bool = False) -> Floats:
        """Convert `scores` (T, labels), as logits or log-probabilities, to (T, subwords).

        Removing the delimiter splits each letter's probability, which can change a frame's best
        label. With `greedy`, the best label stays the best.
        """
        if scores.ndim != 2 or scores.shape[1] != self.columns:
            raise InputError(f"expected log-probabilities (T, {self.columns}); got {scores.shape}")
        if not self._delimiters:
            return log_softmax(scores)
        log_probs = self._without_delimiter(log_softmax(scores))
        if greedy:
            columns = self._greedy_columns(scores)
            for frame in np.flatnonzero(log_probs.argmax(axis=1) != columns):
                log_probs[frame, columns[frame]] = log_probs[frame].max() + 1e-2
        return log_probs

    def split(self, text: str) -> list[int]:
        """Split `text` into the model's own labels, with any delimiter between its words."""
        labels = list[int]()
        for word in filter(None, map(self.subwords.split, text.split())):
            labels += self._delimiters[:1] if labels else []
            labels += [column % self.columns for column in word]
        return labels

    def _greedy_columns(self, scores: Floats) -> list[int]:
        """The subword that stands for each frame's best label."""
        columns, parted, before = list[int](), True, None
        for label in scores.argmax(axis=1).tolist():
            if label == self._blank or label in self._delimiters:
                columns.append(self._blank)
                parted = parted or label != self._blank
            elif self.subwords.pieces[label] == SILENT:
                columns.append(label)
            else:
                columns.append(columns[-1] if label == before else label + self.columns * parted)
                parted = False
            before = label
        return columns

    def _without_delimiter(self, log_probs: Floats) -> Floats:
        """A delimiter becomes a blank, and the letter after it becomes one that opens a word."""
        probs = np.exp(log_probs, dtype=float)
        blank, parting = probs[:, self._blank].copy(), probs[:, self._delimiters].sum(axis=1)
        probs[:, [self._blank, *self._delimiters]] = 0
        # opening[t, a] is the probability that frame t is the letter a at the start of a word.
        opening, held, pending = np.empty_like(probs), np.zeros(self.columns), 1.0
        for t, letters in enumerate(probs):
            opening[t] = held = letters * np.minimum(1.0, pending + held)
            pending = pending * blank[t] + parting[t]
        probs -= opening
        probs[:, self._blank] = blank + parting
        return np.log(np.hstack([probs, opening]).clip(min=1e-30)).astype(np.float32)


def _find_blank(labels: list[str]) -> int:
    for name in BLANKS:
        if name in labels:
            return labels.index(name)
    raise InputError(f"expected one of {', '.join(BLANKS[:4])} among the labels; or give blank")
