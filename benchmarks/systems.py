"""The systems that the benchmarks compare, all on the same frames."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.peer import hotword_decode, phrase_boosted
from wordctc import CompiledWords, Hotwords, Transcript, Word
from wordctc.encoders.protocol import Frames
from wordctc.metrics.wer import word_errors
from wordctc.recognition.decoder import Decoder
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.runtime.hub import locate
from wordctc.text.spelling import plain_words

OwnWords = Callable[[Sample], list[str]]
MODES = {"wordctc": Options(), "wordctc `--no-rescore`": Options(rescore=False)}


class Request(NamedTuple):
    """An utterance with a list, of which `shared` is the same for many."""

    sample: Sample
    own: Sequence[str] = ()
    shared: tuple[str, ...] = ()


System = Callable[[Sequence[Request]], list[Transcript]]


class Compiler:
    """Compiles a shared list once."""

    def __init__(self, model: Recognizer | Hotwords) -> None:
        self._compile = cache(model.compile_words)

    def __call__(self, request: Request) -> CompiledWords:
        return self._compile(request.shared).plus(request.own)


def ours(model: Recognizer, options: Options) -> System:
    """`transcribe` on each file. Give it a `remembering` model, or every list costs an encoding."""
    compiled = Compiler(model)
    return lambda requests: [
        model.transcribe(r.sample.utterance.path, add_words=compiled(r), **vars(options))
        for r in requests
    ]


def pyctcdecode(model: Recognizer) -> System:
    def decode(requests: Sequence[Request]) -> list[Transcript]:
        lists = [[" ".join(plain_words(e)) for e in (*r.own, *r.shared)] for r in requests]
        texts, _ = peer(model, [request.sample for request in requests], lists)
        return list(map(_untimed, texts))

    return decode


def nemo(model: Recognizer, alpha: float) -> System:
    """It matches tokens, so it is given each entry with a capital too."""
    folder = locate(model.encoder_config.source, model.encoder_config.revision)

    def decode(requests: Sequence[Request]) -> list[Transcript]:
        lists = [[w for e in (*r.own, *r.shared) for w in (e, e.capitalize())] for r in requests]
        hidden = [np.asarray(request.sample.frames.hidden) for request in requests]
        return list(map(_untimed, phrase_boosted(folder, hidden, lists, alpha)))

    return decode


def _untimed(text: str) -> Transcript:
    return Transcript(tuple(Word(word, 0, 0, 1) for word in text.split()))


def on_any_model(adder: Hotwords) -> System:
    compiled = Compiler(adder)
    return lambda requests: [
        adder.decode(r.sample.frames.log_probs, add_words=compiled(r)) for r in requests
    ]


def greedy(recognizer: Recognizer, frames: Frames) -> str:
    """The encoder's own subword layer."""
    assert recognizer.encoder.subwords
    return recognizer.encoder.subwords.greedy(frames.log_probs)


def plain(recognizer: Recognizer, samples: Sequence[Sample], options: Options) -> list[str]:
    """wordctc with no list."""
    decoder = recognizer.decoder(options)
    return [decoder(sample.frames).text for sample in samples]


def wers(model: Recognizer, manifest: Path) -> Iterator[float]:
    """Yield the WER of each of `MODES`, and then that of the encoder's own output."""
    samples = read_samples(model.encoder, manifest)
    said = [" ".join(plain_words(sample.utterance.text or "")) for sample in samples]
    for options in MODES.values():
        yield word_errors(zip(said, plain(model, samples, options), strict=True)).wer
    yield word_errors(zip(said, (greedy(model, s.frames) for s in samples), strict=True)).wer


def decoders(
    recognizer: Recognizer,
    samples: Sequence[Sample],
    options: Options,
    lists: Lists,
    distractors: int,
    own: OwnWords | None = None,
) -> Iterator[tuple[Sample, Decoder]]:
    """Each utterance with the decoder for its list, which is ready to run."""
    for group, drawn in lists.groups(samples, distractors):
        shared = recognizer.compile_words(drawn)
        for sample in group:
            yield sample, recognizer.decoder(options, shared.plus((own or lists.own)(sample)))


def decode(recognizer: Recognizer, prepared: Iterator[tuple[Sample, Decoder]]) -> list[str]:
    """wordctc with the lists of `decoders`."""
    return [decoder(sample.frames).text for sample, decoder in prepared]


def peer(
    recognizer: Recognizer, samples: Sequence[Sample], hotwords: Sequence[Sequence[str]]
) -> tuple[list[str], float]:
    """pyctcdecode's texts, and the seconds that its search took."""
    subwords = recognizer.encoder.subwords
    assert subwords
    log_probs = [np.asarray(sample.frames.log_probs) for sample in samples]
    return hotword_decode(subwords.pieces, subwords.blank, log_probs, hotwords)
