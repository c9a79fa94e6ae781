"""An n-gram language model for the beam search."""

import math
from functools import lru_cache
from pathlib import Path
from typing import Any

from wordctc.errors import InputError, UsageError
from wordctc.recognizers.word_head.arpa import ArpaModel, TooLargeError
from wordctc.recognizers.word_head.kenlm_model import BINARY, KenlmModel
from wordctc.recognizers.word_head.lattice import Arc
from wordctc.text.spelling import words_of

# In log10, as ARPA files have them.
FORBIDDEN = -99.0  # how they write "never"; a missing <unk> gets -100
UNKNOWN = -7.0  # what such a word gets instead: the score of a very rare one


class NgramModel:
    """The ARPA or KenLM language model at `path`, for `lm=` in `transcribe`.

    Each word scores `weight` times its log-probability, plus `word_bonus` nats.
    """

    def __init__(self, path: Path | str, weight: float = 0.1, word_bonus: float = 0.7) -> None:
        if not (0 <= weight < math.inf and math.isfinite(word_bonus)):
            raise UsageError(
                "a language model needs a finite weight of at least 0 and a finite word bonus, "
                f"not {weight} and {word_bonus}"
            )
        self.path, self.weight, self.word_bonus = Path(path), weight, word_bonus
        self._model = _load(self.path)
        self._words = lru_cache(maxsize=100_000)(self._as_listed)
        self.order: int = self._model.order

    def start(self) -> Any:
        return self._model.start()

    def advance(self, state: Any, arc: Arc) -> tuple[float, Any]:
        total = 0.0
        for word in self._words(arc.text):
            score, state = self._score(state, word)
            total += score + self.word_bonus
        return total, state

    def finish(self, state: Any) -> float:
        return self._score(state, "</s>")[0]

    def vocabulary(self) -> set[str]:
        """The words that the model has probabilities for."""
        words = self._model.words()
        return {word.decode(errors="replace") for word in words} - {"<s>", "</s>", "<unk>", "<UNK>"}

    def _score(self, state: Any, word: str) -> tuple[float, Any]:
        log10, after = self._model.score(state, word)
        log10 = log10 if log10 > FORBIDDEN else UNKNOWN
        return self.weight * math.log(10) * log10, after

    def _as_listed(self, text: str) -> list[str]:
        """The text's words, each in the case and with the punctuation that the model has for it."""
        listed = []
        for typed in text.split():
            plain = "".join(words_of(typed))
            forms = (typed, plain, plain.upper(), plain.capitalize())
            listed.append(next((form for form in forms if form in self._model), "<unk>"))
        return listed


def _load(path: Path) -> ArpaModel | KenlmModel:
    without_kenlm = InputError(
        f"{path}: a binary model needs kenlm; give the ARPA file that it was built from, "
        "or pip install 'wordctc[lm]'"
    )
    try:
        with open(path, "rb") as file:
            if not file.peek().startswith(BINARY):
                return ArpaModel(path, file)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except TooLargeError as error:
        without_kenlm = error
    try:
        return KenlmModel(path)
    except ImportError as error:
        raise without_kenlm from error
