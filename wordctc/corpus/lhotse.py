"""lhotse cut sets: JSON Lines, plain or gzipped. Each supervision becomes an utterance."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from wordctc.corpus.audio_files import Recording
from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import Record, located_lines, seconds
from wordctc.corpus.folders import locate
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.progress import track

PLAIN_CUTS = ("MonoCut", "MultiCut", "Cut")  # the last is MonoCut's old name


def read_lhotse(path: Path, failures: Failures) -> list[Utterance]:
    """The supervisions in the file's order. A cut that has none is an utterance without text."""
    utterances: dict[str, Utterance] = {}
    opened = cache(Recording.open)  # many cuts share a recording
    for where, line in track(_lines(path), "Reading cuts"):
        cut = Record.parse(where, line)
        if "type" not in cut.fields:
            raise InputError(f"{where}: not a cut; join recordings and supervisions in a CutSet")
        with failures.caught():
            _check_plain(cut)
            supervisions: Sequence[Record | None] = cut.records("supervisions")
            for supervision in supervisions or [None]:
                new = _utterance(cut, supervision, path.parent, opened)
                # A supervision comes again in every cut that it overlaps.
                if utterances.setdefault(new.id, new) != new:
                    raise InputError(f"{where}: the id {new.id!r} is already used for other speech")
    return list(utterances.values())


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix.lower() != ".gz":
        yield from located_lines(path)
        return
    try:
        with gzip.open(path, "rt", encoding="utf-8-sig") as file:
            yield from ((f"{path}:{n}", line) for n, line in enumerate(file, 1) if line.strip())
    except (OSError, EOFError, zlib.error, UnicodeError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from error


def _check_plain(cut: Record) -> None:
    """Refuse a cut whose audio is in no file, because lhotse computes it on demand."""
    if (kind := cut.require("type", str)) not in PLAIN_CUTS:
        raise InputError(f"{cut.where}: a {kind} is in no file; write it with save_audios()")
    for transform in Record(cut.where, cut.require("recording", dict)).records("transforms"):
        if (name := transform.get("name", str)) != "Resample":
            raise InputError(f"{cut.where}: {name} changes the audio; apply it with save_audios()")


def _utterance(
    cut: Record, supervision: Record | None, folder: Path, opened: Callable[[Path], Recording]
) -> Utterance:
    part, offset = supervision or cut, seconds(cut.where, '"start"', cut.require("start", float))
    if supervision:  # its start is relative to the cut's, and may be negative
        offset += supervision.require("start", float)
    offset = seconds(cut.where, "the start", round(offset, 6))
    recording = Record(cut.where, cut.require("recording", dict))
    name, channel = _source(recording, _channels(part) or _channels(cut))
    audio = opened(locate(cut.where, name, folder))
    audio.check_start(cut.where, offset)
    return Utterance(
        id=part.require("id", str),
        path=audio.path,
        text=part.get("text", str),
        offset=offset,
        duration=seconds(cut.where, '"duration"', part.require("duration", float)),
        channel=channel,
        speaker=part.name("speaker"),
        recording=recording.name("id"),
    )


def _channels(record: Record) -> list[int]:
    channel = record.fields.get("channel")
    return [channel] if type(channel) is int else record.items("channel", int)


def _source(recording: Record, wanted: list[int]) -> tuple[str, int | None]:
    """The file that holds the `wanted` channels, and the channel's index in it, or None for all."""
    for source in recording.records("sources"):
        held = source.items("channels", int)
        whole = sorted(wanted) == sorted(held)
        if whole or (len(wanted) == 1 and wanted[0] in held):
            if (kind := source.require("type", str)) != "file":
                raise InputError(f"{source.where}: the audio is a {kind}; only files are read")
            return source.require("source", str), None if whole else held.index(wanted[0])
    raise InputError(f"{recording.where}: no one file holds just the channels {wanted}")
