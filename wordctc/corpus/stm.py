"""NIST's STM: `recording channel speaker start end [<labels>] [text]`, with `;;` comments."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordctc.corpus.audio_files import CorpusFiles, Recording
from wordctc.corpus.ctm import Side, name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import located_lines, span
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.progress import track

LABELS = re.compile(r"^<\S*\s*")
IGNORED = re.compile("ignore_?time_?segment_?in_?scoring", re.IGNORECASE)
ALTERNATIVES = re.compile(r"\{([^{}/]*)/[^{}]*\}")  # the innermost { a / b c / @ }
OPTIONAL = re.compile(r"(?<!\S)\(([^()]+)\)(?!\S)")  # (uh), which may be left out at no cost


@dataclass(frozen=True)
class Segment:
    """One line. Times are seconds from the start of the recording."""

    where: str
    recording: str
    channel: str
    speaker: str
    start: float
    end: float
    text: str

    @classmethod
    def parse(cls, where: str, line: str) -> "Segment":
        fields = line.split()
        if len(fields) < 5:
            raise InputError(f"{where}: expected `recording channel speaker start end text`")
        recording, channel, speaker, start, end, *words = fields
        text = LABELS.sub("", " ".join(words))
        return cls(where, recording, channel, speaker, *span(where, start, end), text)

    @property
    def id(self) -> str:
        """Kaldi's name for it, with its times in centiseconds: `sw09001-A_000125-000310`."""
        start, end = int(100 * self.start + 0.5), int(100 * self.end + 0.5)
        return f"{self.recording}-{self.channel}_{start:06}-{end:06}"

    @property
    def side(self) -> Side:
        return name_key(self.recording), name_key(self.channel)

    @property
    def ignored(self) -> bool:
        """Whether this stretch of time stays out of scoring."""
        return bool(IGNORED.search(self.text))


def read_stm(path: Path) -> list[Segment]:
    """The segments of the STM file at `path`, in the file's order."""
    lines = located_lines(path)
    return [Segment.parse(where, line) for where, line in lines if not line.startswith(";;")]


def by_side(segments: Iterable[Segment]) -> dict[Side, list[Segment]]:
    """Group `segments` by side (a recording and a channel), each group in order of start time."""
    sides = defaultdict(list)
    for segment in segments:
        sides[segment.side].append(segment)
    return {side: sorted(found, key=lambda segment: segment.start) for side, found in sides.items()}


def has_choices(text: str) -> bool:
    """Whether an STM or TRN text accepts more than one sequence of words."""
    return bool(ALTERNATIVES.search(text) or OPTIONAL.search(text))


def first_choice(text: str) -> str:
    """The plain words of a text: its first alternatives, and its optional words."""
    while ALTERNATIVES.search(text):
        text = ALTERNATIVES.sub(r" \1 ", text)
    return " ".join(word for word in OPTIONAL.sub(r"\1", text).split() if word != "@")


def read_stm_corpus(path: Path, audio: Path | None, failures: Failures) -> list[Utterance]:
    """An STM's scored segments, with audio from beside it or from anywhere under `audio`."""
    segments = read_stm(path)
    files = CorpusFiles(audio) if audio else CorpusFiles(path.parent, path.parent.iterdir())
    return to_utterances(segments, files, failures)


def to_utterances(
    segments: Sequence[Segment], files: CorpusFiles, failures: Failures
) -> list[Utterance]:
    """The scored segments as utterances, one side (a recording's channel) after another."""
    sides = by_side(segment for segment in segments if not segment.ignored)
    channel_counts = Counter(recording for recording, _ in sides)
    utterances, uses = [], Counter[str]()
    for (name, _), side in track(sides.items(), "Checking audio"):
        with failures.caught():
            recording = files.open(side[0].recording)
            # A side that was saved as a mono file of its own may still be called B.
            alone = recording.channels == 1 and channel_counts[name] == 1
            channel = None if alone else recording.channel(side[0].channel)
            for segment in side:
                uses[segment.id] += 1  # two people may speak at the very same times
                id = segment.id + (f"-{uses[segment.id]}" if uses[segment.id] > 1 else "")
                with failures.caught():
                    utterances.append(_utterance(id, segment, recording, channel))
    return utterances


def _utterance(id: str, segment: Segment, recording: Recording, channel: int | None) -> Utterance:
    recording.check_start(segment.where, segment.start)
    return Utterance(
        id=id,
        path=recording.path,
        text=first_choice(segment.text),
        offset=segment.start,
        duration=round(segment.end - segment.start, 6),
        channel=channel,
        speaker=segment.speaker,
        recording=segment.recording,
        channel_name=segment.channel,
    )
