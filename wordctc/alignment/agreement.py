"""Where a recording and its transcript disagree, and whether the transcript is the right one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wordctc.alignment.aligner import AlignedSegment
from wordctc.alignment.greedy import GreedyChunk, GreedyWord
from wordctc.errors import InputError
from wordctc.text.foreign import is_foreign

REPORTED_WORDS = 3  # the shortest disagreement to report, since shorter errors are common
LEAST_AGREEMENT = 0.25  # the share that must align, of the text or the speech if that is shorter

DisagreementKind = Literal["missing text", "extra text", "different text", "another language"]


class Placement(NamedTuple):
    """A chunk, and the segments that `Aligner.place` found in it."""

    chunk: GreedyChunk
    segments: Sequence[AlignedSegment]


@dataclass(frozen=True)
class Disagreement:
    """Speech that has no text, text that was not said, or both in one place."""

    kind: DisagreementKind
    start: float  # seconds
    end: float
    words: range  # of the transcript
    greedy: str  # the greedy transcript of the speech


def agrees(words: Sequence[str], placements: Sequence[Placement], share: float = 1.0) -> bool:
    """Whether enough `words` were aligned by `placements`, which cover a `share` of the audio."""
    spoken = sum(len(chunk.words) for chunk, _ in placements)
    return len(_placed(placements)) >= LEAST_AGREEMENT * min(share * len(words), spoken) > 0


def check_agreement(
    name: str, words: Sequence[str], placements: Sequence[Placement], share: float = 1.0
) -> None:
    """Raise an error that starts with `name` unless enough of `words` align with the speech."""
    spoken = sum(len(chunk.words) for chunk, _ in placements)
    if not words:
        raise InputError(f"{name}: the transcript has no words")
    if not spoken:
        raise InputError(f"{name}: no speech was found in the recording")
    if not agrees(words, placements, share):
        cause = "it is not English" if is_foreign(words) else "it seems to be another recording's"
        found = f"only {len(_placed(placements)):,} of {spoken:,} words heard are in the transcript"
        raise InputError(f"{name}: {found}; {cause}")


def disagreements(words: Sequence[str], placements: Sequence[Placement]) -> list[Disagreement]:
    """Where `words` and the speech differ, given the `placements` of all chunks in order."""
    placed, found = _placed(placements), []
    for speech, before, after, time in _gaps(placements, len(words)):
        # If the text is in another order, the words between two segments may be placed elsewhere.
        for text in _unplaced(before, after, placed):
            placed.update(text)
            written = [w for w in words[text.start : text.stop] if any(map(str.isalnum, w))]
            if max(len(speech), len(written)) >= REPORTED_WORDS:
                start, end = (speech[0].start, speech[-1].end) if speech else (time, time)
                greedy = " ".join(word.text for word in speech)
                found.append(Disagreement(_kind(len(speech), written), start, end, text, greedy))
            speech = []
    return found


def _placed(placements: Sequence[Placement]) -> set[int]:
    return {word for _, segments in placements for s in segments for word in s.words}


def _gaps(
    placements: Sequence[Placement], length: int
) -> Iterator[tuple[list[GreedyWord], int, int, float]]:
    """For each gap between segments, yield its speech, its bounds in the text and its time."""
    speech, before, time = list[GreedyWord](), 0, 0.0
    for chunk, segments in placements:
        reached = 0
        for segment in segments:
            speech += chunk.words[reached : segment.greedy.start]
            yield speech, before, segment.words.start, time
            speech, before, time = [], segment.words.stop, segment.end
            reached = segment.greedy.stop
        speech += chunk.words[reached:]
    yield speech, before, length, time


def _unplaced(before: int, after: int, placed: set[int]) -> Iterator[range]:
    """Yield the unplaced words that follow `before`, and then those that precede `after`."""
    stop = before
    while stop < after and stop not in placed:
        stop += 1
    yield range(before, stop)
    start = after
    while start > 0 and start - 1 not in placed:
        start -= 1
    yield range(start, after)


def _kind(spoken: int, written: Sequence[str]) -> DisagreementKind:
    if is_foreign(written):
        return "another language"
    if min(spoken, len(written)) >= REPORTED_WORDS:
        return "different text"
    return "missing text" if spoken > len(written) else "extra text"
