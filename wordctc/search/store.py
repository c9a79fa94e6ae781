"""An index on disk. Shards are only ever added, so a killed process cannot damage earlier ones."""

import json
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
from filelock import FileLock, Timeout
from safetensors.torch import load, save

from wordctc.corpus.utterance import Utterance
from wordctc.errors import AudioError, InputError
from wordctc.files import AnyPath, replacing, write_text
from wordctc.model.folder import blaming, stored_settings
from wordctc.search.units import Segmenter, Units, open_segmenter
from wordctc.settings import build

INDEX_FORMAT = 1
CONTENTS, MODEL = "index.json", "model"


@dataclass(frozen=True)
class Indexed:
    """A recording, or a stretch of one, as it was when it was indexed."""

    id: str
    path: str
    offset: float
    duration: float | None
    channel: int | None
    stamp: str  # the file's size and modification time
    units: int = 0

    @staticmethod
    def of(utterance: Utterance) -> "Indexed":
        try:
            status = utterance.path.stat()
        except OSError as error:
            raise AudioError(f"{utterance.path}: cannot read audio: {error.strerror}") from error
        stretch = utterance.offset, utterance.duration, utterance.channel
        stamp = f"{status.st_size}@{status.st_mtime_ns}"
        return Indexed(utterance.id, str(utterance.path.resolve()), *stretch, stamp)

    @property
    def place(self) -> tuple[object, ...]:
        """What identifies this audio, whatever its id."""
        return self.path, self.offset, self.duration, self.channel


@dataclass(frozen=True)
class _Shard:
    number: int
    crc32: int


@dataclass(frozen=True)
class _Contents:
    format: int
    model: str  # the key of the model in the folder
    shards: tuple[_Shard, ...] = ()


class Store:
    """The files of one index."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        if not (folder / CONTENTS).is_file():
            raise InputError(f"{folder}: not an index, since it has no {CONTENTS}")
        self.contents = self._read_contents()

    @staticmethod
    def open_or_create(folder: Path, model: AnyPath | None, device: str = "cpu") -> "Store":
        """A new index gets a copy of `model`. For an old one, any `model` must be its own."""
        if not (folder / CONTENTS).exists():
            segmenter = open_segmenter(model, device)
            if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
                raise InputError(f"{folder}: it exists and is not an index; name a new folder")
            with replacing(folder) as scratch:
                segmenter.save(scratch / MODEL)
                _write_contents(scratch, _Contents(INDEX_FORMAT, segmenter.key))
        elif model and open_segmenter(model, device).key != Store(folder).contents.model:
            raise InputError(f"{folder} was made by another model than {model}; name a new folder")
        return Store(folder)

    def segmenter(self, device: str) -> Segmenter:
        """Open the index's copy of its model."""
        segmenter = open_segmenter(self.folder / MODEL, device)
        if segmenter.key != self.contents.model:
            raise InputError(f"{self.folder} was made by another model than the one that it holds")
        return segmenter

    @contextmanager
    def adding(self) -> Iterator[None]:
        """Lock the index against other writers. Readers need no lock."""
        try:
            with FileLock(self.folder / ".lock", timeout=0):
                self.contents = self._read_contents()
                yield
        except Timeout:
            raise InputError(f"{self.folder}: another process is adding to this index") from None

    def append(self, sources: Sequence[Indexed], units: Units) -> None:
        """Add a shard. It becomes part of the index only once `index.json` names it."""
        texts = {"sources": [asdict(source) for source in sources], "spellings": units.spellings}
        raw = {name: bytearray(json.dumps(value).encode()) for name, value in texts.items()}
        tensors = {name: torch.frombuffer(value, dtype=torch.uint8) for name, value in raw.items()}
        content = save(tensors | {"vectors": units.vectors, "times": units.times})
        shard = _Shard(len(self.contents.shards), zlib.crc32(content))
        with replacing(self._path(shard)) as scratch:
            scratch.write_bytes(content)
        contents = replace(self.contents, shards=(*self.contents.shards, shard))
        _write_contents(self.folder, contents)
        self.contents = contents

    def shards(self) -> Iterator[tuple[list[Indexed], Units]]:
        """Yield each shard's recordings and units, as they were given to `append`."""
        for shard in self.contents.shards:
            with blaming(path := self._path(shard), "damaged, so index into a new folder"):
                if zlib.crc32(content := path.read_bytes()) != shard.crc32:
                    raise ValueError("its checksum is wrong")
                stored = load(content)
                records, spellings = (
                    json.loads(stored[name].numpy().tobytes()) for name in ("sources", "spellings")
                )
                sources = [Indexed(**record) for record in records]
            yield sources, Units(stored["vectors"], stored["times"], spellings)

    def _path(self, shard: _Shard) -> Path:
        return self.folder / "shards" / f"{shard.number:06}.safetensors"

    def _read_contents(self) -> _Contents:
        with blaming(path := self.folder / CONTENTS, "the index is damaged or too new"):
            return build(_Contents, stored_settings(path.read_bytes(), INDEX_FORMAT))


def _write_contents(folder: Path, contents: _Contents) -> None:
    write_text(folder / CONTENTS, json.dumps(asdict(contents), indent=2) + "\n")
