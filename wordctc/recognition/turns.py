"""The sides of a conversation as turns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from wordctc.decoding.transcript import Transcript, Word

PAUSE_SECONDS = 1.0  # a shorter pause never ends a turn, so "uh-huh" cannot cut a sentence in two


@dataclass(frozen=True)
class Turn:
    """What one side says before the other takes over."""

    label: str | None
    words: Sequence[Word]

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def text(self) -> str:
        """With its label before it, if it has one."""
        said = " ".join(word.text for word in self.words)
        return f"{self.label}: {said}" if self.label else said


def turns(sides: Mapping[str, Transcript]) -> list[Turn]:
    """Each side's turns, kept whole and ordered by their start. A lone side gets no label."""
    runs: list[tuple[str, list[Word]]] = []
    for label, transcript in sides.items():
        for before, word in zip([None, *transcript.words], transcript.words, strict=False):
            if before is None or word.start - before.end >= PAUSE_SECONDS:
                runs.append((label, []))
            runs[-1][1].append(word)
    merged: list[tuple[str, list[Word]]] = []
    for label, words in sorted(runs, key=lambda run: run[1][0].start):
        if merged and merged[-1][0] == label:
            merged[-1][1].extend(words)
        else:
            merged.append((label, words))
    return [Turn(label if len(sides) > 1 else None, words) for label, words in merged]
