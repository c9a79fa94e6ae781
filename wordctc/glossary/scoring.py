"""How often each entry of a list was said, found and falsely written."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from wordctc.files import one_cell
from wordctc.metrics.wer import align
from wordctc.text.english import ENDINGS, takes_ending
from wordctc.text.spelling import plain_words
from wordctc.text.transcript import text_of
from wordctc.text.wordlist import Entry
from wordctc.writing.writers import Result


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
            endings = (e for e in ENDINGS if word.endswith(e) and takes_ending(word[: -len(e)], e))
            stems = [word, *map(word.removesuffix, endings)]
            for first in (last + 1 - length for length in self._lengths if length <= last + 1):
                keys = ((*words[first:last], stem) for stem in stems)
                if text := next(filter(None, map(self._texts.get, keys)), None):
                    yield text, range(first, last + 1)


class ListScore:
    """What `entries` did in `results`, which were transcribed with them and have their right text.

    Each of `columns` counts the entries by their texts.
    """

    def __init__(self, entries: Iterable[Entry], results: Iterable[Result]) -> None:
        mentioned = ("said", "found without", "found with", "false without", "false with")
        self.columns = {name: Counter[str]() for name in (*mentioned, "mended", "spoiled")}
        mentions = Mentions(entries)
        for result in results:
            reference = plain_words(result.utterance.text or "")
            self.columns["said"].update(entry for entry, _ in mentions.find(reference))
            unlisted = text_of(result.transcript.heard)
            for how, text in (("without", unlisted), ("with", result.transcript.text)):
                for entry, is_found in _written(mentions, reference, plain_words(text)):
                    self.columns[f"{'found' if is_found else 'false'} {how}"][entry] += 1
            mended, spoiled = effects(result, unlisted)
            self.columns["mended"] += mended
            self.columns["spoiled"] += spoiled

    def table(self) -> str:
        """A row for each entry that was said or written. Those with the most errors come first."""
        said, _, found, _, false, _, spoiled = columns = self.columns.values()
        errors = said - found + (false | spoiled)
        texts = sorted({t for c in columns for t in c}, key=lambda t: (-errors[t], -said[t], t))
        rows = ([one_cell(text), *(str(column[text]) for column in columns)] for text in texts)
        return "".join("\t".join(row) + "\n" for row in (["entry", *self.columns], *rows))

    def summary(self) -> str:
        """Precision, recall and F over all the entries, in percent."""
        lines, said = [], self.columns["said"].total()
        for how in ("without", "with"):
            found, false = (self.columns[f"{kind} {how}"].total() for kind in ("found", "false"))
            shares = (found, found + false), (found, said), (2 * found, found + false + said)
            precision, recall, f = (f"{100 * a / b:.1f}" if b else "-" for a, b in shares)
            lines.append(f"{how + ' the list:':17} precision {precision}, recall {recall}, F {f}")
        return "\n".join(lines)


def effects(result: Result, before: str) -> tuple[Counter[str], Counter[str]]:
    """How many words each entry's edits in `result` mended and spoiled, since the text `before`."""
    reference, transcript = plain_words(result.utterance.text or ""), result.transcript
    owners: list[str | None] = [None] * len(transcript.heard)  # each word's entry, if any
    for edit in reversed(transcript.edits):
        if edit.is_made and edit.changes_text:
            owners[edit.first : edit.stop] = [edit.entry] * len(edit.written)
    words = zip(transcript.edited(transcript.edits).words, owners, strict=True)
    parts = [(part, owner) for word, owner in words for part in plain_words(word.text)]
    was_wrong = {
        p for run in runs(reference, plain_words(before)) if run.is_wrong for p in run.said
    }
    mended, spoiled = Counter[str](), Counter[str]()
    for said, written, is_wrong in runs(reference, [part for part, _ in parts]):
        inside = [owner for _, owner in parts[written.start : written.stop]]
        if not is_wrong:
            pairs = zip(said, inside, strict=True)
            mended.update(owner for place, owner in pairs if owner and place in was_wrong)
        elif count := len(set(said) - was_wrong):
            # An entry that swallowed its neighbour is itself right, and so lies just outside.
            beside = [owner for _, owner in parts[max(0, written.start - 1) : written.stop + 1]]
            spoiled.update(dict.fromkeys(filter(None, inside if any(inside) else beside), count))
    return mended, spoiled


def runs(reference: Sequence[str], hypothesis: Sequence[str]) -> Iterator[AlignedRun]:
    """Yield the runs of the two texts' alignment. One side of a wrong run may be empty."""
    said, written = range(0), range(0)
    for is_wrong, run in groupby(align(reference, hypothesis), lambda step: step[0] != step[1]):
        steps = list(run)
        said = range(said.stop, said.stop + sum(word is not None for word, _ in steps))
        written = range(written.stop, written.stop + sum(word is not None for _, word in steps))
        yield AlignedRun(said, written, is_wrong)


def _written(
    mentions: Mentions, reference: Sequence[str], hypothesis: Sequence[str]
) -> Iterator[tuple[str, bool]]:
    """Yield each entry in `hypothesis`, and whether the `reference` has it at the same place."""
    said = defaultdict(list)
    for entry, place in mentions.find(reference):
        said[entry].append(place)
    steps = align(reference, hypothesis)
    passed = accumulate((word is not None for word, _ in steps), initial=0)
    # For each word of the hypothesis, how many of the reference come before it.
    near = [count for count, (_, word) in zip(passed, steps, strict=False) if word is not None]
    for entry, place in mentions.find(hypothesis):
        around = range(near[place.start] - 1, near[place[-1]] + 2)
        if match := next((p for p in said[entry] if p[0] in around or p[-1] in around), None):
            said[entry].remove(match)
        yield entry, bool(match)
