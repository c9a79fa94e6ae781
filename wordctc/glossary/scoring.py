"""How often each entry of a list was said, found and falsely written."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from wordctc.files import one_cell
from wordctc.metrics.wer import align
from wordctc.text.english import ENDINGS, takes_ending
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import Transcript, text_of
from wordctc.text.wordlist import Entry
from wordctc.writing.writers import Result

HEADINGS = (
    "entry",
    "said",
    "found without",
    "found with",
    "false without",
    "false with",
    "mended",
    "spoiled",
)


class AlignedRun(NamedTuple):
    """Consecutive words of an alignment that are all right or all wrong, by their indices."""

    said: range  # in the reference
    written: range  # in the hypothesis
    is_wrong: bool


class Mentions:
    """Finds a list's entries in plain words, with any plural or possessive ending."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._texts: dict[tuple[str, ...], str] = {}
        for entry in entries:
            self._texts.setdefault(tuple(plain_words(entry.text)), entry.text)
        self._lengths = sorted({len(words) for words in self._texts} - {0})

    def find(self, words: Sequence[str]) -> Iterator[tuple[str, range]]:
        """Yield each entry's text with its place. One may lie inside another."""
        for last, word in enumerate(words):
            stems = [word, *(word[: -len(e)] for e in ENDINGS if _has_ending(word, e))]
            for first in (last + 1 - length for length in self._lengths if length <= last + 1):
                keys = ((*words[first:last], stem) for stem in stems)
                if text := next(filter(None, map(self._texts.get, keys)), None):
                    yield text, range(first, last + 1)


@dataclass
class Counts:
    """How often each entry was found and falsely written, either with the list or without it."""

    found: Counter[str] = field(default_factory=Counter)
    false: Counter[str] = field(default_factory=Counter)

    def add(self, mentions: Mentions, reference: Sequence[str], text: str) -> None:
        """A mention is found if it is written where it is said, whatever its ending."""
        hypothesis, said = plain_words(text), defaultdict(list)
        for entry, place in mentions.find(reference):
            said[entry].append(place)
        near = _places(reference, hypothesis)
        for entry, place in mentions.find(hypothesis):
            around = range(near[place.start] - 1, near[place[-1]] + 2)
            if match := next((p for p in said[entry] if p[0] in around or p[-1] in around), None):
                said[entry].remove(match)
            (self.found if match else self.false)[entry] += 1

    def summary(self, said: int) -> str:
        found, false = self.found.total(), self.false.total()
        shares = (found, found + false), (found, said), (2 * found, found + false + said)
        precision, recall, f = (f"{100 * a / b:.1f}" if b else "-" for a, b in shares)
        return f"precision {precision}, recall {recall}, F {f}"


@dataclass
class Effects:
    """How many words of the right transcripts each entry's edits mended and spoiled."""

    mended: Counter[str] = field(default_factory=Counter)
    spoiled: Counter[str] = field(default_factory=Counter)

    def add(self, reference: Sequence[str], transcript: Transcript, before: str) -> None:
        """Count the words that are right in only one of `transcript` and the text `before`."""
        owners: list[str | None] = [None] * len(transcript.heard)  # each word's entry, if any
        for edit in reversed(transcript.edits):
            if edit.is_made and edit.changes_text:
                owners[edit.first : edit.stop] = [edit.entry] * len(edit.written)
        words = zip(transcript.edited(transcript.edits).words, owners, strict=True)
        parts = [(part, owner) for word, owner in words for part in plain_words(word.text)]
        was_wrong = {
            p for run in runs(reference, plain_words(before)) if run.is_wrong for p in run.said
        }
        for said, written, is_wrong in runs(reference, [part for part, _ in parts]):
            inside = [owner for _, owner in parts[written.start : written.stop]]
            if not is_wrong:
                pairs = zip(said, inside, strict=True)
                self.mended.update(owner for place, owner in pairs if owner and place in was_wrong)
            elif spoiled := len(set(said) - was_wrong):
                # An entry that swallowed its neighbour is itself right, and so lies just outside.
                beside = [owner for _, owner in parts[max(0, written.start - 1) : written.stop + 1]]
                blamed = filter(None, inside if any(inside) else beside)
                self.spoiled.update(dict.fromkeys(blamed, spoiled))


@dataclass
class ListScore:
    """What a list did for some transcribed recordings."""

    said: Counter[str] = field(default_factory=Counter)
    unlisted: Counts = field(default_factory=Counts)
    listed: Counts = field(default_factory=Counts)
    effects: Effects = field(default_factory=Effects)

    def table(self) -> str:
        """A row for each entry that was said or written. Those with the most errors come first."""
        columns = [self.said, self.unlisted.found, self.listed.found]
        columns += [self.unlisted.false, self.listed.false]
        columns += [self.effects.mended, self.effects.spoiled]
        errors = self.said - self.listed.found + (self.listed.false | self.effects.spoiled)
        texts = sorted(
            {t for c in columns for t in c}, key=lambda t: (-errors[t], -self.said[t], t)
        )
        rows = [HEADINGS, *((one_cell(t), *(str(column[t]) for column in columns)) for t in texts)]
        return "".join("\t".join(row) + "\n" for row in rows)

    def summary(self) -> str:
        """Precision, recall and F over all the entries, in percent."""
        without, with_ = (each.summary(self.said.total()) for each in (self.unlisted, self.listed))
        return f"without the list: {without}\nwith the list:    {with_}"


def score_list(entries: Iterable[Entry], results: Iterable[Result]) -> ListScore:
    """Score `entries` on `results` that were transcribed with them and have their right `text`."""
    mentions, score = Mentions(entries), ListScore()
    for result in results:
        reference = plain_words(result.utterance.text or "")
        score.said.update(entry for entry, _ in mentions.find(reference))
        score.unlisted.add(mentions, reference, heard := text_of(result.transcript.heard))
        score.effects.add(reference, result.transcript, heard)
        score.listed.add(mentions, reference, result.transcript.text)
    return score


def runs(reference: Sequence[str], hypothesis: Sequence[str]) -> Iterator[AlignedRun]:
    """Yield the runs of the two texts' alignment. One side of a wrong run may be empty."""
    said, written = range(0), range(0)
    for is_wrong, run in groupby(align(reference, hypothesis), lambda step: step[0] != step[1]):
        steps = list(run)
        said = range(said.stop, said.stop + sum(word is not None for word, _ in steps))
        written = range(written.stop, written.stop + sum(word is not None for _, word in steps))
        yield AlignedRun(said, written, is_wrong)


def _has_ending(word: str, ending: str) -> bool:
    return word.endswith(ending) and takes_ending(word[: -len(ending)], ending)


def _places(reference: Sequence[str], hypothesis: Sequence[str]) -> list[int]:
    """For each word of the hypothesis, how many of the reference come before it."""
    places, passed = [], 0
    for said, written in align(reference, hypothesis):
        places += [passed] * (written is not None)
        passed += said is not None
    return places
