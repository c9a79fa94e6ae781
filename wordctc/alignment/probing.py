"""Hearing only the stretches of a recording around some words of its transcript."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate
from typing import TypeVar

from wordctc.alignment.agreement import Placement
from wordctc.alignment.aligner import Aligner
from wordctc.alignment.greedy import GreedyChunk

T = TypeVar("T")

REACH_SECONDS = 4.0  # on either side of a word, which is enough speech to be placed anywhere
EDGE_SECONDS = 0.5  # a word nearer than this to where a probe was cut may itself be cut
MOST_PROBES = 4  # for one word, which may never have been said


class Timeline:
    """When each word is said, as far as is known: between landmarks, at an even pace."""

    def __init__(self, words: Iterable[str], seconds: float, given: Mapping[int, float]) -> None:
        self._letters = [0, *accumulate(len(word) + 1 for word in words)]
        self._ends = [(-1, 0.0), (self._letters[-1] + 1, seconds)]
        inner = sorted((self._letters[word], min(time, seconds)) for word, time in given.items())
        self._landmarks = [self._ends[0], *inner, self._ends[1]]  # letters before, and seconds
        self.seconds = seconds

    def mark(self, word: int, time: float) -> None:
        """Note when a word was found to start. Landmarks that it belies are all forgotten."""
        letters = self._letters[word]
        place = bisect_left(self._landmarks, (letters, 0.0))
        (_, early), (next_letters, late) = self._landmarks[place - 1 : place + 1]
        if not early - REACH_SECONDS < time < late + REACH_SECONDS:
            self._landmarks = [self._ends[0], (letters, time), self._ends[1]]
        else:
            self._landmarks[place : place + (next_letters == letters)] = [(letters, time)]

    def time_of(self, word: int) -> float:
        letters = self._letters[word]
        place = bisect_left(self._landmarks, (letters, 0.0))
        (a, early), (b, late) = self._landmarks[place - 1 : place + 1]
        return early + (late - early) * (letters - a) / (b - a)

    def word_at(self, time: float) -> int:
        return bisect_left(range(len(self._letters) - 1), time, key=self.time_of)


def probe(
    aligner: Aligner,
    wanted: Iterable[int],
    seconds: float,
    encode: Callable[[float, float], Iterable[tuple[T, GreedyChunk]]],
    known: Mapping[int, float] | None = None,
) -> Iterator[tuple[T, Placement, list[int]]]:
    """Yield each chunk that is encoded, and the `wanted` words that are first found whole in it.

    `encode(start, end)` gives the chunks of a stretch of a recording of so many `seconds`. `known`
    has the starts of some words, such as each cue's first; a wrong one costs further probes.
    """
    timeline, waiting = Timeline(aligner.words, seconds, known or {}), sorted(set(wanted))
    tried: list[tuple[float, float]] = []  # for the first word that waits
    while waiting:
        target, (start, end) = waiting[0], _stretch(timeline, waiting, tried)
        tried.append((start, end))
        for position, (encoded, chunk) in enumerate(encode(start, end)):
            segments = aligner.place(chunk, None if position else timeline.word_at(chunk.start))
            found = []
            for segment in segments:
                timeline.mark(segment.words.start, chunk.words[segment.greedy.start].start)
                timeline.mark(segment.words.stop, chunk.words[segment.greedy.stop - 1].end)
                # The outer words may be cut, or misplaced for want of an anchor beyond them.
                first = segment.words.start + 2 * (0 < start > segment.start - EDGE_SECONDS)
                stop = segment.words.stop - 2 * (seconds > end < segment.end + EDGE_SECONDS)
                inside = slice(bisect_left(waiting, first), bisect_left(waiting, max(first, stop)))
                found += waiting[inside]
                del waiting[inside]
            yield encoded, Placement(chunk, segments), found
        if waiting[:1] != [target] or len(tried) == MOST_PROBES:
            waiting, tried = waiting[waiting[:1] == [target] :], []


def _stretch(
    timeline: Timeline, waiting: list[int], tried: list[tuple[float, float]]
) -> tuple[float, float]:
    """Around the first word, and on through those that follow it closely. A retry is wider."""
    reach = REACH_SECONDS * 2 ** len(tried)
    first = last = timeline.time_of(waiting[0])
    for time in map(timeline.time_of, waiting):
        if tried or not 0 <= time - last <= 2 * reach:
            break
        last = time
    return max(0.0, first - reach), min(timeline.seconds, last + reach)
