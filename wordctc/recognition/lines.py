"""Transcribing or mending line by line, with the same output in one process as on a cluster."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from wordctc.alignment.greedy import subwords_of
from wordctc.audio.sources import reopenable
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError, in_one_line
from wordctc.files import numbered_lines
from wordctc.recognition.mending import Speech, mend_file
from wordctc.recognition.pipeline import with_origin
from wordctc.recognition.recognizer import Numbers, Options, Recognizer
from wordctc.recognizers.word_head.ngram import NgramModel
from wordctc.text.transcript import Word
from wordctc.transcript_files.reading import parse_transcript
from wordctc.writing.review import review_page
from wordctc.writing.speakers import SpeakerTurn
from wordctc.writing.writers import Result

log = logging.getLogger(__name__)


class Line(NamedTuple):
    """An utterance and the bytes of its transcript: either a manifest's line or a whole file."""

    utterance: Utterance
    where: str = ""
    written: bytes = b""


class Outcome(NamedTuple):
    """The output for one line, with the notices and the error messages to show the user."""

    content: bytes
    notices: Sequence[str] = ()
    failures: Sequence[str] = ()

    def report(self, on_error: Callable[[str], object]) -> None:
        for notice in self.notices:
            log.info("%s", notice)
        for failure in self.failures:
            on_error(failure)


def read_lines(path: Path) -> list[Line]:
    """Read the manifest at `path`. The lines keep every byte of the file, even its empty lines."""
    utterances, numbers = read_manifest(path), [number for number, _ in numbered_lines(path)]
    if not utterances:
        raise InputError(f"{path}: no lines in this manifest")
    written = path.read_bytes().splitlines(keepends=True)
    edges = [0, *(number - 1 for number in numbers[1:]), len(written)]
    return [
        Line(utterance, f"{path}:{number}", b"".join(written[edges[i] : edges[i + 1]]))
        for i, (utterance, number) in enumerate(zip(utterances, numbers, strict=True))
    ]


@dataclass(frozen=True)
class Mending:
    """Mends each line, in a `format` of `wordctc mend`. A line that fails is left unchanged."""

    boost: float | None = None
    format: str = "same"
    explain: bool = False
    alone: bool = False  # the line is a whole transcript file, and not part of a manifest

    def __call__(self, model: Recognizer, lines: Iterable[Line]) -> Iterator[Outcome]:
        options, _ = Options(boost=self.boost), subwords_of(model.encoder)
        for line in lines:
            try:
                yield self._mended(model, options, line)
            except Exception as error:
                yield self.failed(line, in_one_line(line.where, error))

    def failed(self, line: Line, message: str) -> Outcome:
        is_kept = self.format == "same" and not self.alone
        return Outcome(line.written if is_kept else b"", failures=[message])

    def _mended(self, model: Recognizer, options: Options, line: Line) -> Outcome:
        utterance, where, written = line
        if utterance.text is None and not self.alone:
            raise InputError(f'{where}: no "text" on this line')
        file, source = parse_transcript(where, written), reopenable(utterance.path)
        speech = Speech.of(model.encoder, utterance, source)
        decoder = model.decoder(options, utterance.add_words)
        mended = mend_file(decoder, speech, file, where, check=self.alone)
        transcript = mended.transcript.retimed(partial(_later, utterance.offset))
        result = Result(utterance, with_origin(transcript, decoder, source), source)
        notices = mended.notices(where) + result.explanations() * self.explain
        if self.format == "html":
            page = review_page(result.transcript, where, result.read_audio, file)
            return Outcome(_encoded(page), notices)
        if self.format == "changes":
            return Outcome(_encoded(result.render("changes", not self.alone)), notices)
        if self.alone:
            notices.append(f"{where}: {len(mended.replacements):,} change(s)")
        return Outcome(file.rewritten(mended.replacements), notices)


@dataclass(frozen=True)
class Transcribing:
    """Transcribes each line, and renders the result in `format`."""

    options: Options  # has no n-gram model, since each process loads it from `lm` and `tuning`
    lm: Path | None
    tuning: tuple[tuple[str, float], ...]
    track: int | None
    numbers: Numbers
    fillers: bool
    speakers: dict[str, list[SpeakerTurn]]  # by recording
    format: str
    explain: bool

    def __call__(self, model: Recognizer, lines: Iterable[Line]) -> Iterator[Outcome]:
        options = replace(self.options, lm=_ngrams(self.lm, self.tuning) if self.lm else None)
        model.decoder(options)
        for line in lines:
            content, notices, failures = "", list[str](), list[str]()
            for result in model.transcribe_all(
                [line.utterance],
                **vars(options),
                track=self.track,
                numbers=self.numbers,
                fillers=self.fillers,
                speakers=self.speakers,
                on_error=failures.append,
            ):
                content = result.render(self.format, explain=self.explain)
                notices = result.explanations() * self.explain
            yield Outcome(_encoded(content), notices, failures)

    def failed(self, line: Line, message: str) -> Outcome:
        return Outcome(b"", failures=[message])


@lru_cache(maxsize=1)
def _ngrams(path: Path, tuning: tuple[tuple[str, float], ...]) -> NgramModel:
    return NgramModel(path, **dict(tuning))


def _later(seconds: float, word: Word) -> tuple[float, float]:
    return word.start + seconds, word.end + seconds


def _encoded(text: str) -> bytes:
    return text.encode(errors="backslashreplace")
