"""What recognition gives back."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from heapq import merge


@dataclass(frozen=True)
class Word:
    """A recognised word. Times are seconds from the start of the recording."""

    text: str
    start: float
    end: float
    confidence: float  # from 0 to 1; for an added word, the probability that it was said
    channel: int | None = None  # from 0, where the channels were not mixed
    added: bool = False  # it came from a word list
    heard: str | None = None  # for an added word, what stood there without the list
    reason: str | None = None  # for an added word that was refused, what decided


@dataclass(frozen=True)
class Transcript:
    """Words in order. After a beam search, `nbest` holds the best hypotheses, this one first."""

    words: tuple[Word, ...] = ()
    score: float = 0.0  # nats; comparable only within one `nbest`
    nbest: tuple["Transcript", ...] = ()
    sides: tuple["Transcript", ...] = ()  # each channel's own, where the channels were split
    refused: tuple[Word, ...] = ()  # the added words that came close, but were not written
    language: str | None = None  # an ISO 639-1 code, if the model was told one or tells it

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def retimed(self, times: Callable[[Word], tuple[float, float]]) -> "Transcript":
        """With each word's start and end replaced, in every hypothesis."""

        def moved(word: Word) -> Word:
            start, end = times(word)
            return replace(word, start=start, end=end)

        return self._changed(moved)

    def on_channel(self, channel: int | None) -> "Transcript":
        """With each word marked as that channel's, in every hypothesis."""
        return self if channel is None else self._changed(partial(replace, channel=channel))

    def only(self, wanted: Callable[[Word], bool]) -> "Transcript":
        """With only some of the words, in every hypothesis."""
        nbest = tuple(other.only(wanted) for other in self.nbest)
        words, refused = (tuple(filter(wanted, each)) for each in (self.words, self.refused))
        return replace(self, words=words, nbest=nbest, refused=refused)

    def with_words_of(self, other: "Transcript") -> "Transcript":
        """With the words of another stretch among its own, by time, in every hypothesis."""
        nbest = tuple(each.with_words_of(other) for each in self.nbest)
        words = tuple(merge(self.words, other.words, key=lambda word: word.start))
        refused, score = self.refused + other.refused, self.score + other.score
        language = (self if self.words else other).language or self.language
        return Transcript(words, score, nbest, self.sides, refused, language)

    def _changed(self, change: Callable[[Word], Word]) -> "Transcript":
        nbest = tuple(other._changed(change) for other in self.nbest)
        words, refused = (tuple(map(change, each)) for each in (self.words, self.refused))
        return replace(self, words=words, nbest=nbest, refused=refused)

    @staticmethod
    def join(parts: Iterable["Transcript"], nbest: int = 0) -> "Transcript":
        """Consecutive chunks as one, with the `nbest` best combinations of their hypotheses."""
        # Each is a score and a linked list of choices, so that hours of chunks take linear time.
        best: list[tuple[float, _Choices]] = [(0.0, None)]
        refused: list[Word] = []
        languages = Counter[str | None]()
        for part in parts:
            refused += part.refused
            languages[part.language] += len(part.text)
            longer: list[tuple[float, _Choices]] = [
                (score + option.score, (option, choices))
                for score, choices in best
                for option in part.nbest[:nbest] or [part]
            ]
            best = sorted(longer, key=lambda pair: -pair[0])[: max(1, nbest)]
        joined = tuple(Transcript(_words(choices), score) for score, choices in best)
        language = max(languages, key=languages.__getitem__, default=None)
        return replace(joined[0], nbest=joined[:nbest], refused=tuple(refused), language=language)


_Choices = tuple[Transcript, "_Choices"] | None


def _words(choices: "_Choices") -> tuple[Word, ...]:
    parts = []
    while choices:
        part, choices = choices
        parts.append(part)
    return tuple(word for part in reversed(parts) for word in part.words)
