"""`CompiledWords`: a word list that has been read for one model, and never changes."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from wordctc.errors import InputError
from wordctc.text.dictionary import homophones
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, each_line, parse_line
from wordctc.text.wordlist import Lines as Lines
from wordctc.vocabulary.entry_readings import Reading, readings_of
from wordctc.vocabulary.lexicon import Lexicon

log = logging.getLogger(__name__)

EVERYDAY = "ignored, as an everyday word that is written so anyway; a boost, as ':2', favours it"
ORDINARY = "an ordinary word too, so it is written only where the sentence calls for the name"
HOMOPHONE = "sounds the same as %s, so either may be written for the other"
LISTED = "written as typed; the lexicon had it already"
REPEATED = "listed again without its boost or a sounds-like form, and only the last line counts"


@dataclass(frozen=True)
class AddReport:
    """What became of each entry of a list. Each field names entries by their text."""

    added: list[str] = field(default_factory=list)  # new to the model
    known: list[str] = field(default_factory=list)  # in its lexicon, or added before
    refused: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # wherever there is more to say
    ignored: list[str] = field(default_factory=list)  # those of `known` that have no effect
    boosted: list[str] = field(default_factory=list)  # those that have a boost of their own

    @property
    def active(self) -> list[str]:
        """The entries that take effect, whether new or known."""
        ignored = set(self.ignored)
        return [text for text in (*self.added, *self.known) if text not in ignored]

    def log_refusals(self) -> None:
        """Log a warning for each refused entry, where the caller cannot return the report."""
        for text in self.refused:
            log.warning("%s: refused: %s", text, self.reasons[text])


@dataclass(frozen=True, eq=False)
class EntryBlock:
    """Entries that were compiled together. They hide those of the same text in earlier blocks."""

    entries: Mapping[str, Entry | None]  # by text; None marks one that was removed or is ignored
    readings: Mapping[str, tuple[Reading, ...]]  # by `Reading.key`
    most_words: int  # the number of words in the longest reading
    private: bool  # whether its rows must stay out of the disk cache

    @staticmethod
    def of(
        entries: Mapping[str, Entry | None], readings: Iterable[Reading], private: bool
    ) -> "EntryBlock":
        """A block of `entries`, with those of the `readings` that belong to them."""
        by_key: dict[str, tuple[Reading, ...]] = {}
        most_words = 0
        for reading in readings:
            if entries.get(reading.entry.text) is reading.entry:
                key = reading.key
                by_key[key] = (*by_key.get(key, ()), reading)
                most_words = max(most_words, 1 + reading.spoken.count(" "))
        return EntryBlock(entries, by_key, most_words, private)

    def then(self, later: "EntryBlock") -> "EntryBlock":
        """One block that has the effect of this one followed by `later`."""
        both = (r for block in (self, later) for same in block.readings.values() for r in same)
        return EntryBlock.of({**self.entries, **later.entries}, both, self.private or later.private)


@dataclass(frozen=True, eq=False, repr=False)
class CompiledWords:
    """A list made by `compile_words`. Give it to any number of calls, from any number of threads.

    A longer list shares the blocks of the one that it grew from, so their rows are computed once.
    """

    lexicon: Lexicon
    alphabet: str
    report: AddReport = field(default_factory=AddReport)  # on the lines that were added last
    blocks: tuple[EntryBlock, ...] = ()  # the oldest and largest first
    size: int = 0
    private: bool = False  # the rows of whatever is added to it never go to the disk cache

    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Entry]:
        """The entries that take effect, in their order."""
        merged = {text: entry for block in self.blocks for text, entry in block.entries.items()}
        return filter(None, merged.values())

    def __repr__(self) -> str:
        return f"<CompiledWords of {self.size:,} entries>"

    def plus(self, lines: Lines) -> "CompiledWords":
        """This list with `lines` added. An entry replaces an earlier one of the same text."""
        entries, spoken = dict[str, Entry | None](), list[Reading]()
        reasons, refusals = dict[str, str](), dict[str, str]()
        for line in each_line(lines):
            text = line if isinstance(line, str) else line.text
            try:
                for entry in parse_line(line) if isinstance(line, str) else [line]:
                    text = entry.text
                    if self and not entry.sound and (known := self.entry(text)) and known.sound:
                        entry = replace(entry, sound=known.sound)  # a line cannot hold a recording
                    wanted = readings_of(entry, self.lexicon, self.alphabet)
                    refusals.pop(text, None)
                    reasons.pop(text, None)
                    if reason := self._reason(entry, wanted, entries.get(text)):
                        reasons[text] = reason
                    entries[text] = entry if wanted else None
                    spoken += wanted
            except InputError as error:
                refusals[text] = str(error)
        report = AddReport(refused=list(refusals), reasons=reasons | refusals)
        for text, kept in entries.items():
            is_known = not kept or self.entry(text) or (not kept.sound and self._in_lexicon(text))
            (report.known if is_known else report.added).append(text)
            if not kept or kept.boost is not None:
                (report.boosted if kept else report.ignored).append(text)
        longer = self._with(block := EntryBlock.of(entries, spoken, self.private), report)
        longer._note_clashes(block)
        return longer

    def minus(self, lines: Lines) -> tuple["CompiledWords", list[str]]:
        """This list without the entries of `lines`, whatever their case, and the texts removed."""
        unwanted = {normalise(text) for text in _texts(lines)}
        removed = [entry.text for entry in self if normalise(entry.text) in unwanted]
        return self._with(
            EntryBlock.of(dict.fromkeys(removed), (), self.private), AddReport()
        ), removed

    def entry(self, text: str) -> Entry | None:
        """The entry that has exactly this `text`, if there is one."""
        for block in reversed(self.blocks):
            if text in block.entries:
                return block.entries[text]
        return None

    def reading(self, letters: str) -> Reading | None:
        """The reading whose key is `letters`. If entries share it, the most boosted one wins."""
        claims = self._claims(letters)
        return max(claims, key=_precedence, default=None)

    def readings(self) -> Iterator[Reading]:
        """Every reading that `reading` can return, once each."""
        spellings = dict.fromkeys(letters for block in self.blocks for letters in block.readings)
        return filter(None, map(self.reading, spellings))

    @property
    def most_words(self) -> int:
        """The number of words in the longest reading."""
        return max((block.most_words for block in self.blocks), default=0)

    def _claims(self, letters: str) -> list[Reading]:
        same = (reading for block in self.blocks for reading in block.readings.get(letters, ()))
        return [reading for reading in same if self.entry(reading.entry.text) is reading.entry]

    def _with(self, block: EntryBlock, report: AddReport) -> "CompiledWords":
        hidden = sum(self.entry(text) is not None for text in block.entries) if self else 0
        size = self.size - hidden + sum(entry is not None for entry in block.entries.values())
        blocks = [*self.blocks, block] if block.entries else list(self.blocks)
        # Blocks of like size are merged, as the digits of a binary counter carry. So there are
        # few blocks to search, and an entry's row is seldom computed again.
        while len(blocks) > 1 and len(blocks[-2].entries) < 2 * len(blocks[-1].entries):
            blocks[-2:] = [blocks[-2].then(blocks[-1])]
        return replace(self, report=report, blocks=tuple(blocks) if size else (), size=size)

    def _in_lexicon(self, text: str) -> bool:
        return normalise(text) in self.lexicon.ids

    def _reason(self, entry: Entry, wanted: list[Reading], earlier: Entry | None) -> str | None:
        """What the report says of an entry. `earlier` has the same text, on an earlier line."""
        if not wanted:
            return EVERYDAY
        if earlier and (
            set(earlier.sounds_like) - set(entry.sounds_like)
            or (earlier.boost is not None and entry.boost is None)
        ):
            return REPEATED
        if wanted[0].is_taught:
            return f"taught by voice, and heard as {wanted[0].spoken!r}"
        if self.entry(entry.text):
            return "added before"
        if self._in_lexicon(entry.text):
            return ORDINARY if wanted[0].is_also_a_word else LISTED
        return None

    def _note_clashes(self, new: EntryBlock) -> None:
        """Say in the report which of the new entries are pronounced like another entry."""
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
    for line in each_line(lines):
        yield line if isinstance(line, str) else line.text
        with suppress(InputError):
            yield from (entry.text for entry in parse_line(line)) if isinstance(line, str) else ()
