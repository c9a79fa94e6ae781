"""How often each entry of a list was said, found and falsely written."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from wordctc.files import one_cell
from wordctc.metrics.wer import align
from wordctc.text.english import ENDINGS, takes_ending
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import Entry
from wordctc.writing.writers import Result

HEADINGS = ("entry", "said", "found without", "found with", "false without", "false with")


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
    """For one way of transcribing, by the entry's text."""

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
class ListScore:
    """What a list did for some transcribed recordings."""

    said: Counter[str] = field(default_factory=Counter)
    unlisted: Counts = field(default_factory=Counts)
    listed: Counts = field(default_factory=Counts)

    def table(self) -> str:
        """A row for each entry that was said or written. Those with the most errors come first."""
        columns = [self.said, self.unlisted.found, self.listed.found]
        columns += [self.unlisted.false, self.listed.false]
        errors = self.said - self.listed.found + self.listed.false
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
    """From utterances that have their `text`, and were transcribed with the list."""
    mentions, score = Mentions(entries), ListScore()
    for result in results:
        reference = plain_words(result.utterance.text or "")
        score.said.update(entry for entry, _ in mentions.find(reference))
        score.unlisted.add(mentions, reference, text_of(result.transcript.heard))
        score.listed.add(mentions, reference, result.transcript.text)
    return score


def _has_ending(word: str, ending: str) -> bool:
    return word.endswith(ending) and takes_ending(word[: -len(ending)], ending)


def _places(reference: Sequence[str], hypothesis: Sequence[str]) -> list[int]:
    """For each word of the hypothesis, how many of the reference come before it."""
    places, passed = [], 0
    for said, written in align(reference, hypothesis):
        places += [passed] * (written is not None)
        passed += said is not None
    return places
