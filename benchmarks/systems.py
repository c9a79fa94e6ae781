"""The systems that the benchmarks compare, all on the same frames."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.lists import Lists, Sample, read_samples
from benchmarks.peer import hotword_decode
from wordctc.decoding.decoder import Decoder
from wordctc.encoders.protocol import Frames
from wordctc.metrics.wer import word_errors
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.text.spelling import plain_words

OwnWords = Callable[[Sample], list[str]]
MODES = {"wordctc": Options(), "wordctc `--no-rescore`": Options(rescore=False)}


def greedy(recognizer: Recognizer, frames: Frames) -> str:
    """The encoder's own subword layer."""
    assert recognizer.encoder.subwords
    return recognizer.encoder.subwords.greedy(frames.log_probs)


def plain(recognizer: Recognizer, samples: Sequence[Sample], options: Options) -> list[str]:
    """wordctc with no list."""
    decoder = recognizer.decoder(options)
    return [recognizer.decode(sample.frames, decoder).text for sample in samples]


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
    return [recognizer.decode(sample.frames, decoder).text for sample, decoder in prepared]


def peer(
    recognizer: Recognizer, samples: Sequence[Sample], hotwords: Sequence[Sequence[str]]
) -> tuple[list[str], float]:
    """pyctcdecode's texts, and the seconds that its search took."""
    subwords = recognizer.encoder.subwords
    assert subwords
    log_probs = [sample.frames.log_probs.numpy() for sample in samples]
    return hotword_decode(subwords.pieces, subwords.blank, log_probs, hotwords)
