"""Probing: encoding only the stretches of a recording around certain words of its transcript."""

from bisect import bisect_left
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from wordctc.alignment.agreement import Placement, agrees, check_agreement
from wordctc.alignment.aligner import AlignedSegment, Aligner
from wordctc.alignment.greedy import GreedyChunk, GreedyWord
from wordctc.encoders.protocol import Frames
from wordctc.text.spelling import plain_words

Times = tuple[float | None, float | None]  # seconds of a start and an end

REACH_SECONDS = 2.0  # the first probe for a word extends this far on either side of it
WHOLE_SECONDS = 12.0  # a recording this short is encoded whole
ANSWER_WORDS = 3  # so few may all be misrecognised, so they cannot show that a transcript is wrong
# Words this near to the edge of a probe may be cut short or misplaced.
EDGE_SECONDS, EDGE_WORDS = 0.5, 2
GARBLED_EDITS = 20  # in letters, between anchors; two recognisers may garble a name differently
FEWEST_ANCHORS = 3
# Speech that the text lacks may match a phrase anywhere, so a distant match needs more anchors.
FAR_WORDS, FEWEST_FAR_ANCHORS = 100, 8
MOST_PROBES = 5  # the search for a word stops after this many, since it may never have been said
SURVEY_SECONDS = 8.0  # enough speech to be placed anywhere in the text
SURVEY_PROBES, SURVEY_STEP_SECONDS = 8, 60.0  # a survey's fewest probes, and their widest spacing
DISORDER_SECONDS = 4.0  # a landmark may be this far out of order without contradicting the rest
SLOWEST = 2  # words outside the landmarks are taken to be at most this many times slower


class WordTimeline:
    """Estimates when each word is said, between landmarks: places in letters with known times."""

    def __init__(self, words: Sequence[str], seconds: float, given: Sequence[Times] = ()) -> None:
        """`given` has each word's times, which may be those of its whole cue."""
        self._letters = [0, *accumulate(len(word) + 1 for word in words)]
        self._ends = (-1, 0.0), (self._letters[-1] + 1, seconds)
        self._landmarks, first = [self._ends[0]], 0
        for times, run in groupby(given):
            stop = first + len(list(run))
            edges = zip((self._letters[first], self._letters[stop] - 1), times, strict=True)
            self._landmarks += [(at, min(time, seconds)) for at, time in edges if time is not None]
            first = stop
        self._landmarks.append(self._ends[1])

    def mark(self, word: int, start: float, end: float) -> None:
        """Record a word's times. If they contradict the landmarks, those are all forgotten."""
        for letters, time in (self._letters[word], start), (self._letters[word + 1] - 1, end):
            place = bisect_left(self._landmarks, (letters, 0.0))
            (_, early), (next_letters, late) = self._landmarks[place - 1 : place + 1]
            if early - DISORDER_SECONDS < time < late + DISORDER_SECONDS:
                self._landmarks[place : place + (next_letters == letters)] = [(letters, time)]
            else:
                self._landmarks = [self._ends[0], (letters, time), self._ends[1]]

    def start_of(self, word: int) -> float:
        return self._time_at(self._letters[word])

    def end_of(self, word: int) -> float:
        return max(self.start_of(word), self._time_at(self._letters[word + 1] - 1))

    def word_at(self, time: float) -> int:
        return bisect_left(range(len(self._letters) - 1), time, key=self.start_of)

    def _time_at(self, letters: int) -> float:
        place = bisect_left(self._landmarks, (letters, 0.0))
        (a, early), (b, late) = self._landmarks[place - 1 : place + 1]
        pace = (late - early) / (b - a)  # seconds a letter
        if len(self._landmarks) > 3 and place in (1, len(self._landmarks) - 1):
            # The recording may begin long before the text does, or go on long after it.
            (first, start), (last, end) = self._landmarks[1], self._landmarks[-2]
            if 0 < SLOWEST * (known := (end - start) / (last - first)) < pace:
                pace = known
        return late - pace * (b - letters) if place == 1 else early + pace * (letters - a)


class Located(NamedTuple):
    """A segment in which some wanted words are first found."""

    encoded: Frames  # of the chunk that holds the segment
    segment: AlignedSegment
    whole: range  # those of its words that the probe's edges cannot have cut


