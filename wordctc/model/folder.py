"""A model on disk: a config, weights, a lexicon and added words. `docs/formats.md` has the rest."""

import json
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from safetensors.torch import load_file

from wordctc.encoders.config import EncoderConfig
from wordctc.errors import InputError
from wordctc.files import numbered_lines, replacing
from wordctc.model.head import HeadConfig, WordCTC
from wordctc.model.lexicon import Lexicon
from wordctc.model.stored import DAMAGE, weights_of
from wordctc.model.subword_layer import LayerConfig, SubwordLayer
from wordctc.settings import build
from wordctc.text.wordlist import Entry

FORMAT = 2  # format 1 is the same, but always has an encoder and never a subword layer
DEFAULT_MODEL = Path(__file__).parents[1] / "english"
CONFIG, WEIGHTS, LEXICON, ADDED = "config.json", "head.safetensors", "lexicon.tsv.gz", "added.jsonl"
LAYER = "subwords.safetensors"


class Model(NamedTuple):
    """What a model folder holds."""

    head: WordCTC
    encoder: EncoderConfig | None  # None for a head that was saved by itself
    layer: SubwordLayer | None = None  # between the encoder and the head


@dataclass(frozen=True)
class _Config:
    format: int
    encoder: EncoderConfig | None
    input_dim: int
    head: HeadConfig
    subwords: LayerConfig | None = None


def read_model(folder: Path) -> Model:
    """The model in a folder, ready to decode."""
    if not (folder / CONFIG).is_file():
        raise InputError(f"{folder}: not a model folder, since it has no {CONFIG}")
    place = CONFIG
    try:
        stored = json.loads((folder / CONFIG).read_text(encoding="utf-8-sig"))
        if (version := stored["format"]) not in range(1, FORMAT + 1):
            raise InputError(f"its format is {version}, and this wordctc's is {FORMAT}; upgrade")
        config = build(_Config, stored)
        place = LEXICON
        head = WordCTC(
            config.input_dim, Lexicon.from_bytes((folder / LEXICON).read_bytes()), config.head
        )
        place = WEIGHTS
        head.load_state_dict(load_file(folder / WEIGHTS))
        place, layer = LAYER, SubwordLayer(config.subwords) if config.subwords else None
        if layer:
            layer.load_state_dict(load_file(folder / LAYER))
        place = ADDED
        records = (json.loads(line) for _, line in numbered_lines(folder / ADDED))
        head.added.add(Entry(r["text"], tuple(r["sounds_like"]), r["boost"]) for r in records)
    except DAMAGE as error:
        cause = " ".join(str(error).split())[:200]
        raise InputError(f"{folder / place}: cannot load the model: {cause}") from error
    head.cache.on_disk = True
    return Model(head.eval(), config.encoder, layer)


def save_model(folder: Path, model: Model, overwrite: bool) -> None:
    """Write a whole model or nothing. Only a model is ever overwritten, and only if asked."""
    check_destination(folder, overwrite)
    if (folder / CONFIG).is_file():
        write_model(folder, model)  # leaves the user's other files alone
        return
    with replacing(folder) as scratch:
        write_model(scratch, model)


def check_destination(folder: Path, overwrite: bool) -> None:
    """Raise if `save_model` would refuse this folder."""
    if (folder / WEIGHTS).is_file():
        if not overwrite:
            raise InputError(f"{folder}: a model is there already; name another, or overwrite it")
    elif folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it exists and is not a model; name a new folder")


def write_model(folder: Path, model: Model) -> None:
    """Write a model's files. None takes its name until all of them are on the disk."""
    head, encoder, layer = model
    config = _Config(FORMAT, encoder, head.input_dim, head.config, layer.config if layer else None)
    entries = (json.dumps(asdict(e), ensure_ascii=False) for e in head.added.entries.values())
    contents = {
        CONFIG: (json.dumps(asdict(config), indent=2, ensure_ascii=False) + "\n").encode(),
        WEIGHTS: weights_of(head),
        LEXICON: head.lexicon.to_bytes(),
        ADDED: "".join(f"{entry}\n" for entry in entries).encode(),
    } | ({LAYER: weights_of(layer)} if layer else {})
    with ExitStack() as renames:  # they run last to first, so the config completes the folder
        for name, content in contents.items():
            renames.enter_context(replacing(folder / name)).write_bytes(content)
