"""An n-gram language model for the beam search."""

import math
import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from wordctc.errors import InputError, UsageError
from wordctc.recognizers.word_head.arpa import ArpaModel, TooLargeError
from wordctc.recognizers.word_head.lattice import Arc
from wordctc.text.spelling import words_of

BINARY = b"mmap lm"  # how KenLM's own format starts
# In KenLM's error messages, the cause comes after the C++ function that threw it.
KENLM_CAUSE = re.compile(r"Exception(?: because `.*?')?\. +([ -~]{1,100}?)(?:\.|\)?$)")
# In log10, as ARPA files have them.
FORBIDDEN = -99.0  # how they write "never"; a missing <unk> gets -100
VERY_RARE = -7.0  # what such a word gets instead: the score of a very rare one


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
        log10 = log10 if log10 > FORBIDDEN else VERY_RARE
        return self.weight * math.log(10) * log10, after

    def _as_listed(self, text: str) -> list[str]:
        """The text's words, each in the case and with the punctuation that the model has for it."""
        listed = []
        for typed in text.split():
            plain = "".join(words_of(typed))
            forms = (typed, plain, plain.upper(), plain.capitalize())
            listed.append(next((form for form in forms if form in self._model), "<unk>"))
        return listed


def _load(path: Path) -> "ArpaModel | KenlmModel":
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


class KenlmModel:
    """A binary or very large model, with log10 scores. Without kenlm it raises `ImportError`."""

    def __init__(self, path: Path) -> None:
        import kenlm

        try:
            with _muted_stderr():
                self._model = kenlm.Model(os.fsencode(path))
        except (OSError, UnicodeDecodeError) as error:  # the second if its message quotes the file
            cause = f" ({found[1]})" if (found := KENLM_CAUSE.search(str(error))) else ""
            raise InputError(
                f"{path}: cannot read the language model{cause}; give a whole ARPA or KenLM "
                "binary file of order 2 to 6, such as lmplz writes"
            ) from error
        self._path, self._new_state = path, kenlm.State
        self.order: int = self._model.order

    def __contains__(self, word: str) -> bool:
        return word in self._model

    def words(self) -> list[bytes]:
        """The model's words. KenLM's Python module cannot list them, so the file is read here."""
        with open(self._path, "rb") as f, mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_READ) as data:
            if data[: len(BINARY)] == BINARY:  # it ends with its words, <unk> first
                first = data.rfind(b"<unk>\0")
                words = data[first:].split(b"\0")[:-1] if first >= 0 else []
            else:
                unigrams = data[data.find(b"\\1-grams:") : data.find(b"\\2-grams:")]
                words = re.findall(rb"(?m)^\S+[\t ]+(\S+)", unigrams)
        if not words:
            raise InputError(
                f"{self._path}: cannot list its words; unpack it, or run build_binary without -v"
            )
        return words

    def start(self) -> Any:
        state = self._new_state()
        self._model.BeginSentenceWrite(state)
        return state

    def score(self, history: Any, word: str) -> tuple[float, Any]:
        """The word's score, and the state after it."""
        after = self._new_state()
        return self._model.BaseScore(history, word, after), after


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """KenLM writes to the descriptor from C++, and no option of its own stops all of that."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
