"""Finding a corpus's files by name, and checking its audio files by their headers."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import av

from wordctc import audio
from wordctc.audio.containers import chosen_track
from wordctc.audio.headers import missing_bytes
from wordctc.corpus.ctm import name_key
from wordctc.corpus.folders import walk
from wordctc.errors import InputError

# In order of preference: lossless first, and a converted SPHERE file before its original.
CORPUS_SUFFIXES = (".wav", ".flac", ".sph", ".opus", ".ogg", ".m4a", ".mp3", ".webm", ".mp4")
CHANNELS = {name: index for names in ("abcdefgh", "12345678") for index, name in enumerate(names)}


@dataclass(frozen=True)
class Recording:
    """What an audio file's header says."""

    path: Path
    channels: int
    seconds: float  # infinite where the header does not say

    @classmethod
    def open(cls, path: Path) -> "Recording":
        """Read the header at `path`. A truncated file is refused, as its text would not match."""
        recording = cls.describe(path)
        if missing := missing_bytes(path):
            raise InputError(f"{path}: truncated: {missing:,} bytes short of what its header says")
        return recording

    @classmethod
    def describe(cls, path: audio.Source, track: int | None = None) -> "Recording":
        """Read the header of an audio `track` of `path`, even if the file is truncated."""
        with audio.opened(path) as container:
            seconds = container.duration / av.time_base if container.duration else math.inf
            return cls(Path(str(path)), chosen_track(path, container, track).channels, seconds)

    def channel(self, name: str) -> int:
        """The index of the channel that NIST's formats call A or 1, B or 2, and so on."""
        index = CHANNELS.get(name.lower())
        if index is None:
            raise InputError(f"{self.path}: which channel is {name!r}? Call them A, B or 1, 2")
        if index >= self.channels:
            raise InputError(f"{self.path}: side {name} is missing; channels: {self.channels}")
        return index

    def check_start(self, where: str, start: float) -> None:
        """Refuse the line `where` if its `start`, in seconds, lies after the recording's end."""
        if start > self.seconds:
            raise InputError(
                f"{where}: starts at {start:g} s, but {self.path} ends at {self.seconds:g} s"
            )


class CorpusFiles:
    """The files anywhere under `folder`, or else the given `files`, found by name in any case."""

    def __init__(self, folder: Path, files: Iterable[Path] | None = None) -> None:
        self.folder = folder
        self.by_name: dict[str, Path] = {}  # in lower case
        self.audio: dict[str, list[Path]] = defaultdict(list)  # by the key of the stem
        for path in walk(folder) if files is None else files:
            self.by_name.setdefault(path.name.lower(), path)
            if path.suffix.lower() in CORPUS_SUFFIXES:
                self.audio[name_key(path.stem)].append(path)

    def find(self, name: str, advice: str = "") -> Path:
        """The file called `name`. If there is none, the error ends with `advice`."""
        if name.lower() not in self.by_name:
            raise InputError(f"{self.folder}: no {name}" + (advice and f"; {advice}"))
        return self.by_name[name.lower()]

    def open(self, name: str) -> Recording:
        """The recording called `name`, with or without a suffix, in the best format there is."""
        stem = Path(name).stem if name.lower().endswith(CORPUS_SUFFIXES) else Path(name).name
        paths = self.audio.get(name_key(stem))
        if not paths:
            raise InputError(f"{self.folder}: no audio for {name}")
        best, *others = sorted(paths, key=lambda path: CORPUS_SUFFIXES.index(path.suffix.lower()))
        for other in others:
            if other.suffix.lower() == best.suffix.lower() and not _same_size(other, best):
                raise InputError(f"{name} could be {best} or {other}; remove one")
        return Recording.open(best)


def _same_size(first: Path, second: Path) -> bool:
    """Whether one is likely a copy of the other, as when a disc was unpacked twice."""
    return first.exists() and second.exists() and first.stat().st_size == second.stat().st_size
