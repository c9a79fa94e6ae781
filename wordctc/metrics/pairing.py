"""Pairing hypotheses with references: by id, by line, or by time as sclite does."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordctc.corpus.ctm import CtmWord, Side, name_key, read_ctm
from wordctc.corpus.failures import Failures
from wordctc.corpus.stm import Segment, by_side, has_choices, read_stm
from wordctc.errors import InputError
from wordctc.transcript_files.scored import ScoredFile

log = logging.getLogger(__name__)

_TextsById = tuple[Mapping[str, str], Mapping[str, str]]  # the references and hypotheses, by id

MAX_NAMED = 10
NO_IDS = "if the lines have no ids, pass --no-ids to pair them by line"


@dataclass(frozen=True)
class Pair:
    """The reference and the hypothesis of one utterance."""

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
            last, hyp = segment is self.segments[-1], []
            end = float(np.float32(segment.end))  # as sclite reads it, which settles a tie
            while left and (last or left[0].start + left[0].duration / 2 < end):
                hyp.append(left.popleft().word)
            if not segment.ignored:
                yield Pair(segment.id, segment.text, " ".join(hyp), has_choices(segment.text))


def pair_texts(
    reference: Path, hypothesis: Path, failures: Failures, no_ids: bool = False
) -> list[Pair]:
    """Pair by id, or with `no_ids` by line. Subtitles and recognisers' JSON are one text."""
    files = ScoredFile(reference), ScoredFile(hypothesis, predicted=True)
    if any(file.format == "whole" for file in files):
        # A file that is refused is read first, so that no notice about the other comes before.
        order = sorted(files, key=lambda file: file.format != "whole")
        texts = {file: _whole(file, files, no_ids) for file in order}
        return [Pair(reference.name, texts[files[0]], texts[files[1]])]
    ref, hyp = _by_line(*files) if no_ids else _by_id(*files, failures)
    nist = files[0].format == "trn"
    return [Pair(id, ref[id], hyp.get(id, ""), nist and has_choices(ref[id])) for id in ref]


def pair_by_time(stm: Path, ctm: Path, failures: Failures) -> list[TimedSide]:
    """Each side of the STM with its words. A side that only the CTM has is a failure."""
    ref = by_side(read_stm(stm))
    hyp: dict[Side, list[CtmWord]] = defaultdict(list)
    for word in sorted(read_ctm(ctm), key=lambda word: word.start):
        hyp[word.side].append(word)
    name = "{0[0]} channel {0[1]}".format
    _check_names(stm, list(map(name, ref)), ctm, list(map(name, hyp)), failures)
    if overlapping := [each for side in ref.values() for each in _overlapping(side)]:
        log.warning(
            "%s: this segment overlaps an earlier one (%d in all); each word goes to the first "
            "segment that ends after it, so overlapping speech raises the WER",
            overlapping[0].where,
            len(overlapping),
        )
    return [TimedSide(segments, hyp[side]) for side, segments in ref.items()]


def _by_id(references: ScoredFile, hypotheses: ScoredFile, failures: Failures) -> _TextsById:
    """Pair the texts by their ids. A hypothesis that has no reference is a failure."""
    doubtful = " and ".join(str(f.path) for f in (references, hypotheses) if f.may_lack_ids)
    try:
        ref = references.texts(known=hypotheses.ids())
        hyp = _renamed(hypotheses.texts(known=ref), ref)
        _check_names(references.path, list(ref), hypotheses.path, list(hyp), failures)
    except InputError as error:
        if doubtful:
            raise InputError(f"{error}; {NO_IDS}") from error
        raise
    if doubtful and not any(" " in id for id in ref):  # paths with spaces start with a word too
        notice = "%s: the first word is read as the line's id, and not scored; %s"
        log.warning(notice, doubtful, NO_IDS)
    return ref, hyp


def _by_line(references: ScoredFile, hypotheses: ScoredFile) -> _TextsById:
    """An empty line is an empty text, unless only leaving them all out makes the files match."""
    ref, hyp = references.in_order(), hypotheses.in_order()
    if not ref:
        raise InputError(f"{references.path}: no references in this file")
    last = max(*ref, *hyp, 1)
    lengths = _length(references, ref), _length(hypotheses, hyp)
    if hyp and min(lengths) < last:
        if len(ref) != len(hyp):
            raise InputError(
                f"{references.path} has {lengths[0]:,} lines and {hypotheses.path} has "
                f"{lengths[1]:,}; to pair them by line, leave an empty line for an empty text"
            )
        hyp = dict(zip(ref, hyp.values(), strict=True))
    elif len(ref) == len(hyp) and ref.keys() != hyp.keys():
        notice = "line %d is empty in only one of %s and %s, so it is scored as an empty text"
        log.warning(notice, min(ref.keys() ^ hyp.keys()), references.path, hypotheses.path)
    numbers = sorted(ref.keys() | hyp.keys())
    return {f"line {n}": ref.get(n, "") for n in numbers}, {f"line {n}": hyp[n] for n in hyp}


def _length(file: ScoredFile, texts: Mapping[int, str]) -> int:
    """The number of lines in `file`, including the empty ones at its end that `texts` lacks."""
    if file.is_plain and file.path.is_file():
        return len(file.path.read_bytes().splitlines())
    return max(texts, default=0)


def _whole(file: ScoredFile, both: Sequence[ScoredFile], no_ids: bool) -> str:
    """All of a file's text, to compare with the transcript of one recording."""
    stems = {name_key(each.path.stem) for each in both}
    if file.is_plain and file.lines:
        first = file.lines[0][1].split(maxsplit=1)[0]
        if no_ids or first[0] in "[*" or (file.may_lack_ids and name_key(first) not in stems):
            return file.as_one_text()
    texts = file.texts()
    if texts and (file.is_plain or len(texts) > 1):
        log.warning(
            "%s: read as one recording's text, in the file's order, without ids such as %r%s",
            file.path,
            next(iter(texts)),
            "; if the lines have no ids, pass --no-ids" * file.is_plain,
        )
    return " ".join(texts.values())


def _renamed(hyp: Mapping[str, str], ref: Mapping[str, str]) -> Mapping[str, str]:
    """The hypotheses under the references' ids, where only case or Unicode form differs."""
    ids = {name_key(id): id for id in ref}
    renamed = {id if id in ref else ids.get(name_key(id), id): hyp[id] for id in hyp}
    return renamed if (len(ids), len(renamed)) == (len(ref), len(hyp)) else hyp


def _check_names(
    reference: Path, ref: list[str], hypothesis: Path, hyp: list[str], failures: Failures
) -> None:
    if not ref:
        raise InputError(f"{reference}: no references in this file")
    shared = set(ref) & set(hyp)
    if hyp and not shared:
        raise InputError(
            f"{hypothesis} and {reference} have no id in common: "
            f"the one starts with {hyp[0]!r}, the other with {ref[0]!r}"
        )
    if missing := [name for name in ref if name not in shared]:
        log.warning("%s: no hypothesis for %s; counted as deletions", hypothesis, _listed(missing))
    if surplus := [name for name in hyp if name not in shared]:
        failures.add(f"{reference}: no reference for {_listed(surplus)}; not scored")


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
    return ", ".join(names[:MAX_NAMED]) + more


def _overlapping(side: Sequence[Segment]) -> Iterator[Segment]:
    """Yield the segments that start before an earlier one has ended, ignored ones aside."""
    end = 0.0
    for segment in (segment for segment in side if not segment.ignored):
        if segment.start < end:
            yield segment
        end = max(end, segment.end)
