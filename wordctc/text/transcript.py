"""What recognition gives back: words, and the edits that a word list made to them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from heapq import merge, nlargest
from itertools import product
from operator import itemgetter
from typing import NamedTuple

from wordctc.settings import require
from wordctc.text.wordlist import Entry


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
    reason: str | None = None  # why an added word was refused, if it was
    speaker: str | None = None  # where a diariser's turns were given

    def overlaps(self, other: "Word") -> bool:
        """Whether the two words share over half of the shorter one's time."""
        shared = min(self.end, other.end) - max(self.start, other.start)
        return 2 * shared > min(self.end - self.start, other.end - other.start)


@dataclass(frozen=True)
class Edit:
    """An entry of a word list in place of some recognised words.

    An edit with a `reason` is a close call: it was considered, and was not made.
    """

    entry: str  # the entry's text, as it is on the list
    form: str  # that text as it applies here, where it may be a plural or one word of a phrase
    heard: tuple[Word, ...]  # the whole words that were recognised without the list
    written: tuple[Word, ...]  # what takes their place, with their punctuation
    probability: float  # over 0.5 exactly if the edit was made; 0 if a rule forbids it
    reason: str | None = None
    first: int = 0  # the index of the first of `heard` in `Transcript.heard`

    @property
    def stop(self) -> int:
        """The index just after the last of `heard`."""
        return self.first + len(self.heard)

    @property
    def is_made(self) -> bool:
        """Whether the entry was written. If it was not, `reason` says why."""
        return self.reason is None

    @property
    def changes_text(self) -> bool:
        """False for an entry that was recognised exactly as it is typed."""
        return text_of(self.heard) != text_of(self.written)


class Origin(NamedTuple):
    """What a transcript was made from, as far as `Transcript.render` needs to know."""

    path: str | None = None  # of the recording, if it was given by its path
    track: int | None = None
    entries: tuple[Entry, ...] = ()  # those that the edits name, with their forms and boosts


