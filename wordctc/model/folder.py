"""A model on disk: a config, weights, a lexicon and added words. `docs/formats.md` has the rest."""

import json
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from wordctc import migrations
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.low_rank import LowRankConfig, LowRankUpdates
from wordctc.encoders.subword_layer import LayerConfig, StoredLayer
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.nn.stored_rows import Mode
from wordctc.recognizers.word_head.weights import DecodingConfig
from wordctc.runtime.cache import FAULTS
from wordctc.runtime.hub import CONFIG as CONFIG
from wordctc.settings import Count, build
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.text.wordlist import Entry
from wordctc.vocabulary.lexicon import Lexicon
from wordctc.vocabulary.phone_model import PhoneModel

FORMAT = 5  # `docs/formats.md` says what each earlier one lacks
DEFAULT_MODEL = Path(__file__).parents[1] / "english"
HEAD, LEXICON, ADDED = "head.safetensors", "lexicon.tsv.gz", "added.jsonl"
LAYER, PHONE_LAYER, UPDATES = "subwords.safetensors", "phones.safetensors", "encoder.safetensors"
FILES = (HEAD, LEXICON, ADDED, LAYER, PHONE_LAYER, UPDATES, CONFIG)
PENDING = ".pending"  # holds a model's new files until they are moved over the old ones


@dataclass(frozen=True)
class HeadConfig:
    """The shape of a `WordCTC`."""

    dim: Count = 128
    letter_width: Count = 128
    alphabet: str | None = None  # by default English, and whatever else the lexicon uses
    rows: Mode = "tied"
    trained_words: int | None = None  # how many of the lexicon's words have rows; by default, all
    network: NetworkConfig = field(default_factory=NetworkConfig)
    decoding: DecodingConfig = field(default_factory=DecodingConfig)

    def alphabet_for(self, lexicon: Lexicon) -> str:
        return self.alphabet or "".join(sorted(set(ENGLISH_LETTERS).union(*lexicon.words)))


@dataclass(frozen=True)
class ModelConfig:
    """What `config.json` holds."""

    format: int
    encoder: EncoderConfig | None  # None for a head that was saved by itself
    input_dim: int
    head: HeadConfig
    subwords: LayerConfig | None = None  # of a layer between the encoder and the head
    phones: bool = False  # it has a phone layer of its own
    updates: LowRankConfig | None = None  # to a fine-tuned encoder
    published: bool = False  # `encoder` is a whole recogniser, and the head only spots added words


class ModelFolder:
    """A model's files as they were at one moment, even if it is being replaced."""

    def __init__(self, path: Path) -> None:
        self.path, self._contents = path, _snapshot(path)
        if CONFIG not in self._contents:
            raise InputError(f"{path}: not a model folder, since it has no {CONFIG}")
        with self.reading(CONFIG) as content:
            stored = stored_settings(content, FORMAT)
            self.config = build(ModelConfig, migrations.model_config(stored))

    def lexicon(self) -> Lexicon:
        with self.reading(LEXICON) as content:
            return Lexicon.from_bytes(content)

    def entries(self) -> list[Entry]:
        with self.reading(ADDED) as content:
            records = map(json.loads, filter(bytes.strip, content.splitlines()))
            return list(map(Entry.from_record, records))

    def layer(self) -> StoredLayer | None:
        if self.config.subwords is None:
            return None
        with self.reading(LAYER) as content:
            return StoredLayer(self.config.subwords, content)

    def phones(self) -> PhoneModel | None:
        if not self.config.phones:
            return None
        with self.reading(PHONE_LAYER) as content:
            return PhoneModel(content)

    def updates(self) -> LowRankUpdates | None:
        if self.config.updates is None:
            return None
        with self.reading(UPDATES) as content:
            return LowRankUpdates(self.config.updates, content)

    @contextmanager
    def reading(self, name: str) -> Iterator[bytes]:
        """Give one file's content. Any error inside the block is reported with that file's name."""
        with blaming(self.path / name, "cannot load the model"):
            if name not in self._contents:
                raise InputError("the file is missing")
            yield self._contents[name]


@contextmanager
def blaming(path: Path, problem: str) -> Iterator[None]:
    """Report any failure to read the stored file `path` as one line, which states `problem`."""
    try:
        yield
    except FAULTS as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())[:200]
        raise InputError(f"{path}: {problem}: {cause}") from error


def stored_settings(content: bytes, newest: int) -> dict[str, Any]:
    """Parse a JSON file of settings, whose `format` must not be above `newest`."""
    stored = dict(json.loads(content))
    if (version := stored["format"]) not in range(1, newest + 1):
        raise InputError(f"its format is {version}, and this wordctc's is {newest}; upgrade")
    return stored


def save_model(folder: Path, files: Mapping[str, bytes], overwrite: bool) -> None:
    """Write a whole model or nothing. Only a model is ever overwritten, and only if asked."""
    with editing(folder):
        if holds_model(folder):
            if not overwrite:
                raise InputError(
                    f"{folder}: a model is there already; name another, or overwrite it"
                )
            write_model(folder, files)
        elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"{folder}: it exists and is not a model; name a new folder")
        else:
            with replacing(folder) as scratch:
                write_model(scratch, files)


def write_trained(folder: Path, files: Mapping[str, bytes]) -> None:
    """Give a run's folder its new weights, and keep any words that were added in it since."""
    with editing(folder):
        added = _snapshot(folder).get(ADDED, files[ADDED])
        write_model(folder, {**files, ADDED: added})


def write_model(folder: Path, files: Mapping[str, bytes]) -> None:
    """Put a model among a folder's other files. One rename makes it the folder's model."""
    _move_pending(folder)  # finish any move that a killed process began
    with replacing(folder / PENDING) as scratch:
        scratch.mkdir()
        for name, content in files.items():
            (scratch / name).write_bytes(content)
    _move_pending(folder)


def editing(folder: Path) -> AbstractContextManager[object]:
    """Make other writers of the model in a folder wait, if it holds one."""
    return FileLock(folder / ".lock", is_singleton=True) if holds_model(folder) else nullcontext()


def holds_model(folder: Path) -> bool:
    return _place(folder, HEAD) is not None


def _move_pending(folder: Path) -> None:
    if (pending := folder / PENDING).is_dir():
        for name in FILES:
            with suppress(FileNotFoundError):
                (pending / name).replace(folder / name)
        pending.rmdir()


def _place(folder: Path, name: str) -> tuple[Path, int, int] | None:
    """A file's path, with the inode and time that show whether it has been replaced."""
    for path in (folder / PENDING / name, folder / name):
        with suppress(FileNotFoundError, NotADirectoryError):
            status = path.stat()
            return path, status.st_ino, status.st_mtime_ns
    return None


def _snapshot(folder: Path) -> dict[str, bytes]:
    """Read all the files, and again if one changed. A lock would need a writable folder."""

    def places() -> dict[str, tuple[Path, int, int]]:
        return {name: place for name in FILES if (place := _place(folder, name))}

    while True:
        try:
            before = places()
            contents = {name: path.read_bytes() for name, (path, _, _) in before.items()}
        except FileNotFoundError:
            continue
        except OSError as error:
            raise InputError(f"{error.filename}: {error.strerror}") from error
        if places() == before:
            return contents
