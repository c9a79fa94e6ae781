"""An n-gram model read by KenLM: its own binary format, or an ARPA file too large for Python."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from wordctc.errors import InputError

BINARY = b"mmap lm"  # how that format starts


class KenlmModel:
    """Scores are log10 probabilities. Without kenlm, making one raises `ImportError`."""

    def __init__(self, path: Path) -> None:
        import kenlm

        self._path, self._model, self._new_state = path, _load(kenlm, path), kenlm.State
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


def _load(kenlm: Any, path: Path) -> Any:
    try:
        with _muted_stderr():
            return kenlm.Model(os.fsencode(path))
    except (OSError, UnicodeDecodeError) as error:  # the second when its message quotes the file
        # Its own words come after the C++ function that threw them.
        cause = re.search(r"Exception(?: because `.*?')?\. +([ -~]{1,100}?)(?:\.|\)?$)", str(error))
        raise InputError(
            f"{path}: cannot read the language model{f' ({cause[1]})' if cause else ''}; give a "
            "whole ARPA or KenLM binary file of order 2 to 6, such as lmplz writes"
        ) from error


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
