"""What a caller gives to transcribe: audio files, folders, manifests or samples."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from wordctc.audio.containers import holds_audio
from wordctc.audio.sources import STANDARD_INPUT
from wordctc.corpus.audio_files import CORPUS_SUFFIXES
from wordctc.corpus.ctm import name_key
from wordctc.corpus.failures import Failures
from wordctc.corpus.folders import walk
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError, in_one_line
from wordctc.files import AnyPath
from wordctc.settings import require
from wordctc.text.languages import ENGLISH, Language
from wordctc.writing.readable import Style

log = logging.getLogger(__name__)

UNNAMED = "audio"  # the id of a recording that was not given by its path
MANIFEST_SUFFIXES = (".jsonl", ".json")
# A file with such a name is meant as audio, so it is a failure if it holds none.
AUDIO_SUFFIXES = (
    *CORPUS_SUFFIXES,
    *(".3gp", ".aac", ".aif", ".aiff", ".amr", ".au", ".avi", ".caf"),
    *(".m4b", ".mka", ".mkv", ".mov", ".oga", ".wma"),
)


def gather(inputs: AnyPath | Iterable[AnyPath | Utterance], failures: Failures) -> list[Utterance]:
    """The utterances in order. A file's id is its path as typed, and `-` is standard input."""
    utterances: list[Utterance] = []
    for name in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if isinstance(name, Utterance):
            utterances.append(name)
            continue
        path = os.fspath(name)
        try:
            utterances += _utterances(path)
        except Exception as error:
            failures.add(in_one_line(path, error))
    return _told_apart(utterances)


def style_of(numbers: str, fillers: bool, language: str | None) -> Style:
    """The style that these arguments of `transcribe` ask for."""
    require(numbers in ("spoken", "digits"), f"numbers is spoken or digits, not {numbers!r}")
    style, code = Style(numbers == "digits", fillers), Language.named(language).code
    problem = "--numbers digits and --no-fillers are for English"
    require(code in (None, ENGLISH) or style == Style(), problem)
    return style


def is_audio_file(name: str) -> bool:
    """Whether an input is neither a folder nor a manifest. It is not opened to check for audio."""
    return not os.path.isdir(name) and not name.lower().endswith(MANIFEST_SUFFIXES)


def _utterances(name: str) -> Iterator[Utterance]:
    if name == "-":
        yield Utterance(name, STANDARD_INPUT)
    elif is_audio_file(name):
        yield Utterance(name, Path(name))
    elif os.path.isdir(name):
        found = list(walk(Path(name)))
        if not (files := list(filter(_is_media, found))):
            raise InputError(f"{name}: no audio files in this folder")
        if others := sorted(set(found).difference(files)):
            count, first = f"{len(others):,} of {len(found):,}", others[0].relative_to(name)
            log.warning("%s: no audio in %s files, such as %s", name, count, first)
        yield from (Utterance(os.path.join(name, path.relative_to(name)), path) for path in files)
    else:
        yield from read_manifest(Path(name))


def _is_media(path: Path) -> bool:
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe could wait for ever
        return False
    return path.suffix.lower() in AUDIO_SUFFIXES or holds_audio(path)


def _told_apart(utterances: Sequence[Utterance]) -> list[Utterance]:
    """A CTM calls a recording by its file's stem, so files that share one get longer names."""
    sharing: dict[str, dict[str, None]] = defaultdict(dict)
    for utterance in utterances:
        if not utterance.recording:
            sharing[name_key(utterance.path.stem)][os.path.abspath(utterance.path)] = None
    taken = {*sharing, *(name_key(u.recording) for u in utterances if u.recording)}
    names: dict[str, str] = {}
    for paths in (list(paths) for paths in sharing.values() if len(paths) > 1):
        parts = [Path(path).parts for path in paths]
        shared = len(os.path.commonprefix(parts))  # noqa: RUF071 (`commonpath` refuses two drives)
        for path, own in zip(paths, parts, strict=True):
            name = Path(*own[shared:]).as_posix()
            while name_key(name) in taken:  # as when two names differ only in case
                name += "_"
            names[path] = name
            taken.add(name_key(name))
    return [
        replace(u, recording=name)
        if not u.recording and (name := names.get(os.path.abspath(u.path), ""))
        else u
        for u in utterances
    ]
