"""Estimating when each word of a transcript is said, from the times that are known so far."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate, groupby

Times = tuple[float | None, float | None]  # seconds of a start and an end
SLACK_SECONDS = 4.0  # a landmark may be out of order by this much without contradicting the rest
SLOWEST = 2  # words outside the landmarks are taken to be at most this many times slower


class WordTimeline:
    """Interpolates times between landmarks. A landmark is a position in letters, with its time."""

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
            if early - SLACK_SECONDS < time < late + SLACK_SECONDS:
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