class Prober:
    """Finds `words` in a recording of `seconds`, calling `encode(start, end)` for each probe."""

    def __init__(
        self,
        name: str,
        words: Sequence[str],
        seconds: float,
        encode: Callable[[float, float], Iterable[tuple[Frames, GreedyChunk]]],
        given: Sequence[Times] = (),
    ) -> None:
        """Errors start with `name`. `given` has any known word times; wrong ones only slow it."""
        self.timeline = WordTimeline(words, seconds, given)
        self._name, self._words, self._seconds, self._encode = name, words, seconds, encode
        self._aligner = Aligner(words, GARBLED_EDITS)
        self._placements, self._is_checked = list[Placement](), False
        self._waiting: list[int] = []

    def find(self, wanted: Iterable[int]) -> Iterator[Located]:
        """Yield segments with the `wanted` words that were said. Refuse a wrong transcript."""
        self._waiting = sorted(set(wanted))
        while self._waiting:
            yield from self._search()
        if not (self._is_checked or agrees(self._words, self._placements)):
            yield from self._survey()

    def _search(self) -> Iterator[Located]:
        """Look for the first waiting word. Each aligned probe improves the estimate of its time."""
        target, reach, waiting = self._waiting[0], REACH_SECONDS, self._waiting
        for attempt in range(MOST_PROBES):
            start, end = self._stretch(waiting[:1] if attempt else waiting, reach)
            wholes = yield from self._probe(start, end)
            if (start, end) == (0, self._seconds):
                self._check(self._placements, 1.0)
                return waiting.clear()
            if waiting[:1] != [target]:
                return None
            later = [whole.start for whole in wholes if whole.start > target]
            if later and any(whole.stop <= target for whole in wholes):  # it was not said there
                del waiting[: bisect_left(waiting, min(later))]
                return None
            reach *= 1.5 if wholes else 2
        if self._is_checked:
            del waiting[: max(1, bisect_left(waiting, self.timeline.word_at(end)))]
        else:
            yield from self._survey()

    def _stretch(self, words: Sequence[int], reach: float) -> tuple[float, float]:
        """The seconds around the first word, extended over the words that follow it closely."""
        if self._seconds <= WHOLE_SECONDS:
            return 0.0, self._seconds
        first = last = self.timeline.start_of(words[0])
        for time in map(self.timeline.start_of, words):
            if not -reach <= time - last <= 2 * reach:
                break
            last = max(last, time)
        return max(0.0, first - reach), min(self._seconds, last + reach)

    def _survey(self) -> Iterator[Located]:
        """Probe the whole recording at intervals, since the text may match any part, or none."""
        length, first = SURVEY_SECONDS, len(self._placements)
        step = np.clip(self._seconds / SURVEY_PROBES, length, SURVEY_STEP_SECONDS)
        for start in np.arange(0, self._seconds, step).tolist():
            yield from self._probe(start, min(self._seconds, start + length))
        self._check(self._placements[first:], length / step)

    def _check(self, placements: Sequence[Placement], share: float) -> None:
        spoken = sum(len(chunk.words) for chunk, _ in placements)
        is_answer = 0 < len(self._words) <= ANSWER_WORDS and spoken <= 2 * ANSWER_WORDS
        if not (is_answer and self._seconds <= WHOLE_SECONDS):
            check_agreement(self._name, self._words, placements, share)
        self._is_checked = True

    def _probe(self, start: float, end: float) -> Generator[Located, None, list[range]]:
        """Encode a stretch, yield its wanted segments, and return the words that it holds whole."""
        wholes, waiting = list[range](), self._waiting
        for encoded, chunk in self._encode(start, end):
            if self._seconds <= WHOLE_SECONDS:
                segments = self._aligner.place_clip(chunk)
            else:
                expected = None if wholes else self.timeline.word_at(start)
                segments = self._aligner.place(chunk, expected)
            if (start, end) != (0, self._seconds):
                segments = [segment for segment in segments if self._is_sure(chunk, segment)]
            self._placements.append(Placement(chunk, segments))
            for segment in segments:
                for place, word in self._anchors(chunk, segment).items():
                    self.timeline.mark(place, word.start, word.end)
                cut_before = 0 < start > segment.start - EDGE_SECONDS
                cut_after = self._seconds > end < segment.end + EDGE_SECONDS
                whole = segment.words[EDGE_WORDS * cut_before : -EDGE_WORDS * cut_after or None]
                inside = slice(bisect_left(waiting, whole.start), bisect_left(waiting, whole.stop))
                wholes += [whole] if whole else []
                if waiting[inside]:
                    del waiting[inside]
                    yield Located(encoded, segment, whole)
        return wholes

    def _is_sure(self, chunk: GreedyChunk, segment: AlignedSegment) -> bool:
        """Whether a segment has enough anchors, since a few words fit nearly any place loosely."""
        is_far = abs(segment.words.start - self.timeline.word_at(segment.start)) > FAR_WORDS
        fewest = FEWEST_FAR_ANCHORS if is_far else FEWEST_ANCHORS
        return len(self._anchors(chunk, segment)) >= fewest

    def _anchors(self, chunk: GreedyChunk, segment: AlignedSegment) -> dict[int, GreedyWord]:
        """The segment's words that the greedy transcript spells the same, by their positions."""
        greedy = [chunk.words[place] for place in segment.greedy]
        texts = [self._words[place] for place in segment.words], [word.text for word in greedy]
        keys = (["".join(plain_words(word)) for word in words] for words in texts)
        blocks = Indel.opcodes(*keys).as_matching_blocks()
        return {segment.words[a + i]: greedy[b + i] for a, b, size in blocks for i in range(size)}
