"""Which hypothesis words answer which reference: by id, or by time as sclite assigns them."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordctc.corpus.ctm import CtmWord, Side, name_key, read_ctm
from wordctc.corpus.failures import Failures
from wordctc.corpus.stm import Segment, by_side, has_choices, read_stm
from wordctc.corpus.transcripts import TranscriptFile
from wordctc.errors import InputError

log = logging.getLogger(__name__)

MAX_NAMED = 10


@dataclass(frozen=True)
class Pair:
    """What was said in an utterance and what was heard."""

    id: str
    reference: str
    hypothesis: str
    has_choices: bool = False  # the reference uses NIST's { a / b } or (optional) words


@dataclass(frozen=True)
class TimedSide:
    """One channel of one recording: its STM segments and its CTM words, each by start."""

    segments: Sequence[Segment]
    words: Sequence[CtmWord]

    def pairs(self) -> Iterator[Pair]:
        """Each segment takes the words whose midpoint precedes its end; the last takes the rest."""
        left = deque(self.words)
        for segment in self.segments:
            last, heard = segment is self.segments[-1], []
            end = float(np.float32(segment.end))  # as sclite reads it, which settles a tie
            while left and (last or left[0].start + left[0].duration / 2 < end):
                heard.append(left.popleft().word)
            if not segment.ignored:
                yield Pair(segment.id, segment.text, " ".join(heard), has_choices(segment.text))


def pair_by_id(reference: Path, hypothesis: Path, failures: Failures) -> list[Pair]:
    """A pair for each reference. A hypothesis that has no reference is a failure."""
    references, hypotheses = TranscriptFile(reference), TranscriptFile(hypothesis)
    for file in (references, hypotheses):
        if file.may_lack_ids:
            log.warning("%s: the first word is read as the line's id, and not scored", file.path)
    said = references.texts(known=hypotheses.ids())
    heard = _renamed(hypotheses.texts(known=said), said)
    _check_names(reference, list(said), hypothesis, list(heard), failures)
    nist = references.format == "trn"
    return [Pair(id, said[id], heard.get(id, ""), nist and has_choices(said[id])) for id in said]


def pair_by_time(stm: Path, ctm: Path, failures: Failures) -> list[TimedSide]:
    """Each side of the STM with its words. A side that only the CTM has is a failure."""
    said = by_side(read_stm(stm))
    heard: dict[Side, list[CtmWord]] = defaultdict(list)
    for word in sorted(read_ctm(ctm), key=lambda word: word.start):
        heard[word.side].append(word)
    name = "{0[0]} channel {0[1]}".format
    _check_names(stm, list(map(name, said)), ctm, list(map(name, heard)), failures)
    if overlapping := [each for side in said.values() for each in _overlapping(side)]:
        log.warning(
            "%s: this segment overlaps an earlier one (%d in all); each word goes to the first "
            "segment that ends after it, so overlapping speech raises the WER",
            overlapping[0].where,
            len(overlapping),
        )
    return [TimedSide(segments, heard[side]) for side, segments in said.items()]


def _renamed(heard: Mapping[str, str], said: Mapping[str, str]) -> Mapping[str, str]:
    """The hypotheses under the references' ids, where only case or Unicode form differs."""
    ids = {name_key(id): id for id in said}
    renamed = {id if id in said else ids.get(name_key(id), id): heard[id] for id in heard}
    return renamed if (len(ids), len(renamed)) == (len(said), len(heard)) else heard


def _check_names(
    reference: Path, said: list[str], hypothesis: Path, heard: list[str], failures: Failures
) -> None:
    if not said:
        raise InputError(f"{reference}: no references in this file")
    shared = set(said) & set(heard)
    if heard and not shared:
        raise InputError(
            f"{hypothesis} and {reference} have no id in common: "
            f"the one starts with {heard[0]!r}, the other with {said[0]!r}"
        )
    if missing := [name for name in said if name not in shared]:
        log.warning("%s: no hypothesis for %s; counted as deletions", hypothesis, _listed(missing))
    if surplus := [name for name in heard if name not in shared]:
        failures.add(f"{reference}: no reference for {_listed(surplus)}; not scored")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _overlapping(side: Sequence[Segment]) -> Iterator[Segment]:
    """Yield the segments that start before an earlier one has ended."""
    end = 0.0
    for segment in side:
        if segment.start < end:
            yield segment
        end = max(end, segment.end)
