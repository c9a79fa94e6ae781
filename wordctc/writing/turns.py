"""A transcript's words, grouped into speakers' turns and into paragraphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from wordctc.text.sentences import ends_sentence
from wordctc.text.transcript import Transcript, Word, text_of

# The other channel can take over only at a pause this long, so "uh-huh" cannot split a sentence.
TURN_PAUSE_SECONDS = 1.0
PARAGRAPH_PAUSE_SECONDS = 2.0
SHORTEST_PARAGRAPH, LONGEST_PARAGRAPH = 30, 100  # words, where a long paragraph is cut


@dataclass(frozen=True)
class Turn:
    """Consecutive words of one speaker, whose name or channel is the `label`."""

    label: str | None
    words: Sequence[Word]

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def text(self) -> str:
        """The words, after the label if there is one."""
        return f"{self.label}: {text_of(self.words)}" if self.label else text_of(self.words)


def merged_sides(sides: Sequence[Transcript]) -> Transcript:
    """Join the transcripts of a recording's channels into one, whose words come turn by turn."""
    whole = replace(Transcript.join(sides), sides=tuple(sides))
    words = tuple(word for turn in turns(whole) for word in turn.words)
    return replace(whole, words=words, nbest=() if sides[1:] else sides[0].nbest)


def turns(transcript: Transcript) -> list[Turn]:
    """The turns in the order of their starts. With one channel and no speakers, there is one."""
    runs: list[tuple[int, list[Word]]] = []
    for channel, side in enumerate(transcript.sides or [transcript]):
        runs += ((channel, run) for run in _between_pauses(side.words, TURN_PAUSE_SECONDS))
    if transcript.sides[1:]:
        runs.sort(key=lambda run: run[1][0].start)
    found = []
    for channel, group in groupby(runs, lambda run: run[0]):
        letter = channel_letter(channel) if transcript.sides[1:] else None
        words = (word for _, run in group for word in run)
        found += [Turn(s or letter, list(own)) for s, own in groupby(words, lambda w: w.speaker)]
    return found


def paragraphs(transcript: Transcript) -> Iterator[Turn]:
    """The turns, cut at long pauses, and again wherever a paragraph would be too long to read."""
    for turn in turns(transcript):
        for words in _between_pauses(turn.words, PARAGRAPH_PAUSE_SECONDS):
            while len(words) > LONGEST_PARAGRAPH:
                yield Turn(turn.label, words[: (cut := _best_cut(words))])
                words = words[cut:]
            yield Turn(turn.label, words)


def channel_letter(channel: int) -> str:
    """A for channel 0, B for channel 1, and so on."""
    return chr(ord("A") + channel)


def _between_pauses(words: Sequence[Word], seconds: float) -> list[list[Word]]:
    runs: list[list[Word]] = []
    for word in words:
        if not runs or word.start - runs[-1][-1].end >= seconds:
            runs.append([])
        runs[-1].append(word)
    return runs


def _best_cut(words: Sequence[Word]) -> int:
    """The longest pause at the end of a sentence, or the longest of all if no sentence ends."""

    def merit(cut: int) -> tuple[bool, float, int]:
        last, following = words[cut - 1], words[cut]
        return ends_sentence(last.text, following.text), round(following.start - last.end, 2), cut

    latest = min(LONGEST_PARAGRAPH, len(words) - SHORTEST_PARAGRAPH)
    return max(range(SHORTEST_PARAGRAPH, latest + 1), key=merit)
