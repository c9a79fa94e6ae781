"""NIST's CTM: `recording channel start duration word [confidence]`, with `;;` comments."""

import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from wordctc.corpus.fields import located_lines, seconds
from wordctc.errors import InputError

Side = tuple[str, str]  # the keys of a recording and of one of its channels


@dataclass(frozen=True)
class CtmWord:
    """One word. Times are seconds from the start of the recording."""

    recording: str
    channel: str
    start: float
    duration: float
    word: str
    confidence: float | None = None
    where: str = field(default="", compare=False)  # the `file:line` that it was read from

    @classmethod
    def parse(cls, where: str, line: str) -> "CtmWord":
        fields = line.split()
        if not 5 <= len(fields) <= 8:  # NIST's later evaluations add a type and a speaker
            raise InputError(f"{where}: expected `recording channel start duration word`")
        recording, channel, start, duration, word, *rest = fields
        times = seconds(where, "the start", start), seconds(where, "the duration", duration)
        try:
            confidence = float(rest[0]) if rest and rest[0].upper() != "NA" else None
        except ValueError as error:
            message = f"{where}: expected one word and then its confidence, not {rest[0]!r}"
            raise InputError(message) from error
        return cls(recording, channel, *times, word, confidence, where)

    @property
    def end(self) -> float:
        return self.start + self.duration

    @property
    def side(self) -> Side:
        return name_key(self.recording), name_key(self.channel)

    def line(self) -> str:
        """The CTM line, without its newline. Spaces inside a field become underscores."""
        recording, channel, word = map(_one_field, (self.recording, self.channel, self.word))
        confidence = "" if self.confidence is None else f" {self.confidence:.3f}"
        return f"{recording} {channel} {self.start:.3f} {self.duration:.3f} {word}{confidence}"


def read_ctm(path: Path) -> list[CtmWord]:
    """The words of the CTM file at `path`, in the file's order."""
    lines = located_lines(path)
    return [CtmWord.parse(where, line) for where, line in lines if not line.startswith(";;")]


def name_key(name: str) -> str:
    """The key by which `name` is compared with others. It ignores case, as NIST's tools do."""
    return unicodedata.normalize("NFC", _one_field(name).lower())


def _one_field(name: str) -> str:
    """`name` as one field of a NIST file, which can hold no space and must not start a comment."""
    joined = "_".join(name.split()) or "_"
    return f"_{joined}" if joined.startswith(";;") else joined
