"""Whole-word speech recognition that learns a new word from its spelling alone."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wordctc.decoding.ctcdecode import CTCBeamDecoder
    from wordctc.decoding.ngram import NgramModel
    from wordctc.decoding.transcript import Transcript, Word
    from wordctc.errors import InputError
    from wordctc.model.added import AddReport
    from wordctc.model.head import WordCTC
    from wordctc.recognition.embedder import Embedder, load_embedder
    from wordctc.recognition.recognizer import Recognizer, load

__all__ = [
    "AddReport",
    "CTCBeamDecoder",
    "Embedder",
    "InputError",
    "NgramModel",
    "Recognizer",
    "Transcript",
    "Word",
    "WordCTC",
    "load",
    "load_embedder",
]

# Imported on first use, so that `wordctc --help` does not wait for torch.
_MODULES = {
    "AddReport": "model.added",
    "CTCBeamDecoder": "decoding.ctcdecode",
    "Embedder": "recognition.embedder",
    "InputError": "errors",
    "NgramModel": "decoding.ngram",
    "Recognizer": "recognition.recognizer",
    "Transcript": "decoding.transcript",
    "Word": "decoding.transcript",
    "WordCTC": "model.head",
    "load": "recognition.recognizer",
    "load_embedder": "recognition.embedder",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'wordctc' has no attribute {name!r}")
    return getattr(import_module(f"wordctc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