@dataclass(frozen=True)
class Transcript:
    """Words in order. After a beam search, `nbest` holds the best hypotheses, this one first."""

    words: tuple[Word, ...] = ()  # with the edits made
    score: float = 0.0  # nats; comparable only within one `nbest`
    nbest: tuple["Transcript", ...] = ()
    sides: tuple["Transcript", ...] = ()  # each channel's own, where the channels were split
    edits: tuple[Edit, ...] = ()  # what the list changed and nearly changed, in order
    language: str | None = None  # an ISO 639-1 code, if the model was told one or tells it
    unedited: tuple[Word, ...] = field(default=(), repr=False)  # kept only if there are edits
    origin: Origin = field(default=Origin(), repr=False, compare=False)

    @property
    def text(self) -> str:
        """The words, with a space between each two."""
        return text_of(self.words)

    @property
    def heard(self) -> tuple[Word, ...]:
        """The words as they were recognised, before any edit."""
        return self.unedited if self.edits else self.words

    @property
    def refused(self) -> tuple[Word, ...]:
        """Each close call as one word, which has the `reason` why it was not written."""
        return tuple(
            replace(e.written[0], text=e.form, end=e.written[-1].end, reason=e.reason)
            for e in self.edits
            if not e.is_made
        )

    def render(self, format: str, source: object = None, sample_rate: int | None = None) -> str:
        """The transcript as `wordctc transcribe --format` writes it for one recording.

        Args:
            format: `txt`, `md`, `html`, `jsonl`, `ctm`, `srt`, `vtt` or `changes`.
            source: For `html`, the audio again, unless it was given to the model by its path.
            sample_rate: In Hz, if `source` is an array of samples.
        """
        # Every layer uses this class, and only this convenience for users reaches upwards.
        from wordctc.recognition.pipeline import as_result

        has_audio = source is not None or bool(self.origin.path)
        require(has_audio or format != "html", "html needs the audio again, as source=")
        return as_result(self, source, sample_rate).render(format, with_id=False)

    def edited(self, edits: Iterable[Edit]) -> "Transcript":
        """The heard words with these edits in place of any others. No two made ones may overlap.

        Each of the n best gets the edits whose heard words it has too.
        """
        edits, words = tuple(sorted(edits, key=lambda edit: edit.first)), list(self.heard)
        for edit in reversed(edits):
            if edit.is_made:
                words[edit.first : edit.stop] = edit.written
        nbest = tuple(other.edited(_placed_in(other.heard, edits)) for other in self.nbest)
        unedited = self.heard if edits else ()
        return replace(self, words=tuple(words), nbest=nbest, edits=edits, unedited=unedited)

    def retimed(self, times: Callable[[Word], tuple[float, float]]) -> "Transcript":
        """With each word's start and end replaced, in every hypothesis."""

        def moved(word: Word) -> Word:
            start, end = times(word)
            return replace(word, start=start, end=end)

        return self.with_each_word(moved)

    def on_channel(self, channel: int | None) -> "Transcript":
        """With each word marked as that channel's, in every hypothesis."""
        return self if channel is None else self.with_each_word(partial(replace, channel=channel))

    def only(self, wanted: Callable[[Word], bool]) -> "Transcript":
        """With only some of the words, in every hypothesis. It must have no edits yet."""
        nbest = tuple(other.only(wanted) for other in self.nbest)
        return replace(self, words=tuple(filter(wanted, self.words)), nbest=nbest)

    def with_words_of(self, other: "Transcript") -> "Transcript":
        """With the words of another stretch among its own, by time. Neither may have edits yet."""
        nbest = tuple(each.with_words_of(other) for each in self.nbest)
        words = tuple(merge(self.words, other.words, key=lambda word: word.start))
        language = (self if self.words else other).language or self.language
        return Transcript(words, self.score + other.score, nbest, language=language)

    def with_each_word(self, change: Callable[[Word], Word]) -> "Transcript":
        """With `change` applied to every word, in every hypothesis and every edit."""

        def each(words: Iterable[Word]) -> tuple[Word, ...]:
            return tuple(map(change, words))

        return replace(
            self,
            words=each(self.words),
            nbest=tuple(other.with_each_word(change) for other in self.nbest),
            edits=tuple(
                replace(e, heard=each(e.heard), written=each(e.written)) for e in self.edits
            ),
            unedited=each(self.unedited),
        )

    @staticmethod
    def join(parts: Iterable["Transcript"], nbest: int = 0) -> "Transcript":
        """Consecutive chunks as one, with the `nbest` best combinations of their hypotheses."""
        best: list[tuple[float, tuple[Transcript, ...]]] = [(0.0, ())]  # scores and their choices
        languages = Counter[str | None]()
        for part in parts:
            languages[part.language] += sum(len(word.text) + 1 for word in part.heard)
            options = product(best, (part, *part.nbest[1:nbest]))
            longer = ((score + last.score, earlier, last) for (score, earlier), last in options)
            kept = nlargest(max(1, nbest), longer, key=itemgetter(0))
            best = [(score, (*earlier, last)) for score, earlier, last in kept]
        joined = tuple(_concatenated(choices, score) for score, choices in best)
        language = max(languages, key=languages.__getitem__, default=None)
        flat = tuple(replace(each, nbest=()) for each in joined[:nbest])
        return replace(joined[0], nbest=flat, language=language)


def text_of(words: Iterable[Word]) -> str:
    """The words, with a space between each two."""
    return " ".join(word.text for word in words)


def _concatenated(parts: Iterable[Transcript], score: float) -> Transcript:
    words, heard, edits = list[Word](), list[Word](), list[Edit]()
    for part in parts:
        edits += (replace(edit, first=edit.first + len(heard)) for edit in part.edits)
        words += part.words
        heard += part.heard
    return Transcript(tuple(words), score, edits=tuple(edits), unedited=tuple(heard * bool(edits)))


def _placed_in(words: Sequence[Word], edits: Iterable[Edit]) -> Iterable[Edit]:
    """The edits of one hypothesis that fit another, whose words may end at other times."""
    keys = [(word.text, word.start) for word in words]
    for edit in edits:
        wanted = [(word.text, word.start) for word in edit.heard]
        if wanted[0] in keys and keys[(first := keys.index(wanted[0])) :][: len(wanted)] == wanted:
            yield replace(edit, first=first, heard=tuple(words[first : first + len(wanted)]))
