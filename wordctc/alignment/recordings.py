"""Long recordings, each with the words of its whole transcript."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from wordctc.corpus import audio_files
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.ctm import name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.folders import walk
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.settings import require
from wordctc.transcript_files.plain import read_plain
from wordctc.transcript_files.reading import SUFFIXES, read_transcript


class Transcribed(NamedTuple):
    """A recording and its written `words`, without speakers' labels, notes and markup."""

    utterance: Utterance
    words: tuple[str, ...]

    @staticmethod
    def of(utterance: Utterance) -> "Transcribed":
        """Take the words from the text of a manifest's line."""
        if utterance.text is None:
            raise InputError(f"{utterance.id} has no text")
        return Transcribed(utterance, tuple(w.text for w in read_plain(utterance.text).words))


def read_recordings(source: Path, transcript: Path | None, failures: Failures) -> list[Transcribed]:
    """Read `source`: a manifest, or a recording or a folder with transcripts of the same names."""
    is_manifest = source.suffix.lower() in (".jsonl", ".json")
    several = is_manifest or source.is_dir()
    require(not (several and transcript), "--transcript is for one recording")
    if not several:
        Recording.open(source)
        transcript = transcript or _transcript(source, source.parent.iterdir())
        return [_paired(source.name, source, transcript)]
    recordings = []
    if is_manifest:
        for utterance in read_manifest(source):
            with failures.caught():
                recordings.append(Transcribed.of(utterance))
        return recordings
    namesakes = defaultdict(list)
    for path in walk(source):
        namesakes[path.parent, name_key(path.stem)].append(path)
    for paths in namesakes.values():
        if audio := _preferred(paths, audio_files.SUFFIXES):
            with failures.caught():
                Recording.open(audio)
                id = audio.relative_to(source).as_posix()
                recordings.append(_paired(id, audio, _transcript(audio, paths)))
    return recordings


def _paired(id: str, audio: Path, transcript: Path) -> Transcribed:
    words = tuple(word.text for word in read_transcript(transcript).words)
    return Transcribed(Utterance(id, audio), words)


def _transcript(audio: Path, beside: Iterable[Path]) -> Path:
    namesakes = (path for path in beside if name_key(path.stem) == name_key(audio.stem))
    if not (found := _preferred(namesakes, SUFFIXES)):
        raise InputError(f"{audio}: no transcript beside it, such as {audio.stem}.txt")
    return found


def _preferred(paths: Iterable[Path], suffixes: Sequence[str]) -> Path | None:
    by_suffix = {path.suffix.lower(): path for path in paths}
    return next((by_suffix[suffix] for suffix in suffixes if suffix in by_suffix), None)
