"""Switchboard-1 (LDC97S62) with the Mississippi State transcripts, split as in Kaldi's `s5c`."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from wordctc.corpus.audio_files import CorpusFiles
from wordctc.corpus.ctm import CtmWord
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import located_lines, span
from wordctc.corpus.manifest import write_manifest
from wordctc.corpus.mississippi import read_acronyms, unmarked, written
from wordctc.corpus.stm import Segment, to_utterances
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.progress import track

log = logging.getLogger(__name__)

CALL = re.compile(r"sw0\d{4}")
RELEASES = (2435, 2438)  # calls on the discs; the transcripts are one set for both
DEV_UTTERANCES = 4000
MAX_COPIES = 300


class _Transcripts(CorpusFiles):
    """The files of `swb_ms98_transcriptions`. A bad line is added to `failures` and left out."""

    def __init__(self, folder: Path, failures: Failures) -> None:
        super().__init__(folder)
        advice = "unpack Mississippi State's transcripts (OpenSLR 5) and name them in --transcripts"
        self.acronyms = read_acronyms(self.find("sw-ms98-dict.text", advice))
        self.calls = {f"sw0{name[2:6]}" for name in self.by_name if name.endswith("-trans.text")}
        self._failures = failures

    def segments(self, call: str, side: str) -> Iterator[Segment]:
        """Yield the utterances of one `side` of a `call`, with times rounded as in Kaldi."""
        for _, line in self._lines(call, side, "trans"):
            start, end = (int(100 * time + 0.5) / 100 for time in (line.start, line.end))
            text = " ".join(written(line.text.split(), self.acronyms))
            yield replace(line, start=start, end=end, text=text)

    def words(self, call: str, side: str) -> Iterator[CtmWord]:
        """Yield the words of one `side` of a `call`, spelt as they are in its utterances."""
        for _, lines in groupby(self._lines(call, side, "word"), key=lambda each: each[0]):
            timed = [(line, word) for _, line in lines for word in line.text.split()]
            words = written([word for _, word in timed], self.acronyms)
            for (line, _), word in zip(timed, words, strict=True):
                yield CtmWord(call, side, line.start, line.end - line.start, word)

    def _lines(self, call: str, side: str, kind: str) -> Iterator[tuple[str, Segment]]:
        """Yield the spoken lines of a side's `trans` or `word` file, with their utterances' ids."""
        with self._failures.caught():
            for where, line in located_lines(self.find(f"sw{call[3:]}{side}-ms98-a-{kind}.text")):
                with self._failures.caught():
                    if len(fields := line.split()) < 3:
                        raise InputError(f"{where}: expected `id start end text`")
                    if text := " ".join(filter(None, map(unmarked, fields[3:]))):
                        times = span(where, *fields[1:3])
                        yield fields[0], Segment(where, call, side, f"{call}-{side}", *times, text)


def prepare_switchboard(
    source: Path,
    out: Path,
    failures: Failures,
    transcripts: Path | None = None,
    dev_utterances: int = DEV_UTTERANCES,
) -> None:
    """Write `train.jsonl`, `dev.jsonl` and the word times of both, `words.ctm`, into `out`."""
    discs = CorpusFiles(source)
    calls = sorted(filter(CALL.fullmatch, discs.audio))
    if not calls:
        raise InputError(f"{source}: no recordings named like sw02001.sph")
    texts = _Transcripts(transcripts or source, failures)
    for call in sorted(texts.calls - set(calls)):
        message = f"{source}: no audio for {call}"
        if len(calls) in RELEASES:
            log.warning("%s, which is not in this release", message)
        else:
            failures.add(message)

    reading = track(calls, "Reading transcripts")
    segments = [each for call in reading for side in "AB" for each in texts.segments(call, side)]
    utterances = sorted(to_utterances(segments, discs, failures), key=lambda each: each.id)
    dev, rest = utterances[:dev_utterances], utterances[dev_utterances:]
    if not rest:
        raise InputError(
            f"{source}: {len(utterances):,} utterances leave none for training after "
            f"{dev_utterances:,} for dev; lower --dev-utterances"
        )
    train = thinned(rest)
    check_count("recordings", len({each.recording for each in utterances}), *RELEASES)
    check_count("dev utterances", len(dev), DEV_UTTERANCES)
    check_count("dev hours", _hours(dev), 5.1, tolerance=0.1)
    check_count("training hours before thinning", _hours(rest), 313, tolerance=2)
    check_count("training hours", _hours(train), 286, tolerance=2)

    # The CTM is written one side of a call at a time, since the corpus has three million words.
    sides = sorted({(str(each.recording), str(each.channel_name)) for each in utterances})
    with replacing(out / "words.ctm") as scratch, open(scratch, "w", encoding="utf-8") as file:
        for call, side in track(sides, "Writing word times"):
            file.writelines(word.line() + "\n" for word in texts.words(call, side))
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


def check_count(name: str, found: float, *expected: float, tolerance: float = 0.0) -> None:
    """Log a count that was `found` in the user's copy, beside its value in each release.

    A count that differs gets a warning, which reveals a bad copy before days of training.
    """
    line = f"{name}: {round(found, 1):,} (expected {' or '.join(f'{n:,}' for n in expected)})"
    if any(abs(found - value) <= tolerance for value in expected):
        log.info("%s", line)
    else:
        log.warning("%s; this differs, so results will not compare with published ones", line)


def _hours(utterances: Sequence[Utterance]) -> float:
    return sum(utterance.duration or 0.0 for utterance in utterances) / 3600
