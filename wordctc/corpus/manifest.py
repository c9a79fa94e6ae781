"""Manifests: JSON Lines as NeMo writes them, one utterance a line."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from wordctc.corpus.fields import Record, by_id, located_lines
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import write_text

# NeMo reads a duration of 0 as the rest of the file, so an empty utterance gets this duration.
NO_SECONDS = 1e-9


def read_manifest(path: Path) -> list[Utterance]:
    """The utterances in the file's order. The audio is not opened."""
    records = (Record.parse(where, line) for where, line in located_lines(path))
    entries = ((line.where, utterance_id(line), _utterance(line, path.parent)) for line in records)
    return list(by_id(entries).values())


def write_manifest(path: Path, utterances: Iterable[Utterance]) -> None:
    """Write all the utterances or none, with absolute paths so that the file can be moved."""
    write_text(path, "".join(_line(utterance) + "\n" for utterance in utterances))


def utterance_id(record: Record) -> str:
    """The line's `id`, or else `path@offset#channel`, where a zero is left out."""
    if id := record.name("id"):
        return id
    offset, channel = record.seconds("offset"), record.get("channel", int)
    path = record.require(_audio_key(record), str)
    return path + (f"@{offset}" if offset else "") + (f"#{channel}" if channel else "")


def _audio_key(record: Record) -> str:
    names = ("audio_filepath", "audio_filename")
    return next((name for name in names if record.fields.get(name) is not None), names[0])


def _audio_path(name: str, folder: Path) -> Path:
    """Find `name` from the manifest's `folder`, or else from the current or the home folder."""
    beside, elsewhere = folder / name, os.path.expanduser(name)
    if not os.path.exists(beside) and (elsewhere != name or os.path.exists(elsewhere)):
        return Path(os.path.abspath(elsewhere))
    return beside


def _utterance(record: Record, folder: Path) -> Utterance:
    key, duration = _audio_key(record), record.seconds("duration")
    path, channel = record.require(key, str), record.get("channel", int)
    if not path or "\0" in path:
        raise InputError(f'{record.where}: "{key}" must name a file')
    if channel is not None and channel < 0:
        raise InputError(f'{record.where}: "channel" counts from 0, so it cannot be {channel}')
    return Utterance(
        id=utterance_id(record),
        path=_audio_path(path, folder),
        text=record.get("text", str),
        offset=record.seconds("offset") or 0.0,
        duration=0.0 if duration == NO_SECONDS else duration or None,
        channel=channel,
        speaker=record.name("speaker"),
        recording=record.name("recording"),
        channel_name=record.name("channel_name"),
        add_words=tuple(record.items("add_words", str)),
        image=folder / image if (image := record.get("image", str)) else None,
    )


def _line(utterance: Utterance) -> str:
    fields = {
        "id": utterance.id,
        "audio_filepath": str(utterance.path.absolute()),
        "offset": utterance.offset or None,
        "duration": NO_SECONDS if utterance.duration == 0 else utterance.duration,
        "channel": utterance.channel,
        "text": utterance.text,
        "speaker": utterance.speaker,
        "recording": utterance.recording,
        "channel_name": utterance.channel_name,
        "add_words": utterance.add_words or None,
        "image": utterance.image and str(utterance.image.absolute()),
    }
    present = {key: value for key, value in fields.items() if value is not None}
    return json.dumps(present, ensure_ascii=False)
