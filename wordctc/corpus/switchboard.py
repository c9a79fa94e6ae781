"""Switchboard-1 (LDC97S62) with the Mississippi State transcripts, split as in Kaldi's `s5c`."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from wordctc.corpus.audio_files import AudioFiles, Recording
from wordctc.corpus.counts import Count, hours, report
from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import located_lines, span
from wordctc.corpus.folders import matching, walk
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.mississippi import read_acronyms, unmarked, written
from wordctc.corpus.stm import segment_id
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.progress import track

log = logging.getLogger(__name__)

DICTIONARY = "sw-ms98-dict.text"
CALL = re.compile(r"sw0\d{4}")
RELEASES = (2435, 2438)  # calls on the discs; the transcripts are one set for both
DEV_UTTERANCES = 4000
MAX_COPIES = 300


@dataclass(frozen=True)
class TimedLine:
    """A line of a transcript or of a word file, without its markup. Times are in seconds."""

    where: str
    utterance: str
    start: float
    end: float
    words: tuple[str, ...]


class TranscriptFolder:
    """The files of `swb_ms98_transcriptions`, anywhere under a folder."""

    def __init__(self, folder: Path, failures: Failures) -> None:
        self.folder, self.failures = folder, failures
        self.files = {path.name.lower(): path for path in matching(walk(folder), "sw*.text")}
        if DICTIONARY not in self.files:
            raise InputError(
                f"{folder}: no {DICTIONARY}; unpack the Mississippi State transcripts "
                "(OpenSLR 5) and name their folder with --transcripts"
            )
        self.acronyms = read_acronyms(self.files[DICTIONARY])
        self.calls = {f"sw0{name[2:6]}" for name in self.files if name.endswith("-trans.text")}

    def rows(self, call: str, side: str, kind: str) -> Iterator[TimedLine]:
        """Yield the spoken rows of one side's `trans` or `word` file."""
        name = f"sw{call[3:]}{side}-ms98-a-{kind}.text"
        if name.lower() not in self.files:
            raise InputError(f"{self.folder}: no {name} for side {side} of {call}")
        for where, line in located_lines(self.files[name.lower()]):
            with self.failures.caught():
                if len(fields := line.split()) < 3:
                    raise InputError(f"{where}: expected `id start end text`")
                if words := tuple(filter(None, map(unmarked, fields[3:]))):
                    yield TimedLine(where, fields[0], *span(where, fields[1], fields[2]), words)


def prepare_switchboard(
    source: Path,
    out: Path,
    failures: Failures,
    transcripts: Path | None = None,
    dev_utterances: int = DEV_UTTERANCES,
) -> None:
    """Write `train.jsonl`, `dev.jsonl` and the word times of both, `words.ctm`, into `out`."""
    audio = AudioFiles(source, walk(source))
    calls = sorted(filter(CALL.fullmatch, audio.paths))
    if not calls:
        raise InputError(f"{source}: no recordings named like sw02001.sph")
    texts = TranscriptFolder(transcripts or source, failures)
    for call in sorted(texts.calls - set(calls)):
        message = f"{source}: no audio for {call}"
        if len(calls) in RELEASES:
            log.warning("%s, which is not in this release", message)
        else:
            failures.add(message)

    utterances = _read_calls(calls, audio, texts, failures)
    dev, rest = utterances[:dev_utterances], utterances[dev_utterances:]
    if not rest:
        raise InputError(
            f"{source}: {len(utterances):,} utterances leave none for training after "
            f"{dev_utterances:,} for dev; lower --dev-utterances"
        )
    train = thinned(rest)
    report(
        [
            Count("recordings", len({utterance.recording for utterance in utterances}), RELEASES),
            Count("dev utterances", len(dev), (DEV_UTTERANCES,)),
            Count("dev hours", hours(dev), (5.1,), tolerance=0.1),
            Count("training hours before thinning", hours(rest), (313,), tolerance=2),
            Count("training hours", hours(train), (286,), tolerance=2),
        ]
    )
    _write_word_times(out / "words.ctm", utterances, texts)
    write_manifest(out / "dev.jsonl", dev)
    write_manifest(out / "train.jsonl", train)


def thinned(utterances: Sequence[Utterance], copies: int = MAX_COPIES) -> list[Utterance]:
    """Keep about `copies` of each transcript, so that "uh-huh" does not swamp the rest."""
    counts = Counter(utterance.text for utterance in utterances)
    stride, modulus = 103_349, 71_147  # Kaldi's generator, so that the same utterances stay
    kept, draw = [], 0
    for utterance in utterances:
        if counts[utterance.text] >= copies:
            draw = (draw + stride) % modulus
            if draw / modulus >= copies / counts[utterance.text]:
                continue
        kept.append(utterance)
    return kept


def _read_calls(
    calls: Sequence[str], audio: AudioFiles, texts: TranscriptFolder, failures: Failures
) -> list[Utterance]:
    """Every utterance of both sides, by id."""
    utterances = {}
    for call in track(calls, "Reading transcripts"):
        for side in "AB":
            with failures.caught():
                recording = audio.open(call)
                for row in texts.rows(call, side, "trans"):
                    with failures.caught():
                        utterance = _utterance(call, side, recording, row, texts.acronyms)
                        utterances[utterance.id] = utterance
    return [utterances[id] for id in sorted(utterances)]


def _utterance(
    call: str, side: str, recording: Recording, row: TimedLine, acronyms: Mapping[str, str]
) -> Utterance:
    recording.check_start(row.where, row.start)
    start, end = (int(100 * time + 0.5) / 100 for time in (row.start, row.end))
    return Utterance(
        id=segment_id(call, side, start, end),
        path=recording.path,
        text=" ".join(written(row.words, acronyms)),
        offset=start,
        duration=round(end - start, 2),
        channel=recording.channel(side),
        speaker=f"{call}-{side}",
        recording=call,
        channel_name=side,
    )


def _write_word_times(path: Path, utterances: Sequence[Utterance], texts: TranscriptFolder) -> None:
    """Write the CTM one side of a call at a time, since the corpus has three million words."""
    sides = sorted({(str(each.recording), str(each.channel_name)) for each in utterances})
    with replacing(path) as scratch, open(scratch, "w", encoding="utf-8") as file:
        for call, side in track(sides, "Writing word times"):
            with texts.failures.caught():
                file.writelines(word.line() + "\n" for word in _word_times(call, side, texts))


def _word_times(call: str, side: str, texts: TranscriptFolder) -> Iterator[CtmWord]:
    for _, rows in groupby(texts.rows(call, side, "word"), key=lambda row: row.utterance):
        timed = [(row, word) for row in rows for word in row.words]
        words = written([word for _, word in timed], texts.acronyms)
        for (row, _), word in zip(timed, words, strict=True):
            yield CtmWord(call, side, row.start, row.end - row.start, word)
