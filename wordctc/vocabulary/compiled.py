"""`CompiledWords`: a word list that has been read for one model, and never changes."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from wordctc.errors import InputError
from wordctc.text.dictionary import homophones
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, parse_line
from wordctc.vocabulary.entry_readings import Reading, readings_of
from wordctc.vocabulary.lexicon import Lexicon

log = logging.getLogger(__name__)

Lines = Iterable[str | Entry]

EVERYDAY = "ignored, as an everyday word; give it a boost, such as ':2', to have it written"
ORDINARY = "an ordinary word too, which stays as it is; give it a boost to have it written as typed"
HOMOPHONE = "sounds the same as %s, so either may be written for the other"
LISTED = "written as typed; the lexicon had it already"


@dataclass(frozen=True)
class AddReport:
    """What became of each entry, by its text."""

    added: list[str] = field(default_factory=list)  # new to the model
    known: list[str] = field(default_factory=list)  # in its lexicon, or added before
    refused: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # wherever there is more to say
    ignored: list[str] = field(default_factory=list)  # those of `known` that have no effect
    boosted: list[str] = field(default_factory=list)  # those that have a boost of their own

    @property
    def active(self) -> list[str]:
        """Those that take effect, whether new or known."""
        ignored = set(self.ignored)
        return [text for text in (*self.added, *self.known) if text not in ignored]

    def log_refusals(self) -> None:
        """For a caller that has no way to return the report."""
        for text in self.refused:
            log.warning("%s: refused: %s", text, self.reasons[text])


@dataclass(frozen=True, eq=False)
class Block:
    """Entries that were compiled together. They hide those of the same text in earlier blocks."""

    entries: Mapping[str, Entry | None]  # by text; None only hides
    readings: Mapping[str, tuple[Reading, ...]]  # by their keys
    most_words: int  # in any reading

    @staticmethod
    def of(entries: Mapping[str, Entry | None], readings: Iterable[Reading]) -> "Block":
        by_key: dict[str, tuple[Reading, ...]] = {}
        most_words = 0
        for reading in readings:
            if entries.get(reading.entry.text) is reading.entry:
                key = reading.key
                by_key[key] = (*by_key.get(key, ()), reading)
                most_words = max(most_words, 1 + reading.spoken.count(" "))
        return Block(entries, by_key, most_words)

    def then(self, later: "Block") -> "Block":
        """One block that stands for both."""
        both = (r for block in (self, later) for same in block.readings.values() for r in same)
        return Block.of({**self.entries, **later.entries}, both)


@dataclass(frozen=True, eq=False, repr=False)
class CompiledWords:
    """Made by `compile_words`. Give it to any number of calls, from any number of threads.

    A longer list shares the blocks of the one that it grew from, and so their rows.
    """

    lexicon: Lexicon
    alphabet: str
    report: AddReport = field(default_factory=AddReport)  # on the lines that came last
    blocks: tuple[Block, ...] = ()  # the oldest and largest first
    size: int = 0

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Entry]:
        """The entries that take effect, in their order."""
        merged = {text: entry for block in self.blocks for text, entry in block.entries.items()}
        return filter(None, merged.values())

    def __repr__(self) -> str:
        return f"<CompiledWords of {self.size:,} entries>"

    def plus(self, lines: Lines) -> "CompiledWords":
        """With these lines of a word list. An entry replaces an earlier one of the same text."""
        report, entries, spoken = AddReport(), dict[str, Entry | None](), list[Reading]()
        for line in [lines] if isinstance(lines, str) else lines:
            text = line if isinstance(line, str) else line.text
            try:
                for entry in parse_line(line) if isinstance(line, str) else [line]:
                    text = entry.text
                    if self and not entry.sound and (known := self.entry(text)) and known.sound:
                        entry = replace(entry, sound=known.sound)  # no list can say it again
                    wanted = readings_of(entry, self.lexicon, self.alphabet)
                    if text not in entries:
                        self._note(report, text, wanted)
                        report.boosted.extend([text] if wanted and entry.boost is not None else [])
                    entries[text] = entry if wanted else None
                    spoken += wanted
            except InputError as error:
                report.refused.append(text)
                report.reasons[text] = str(error)
        block = Block.of(entries, spoken)
        longer = self._with(block, report)
        longer._note_clashes(block)
        return longer

    def minus(self, lines: Lines) -> tuple["CompiledWords", list[str]]:
        """Without the entries of these lines, whatever their case; and those that were there."""
        unwanted = {normalise(text) for text in _texts(lines)}
        removed = [entry.text for entry in self if normalise(entry.text) in unwanted]
        return self._with(Block.of(dict.fromkeys(removed), ()), AddReport()), removed

    def entry(self, text: str) -> Entry | None:
        """The entry of exactly this text."""
        for block in reversed(self.blocks):
            if text in block.entries:
                return block.entries[text]
        return None

    def reading(self, letters: str) -> Reading | None:
        """Of the entries that are spoken so, that of the most boosted, or else of the first."""
        claims = self._claims(letters)
        return max(claims, key=_precedence, default=None)

    def readings(self) -> Iterator[Reading]:
        """Each that `reading` can give, once."""
        spellings = dict.fromkeys(letters for block in self.blocks for letters in block.readings)
        return filter(None, map(self.reading, spellings))

    @property
    def most_words(self) -> int:
        """In any reading."""
        return max((block.most_words for block in self.blocks), default=0)

    def _claims(self, letters: str) -> list[Reading]:
        same = (reading for block in self.blocks for reading in block.readings.get(letters, ()))
        return [reading for reading in same if self.entry(reading.entry.text) is reading.entry]

    def _with(self, block: Block, report: AddReport) -> "CompiledWords":
        hidden = sum(self.entry(text) is not None for text in block.entries) if self else 0
        size = self.size - hidden + sum(entry is not None for entry in block.entries.values())
        blocks = [*self.blocks, block] if block.entries else list(self.blocks)
        # As in a binary counter: there are few blocks, and an entry is seldom compiled again.
        while len(blocks) > 1 and len(blocks[-2].entries) < 2 * len(blocks[-1].entries):
            blocks[-2:] = [blocks[-2].then(blocks[-1])]
        return CompiledWords(self.lexicon, self.alphabet, report, tuple(blocks * bool(size)), size)

    def _note(self, report: AddReport, text: str, wanted: list[Reading]) -> None:
        if not wanted:
            report.reasons[text] = EVERYDAY
            report.ignored.append(text)
        elif wanted[0].is_taught:
            report.reasons[text] = f"taught by voice, and heard as {wanted[0].spoken!r}"
            return (report.known if self.entry(text) else report.added).append(text)
        elif self.entry(text):
            report.reasons[text] = "added before"
        elif normalise(text) in self.lexicon.ids:
            report.reasons[text] = ORDINARY if wanted[0].is_also_a_word else LISTED
        else:
            return report.added.append(text)
        return report.known.append(text)

    def _note_clashes(self, new: Block) -> None:
        for letters, same in new.readings.items():
            for other in filter(None, map(self.reading, homophones(same[0].spoken))):
                self._note_homophones(same[0], other)
            if len(same) == 1 and self.size <= len(new.entries):
                continue  # nearly every reading of a very long list
            winner = self.reading(letters)
            for spoken, loser, text, _, respells, _ in self._claims(letters):
                if winner and loser is not winner.entry and text == loser.text and not respells:
                    sounds = f"sounds the same as %s ({spoken!r})"
                    self.report.reasons[loser.text] = f"{sounds % winner.entry.text}, which wins"
                    self.report.reasons[winner.entry.text] = f"{sounds % loser.text}, and wins"

    def _note_homophones(self, *pair: Reading) -> None:
        if pair[0].entry is not pair[1].entry and not any(r.is_part or r.respells for r in pair):
            for one, other in (pair, pair[::-1]):
                self.report.reasons[one.text] = HOMOPHONE % other.text


def _precedence(reading: Reading) -> tuple[bool, bool, float]:
    return not reading.respells, not reading.is_part, reading.entry.boost or 0.0


def _texts(lines: Lines) -> Iterator[str]:
    """What each line may stand for: itself, or the text of an entry on it."""
    for line in [lines] if isinstance(lines, str) else lines:
        yield line if isinstance(line, str) else line.text
        try:
            yield from (entry.text for entry in parse_line(line)) if isinstance(line, str) else ()
        except InputError:
            continue
