"""The words that a user has added: which are taken, how they are spoken, and the report."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from wordctc.errors import InputError
from wordctc.model.lexicon import Lexicon
from wordctc.text.readings import readings
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, parse_entry

log = logging.getLogger(__name__)

EVERYDAY = "an everyday word, so neither boosted nor respelt; give it a boost, such as ':2'"
LISTED = "in the lexicon already; boosted, and written as typed"


@dataclass(frozen=True)
class AddReport:
    """What became of each entry, by its text."""

    added: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    reasons: dict[str, str] = field(default_factory=dict)  # wherever there is more to say

    def log_refusals(self) -> None:
        """For a caller that has no way to return the report."""
        for text in self.refused:
            log.warning("%s: refused: %s", text, self.reasons[text])


class Spoken(NamedTuple):
    """Every reading of a list, with the entry that it stands for."""

    readings: list[str]
    entries: list[Entry]
    by_letters: dict[str, int]
    most_words: int  # in any reading


class AddedWords:
    """Entries by their text. Of several that sound the same, the most boosted or first wins."""

    def __init__(self, lexicon: Lexicon, alphabet: str) -> None:
        self.lexicon, self.alphabet = lexicon, alphabet
        self.entries: dict[str, Entry] = {}
        self._readings: dict[str, tuple[str, ...]] = {}
        self.spoken = Spoken([], [], {}, 0)

    def add(self, entries: Iterable[str | Entry]) -> AddReport:
        """Take lines of a word list. An entry with the text of an earlier one replaces it."""
        report, taken = AddReport(), {}
        for line in [entries] if isinstance(entries, str) else entries:
            text = line if isinstance(line, str) else line.text
            try:
                entry = parse_entry(line) if isinstance(line, str) else line
                text, spoken = entry.text, self._wanted_readings(entry)
            except InputError as error:
                report.refused.append(text)
                report.reasons[text] = str(error)
                continue
            if text in taken:
                pass
            elif not spoken or text in self.entries or normalise(text) in self.lexicon.ids:
                report.known.append(text)
                listed = "added before" if text in self.entries else LISTED
                report.reasons[text] = listed if spoken else EVERYDAY
            else:
                report.added.append(text)
            taken[text] = entry
            if spoken:
                self.entries[text], self._readings[text] = entry, spoken
        for winner, loser, reading in self._choose_winners():
            if winner in taken or loser in taken:
                report.reasons[loser] = f"sounds the same as {winner} ({reading!r}), which wins"
                report.reasons[winner] = f"sounds the same as {loser} ({reading!r}), and wins"
        return report

    def extra(self, entries: Iterable[str]) -> "AddedWords":
        """Another list for the same model, such as one call's own."""
        extra = AddedWords(self.lexicon, self.alphabet)
        extra.add(entries).log_refusals()
        return extra

    def remove(self, texts: Iterable[str]) -> list[str]:
        """Drop entries, whatever their case, and return those that were there."""
        unwanted = {normalise(text) for text in ([texts] if isinstance(texts, str) else texts)}
        removed = [text for text in self.entries if normalise(text) in unwanted]
        for text in removed:
            del self.entries[text], self._readings[text]
        self._choose_winners()
        return removed

    def _wanted_readings(self, entry: Entry) -> tuple[str, ...]:
        """Its readings, less the everyday words that the user has not asked for."""
        asked = set(map(normalise, entry.sounds_like))
        return tuple(
            reading
            for reading in readings(entry, self.alphabet)
            if entry.boost is not None or reading in asked or not self.lexicon.is_everyday(reading)
        )

    def _choose_winners(self) -> list[tuple[str, str, str]]:
        """Give each reading to one entry, and return each clash: winner, loser, reading."""
        winners: dict[str, tuple[str, Entry]] = {}  # by letters, since spaces are not heard
        clashes = []
        for entry in sorted(self.entries.values(), key=lambda entry: -(entry.boost or 0.0)):
            for reading in self._readings[entry.text]:
                _, winner = winners.setdefault(reading.replace(" ", ""), (reading, entry))
                if winner is not entry:
                    clashes.append((winner.text, entry.text, reading))
        spoken = [reading for reading, _ in winners.values()]
        most_words = max((reading.count(" ") + 1 for reading in spoken), default=0)
        places = {letters: place for place, letters in enumerate(winners)}
        self.spoken = Spoken(spoken, [entry for _, entry in winners.values()], places, most_words)
        return clashes
