"""Whole-word speech recognition that learns a new word from its spelling alone."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

# These libraries report on their use unless told not to, and each looks only once, as it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_XET_TELEMETRY_ENABLED", "0")

if TYPE_CHECKING:
    from wordctc.decoding.ctcdecode import CTCBeamDecoder
    from wordctc.decoding.ngram import NgramModel
    from wordctc.decoding.transcript import Transcript, Word
    from wordctc.embeddings.embedder import Embedder, load_embedder
    from wordctc.encoders.plugins import OwnEncoder
    from wordctc.errors import InputError
    from wordctc.grounding.model import KeywordModel
    from wordctc.model.head import WordCTC
    from wordctc.recognition.hotwords import Hotwords
    from wordctc.recognition.loading import load
    from wordctc.recognition.recognizer import Recognizer
    from wordctc.recognition.streaming import Session, Update
    from wordctc.recognition.subtitles import to_srt, to_vtt
    from wordctc.recognition.writers import Result
    from wordctc.search.discovery import Cluster
    from wordctc.search.index import Index, build_index
    from wordctc.search.spans import Hit
    from wordctc.training.tasks.registry import train
    from wordctc.vocabulary.compiled import AddReport, CompiledWords

__all__ = [
    "AddReport",
    "CTCBeamDecoder",
    "Cluster",
    "CompiledWords",
    "Embedder",
    "Hit",
    "Hotwords",
    "Index",
    "InputError",
    "KeywordModel",
    "NgramModel",
    "OwnEncoder",
    "Recognizer",
    "Result",
    "Session",
    "Transcript",
    "Update",
    "Word",
    "WordCTC",
    "build_index",
    "load",
    "load_embedder",
    "to_srt",
    "to_vtt",
    "train",
]

# Imported on first use, so that `wordctc --help` does not wait for torch.
_MODULES = {
    "AddReport": "vocabulary.compiled",
    "CTCBeamDecoder": "decoding.ctcdecode",
    "Cluster": "search.discovery",
    "CompiledWords": "vocabulary.compiled",
    "Embedder": "embeddings.embedder",
    "Hit": "search.spans",
    "Hotwords": "recognition.hotwords",
    "Index": "search.index",
    "InputError": "errors",
    "KeywordModel": "grounding.model",
    "NgramModel": "decoding.ngram",
    "OwnEncoder": "encoders.plugins",
    "Recognizer": "recognition.recognizer",
    "Result": "recognition.writers",
    "Session": "recognition.streaming",
    "Transcript": "decoding.transcript",
    "Update": "recognition.streaming",
    "Word": "decoding.transcript",
    "WordCTC": "model.head",
    "build_index": "search.index",
    "load": "recognition.loading",
    "load_embedder": "embeddings.embedder",
    "to_srt": "recognition.subtitles",
    "to_vtt": "recognition.subtitles",
    "train": "training.tasks.registry",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'wordctc' has no attribute {name!r}")
    return getattr(import_module(f"wordctc.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
