"""The sides of a conversation as turns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from wordctc.text.transcript import Transcript, Word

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


def merged_sides(sides: Sequence[Transcript]) -> Transcript:
    """Each channel's words as one transcript, turn by turn."""
    whole = replace(Transcript.join(sides), sides=tuple(sides))
    words = tuple(word for turn in turns(whole) for word in turn.words)
    return replace(whole, words=words, nbest=() if sides[1:] else sides[0].nbest)


def turns(transcript: Transcript) -> list[Turn]:
    """Each side's turns, kept whole and ordered by their start. A lone side gets no label."""
    runs: list[tuple[int, list[Word]]] = []
    for channel, side in enumerate(transcript.sides or [transcript]):
        for before, word in zip([None, *side.words], side.words, strict=False):
            if before is None or word.start - before.end >= PAUSE_SECONDS:
                runs.append((channel, []))
            runs[-1][1].append(word)
    merged: list[tuple[int, list[Word]]] = []
    for channel, words in sorted(runs, key=lambda run: run[1][0].start):
        if merged and merged[-1][0] == channel:
            merged[-1][1].extend(words)
        else:
            merged.append((channel, words))
    return [Turn(channel_letter(c) if transcript.sides[1:] else None, words) for c, words in merged]


def channel_letter(channel: int) -> str:
    """A for channel 0, B for channel 1, and so on."""
    return chr(ord("A") + channel)
