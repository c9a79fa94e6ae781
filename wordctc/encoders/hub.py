"""Finding a pretrained network's files: in a folder, in the hub's cache, or by download."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from huggingface_hub import constants
from tokenizers import Tokenizer

from wordctc.devices import has_bfloat16
from wordctc.errors import InputError
from wordctc.files import fingerprint

log = logging.getLogger(__name__)

CONFIG = "config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"  # never a pickle
SHARDS = "model.safetensors.index.json"  # says which file has each tensor, where there are several


class EncoderUnavailableError(InputError):
    """The encoder is not on this machine, and the hub did not give it."""


class MissingFileError(InputError):
    """The network is there, but one of its files is not."""


def is_network(folder: Path) -> bool:
    """Whether a folder holds a `transformers` model."""
    return (folder / CONFIG).is_file() and "model_type" in read_settings(str(folder), None)


def locate(source: str, revision: str | None, needed: Sequence[str] = (CONFIG, WEIGHTS)) -> Path:
    """The folder of a network named by folder or hub id, once it has the files that are needed."""
    folder = Path(source) if Path(source).is_dir() else _from_hub(source, revision, needed)
    for path in _files(folder, needed):
        if not path.is_file():
            raise MissingFileError(f"{source} has no {path.name}; expected a model with one")
    return folder


def weight_files(folder: Path) -> list[Path]:
    """Where a network's weights should be: in one file, or in the shards that its index names."""
    if (folder / WEIGHTS).is_file() or not (folder / SHARDS).is_file():
        return [folder / WEIGHTS]
    shards = read_settings(str(folder), None, SHARDS).get("weight_map")
    names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
    if not names or not all(re.fullmatch(r"[\w.-]+\.safetensors", name) for name in names):
        raise InputError(f"{folder}: its {SHARDS} must name safetensors files beside it")
    return [folder / name for name in names]


def read_settings(source: str, revision: str | None, name: str = CONFIG) -> dict[str, Any]:
    """One of a network's JSON files."""
    try:
        return dict(json.loads((locate(source, revision, [name]) / name).read_bytes()))
    except (json.JSONDecodeError, UnicodeDecodeError, TypeError) as error:
        raise InputError(f"{source}: its {name} is damaged") from error


def read_tokenizer(source: str, revision: str | None) -> Tokenizer:
    """A network's own."""
    path = locate(source, revision, [TOKENIZER]) / TOKENIZER
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # it raises nothing narrower
        raise InputError(f"{source}: its {TOKENIZER} is damaged") from error


def pin(source: str, revision: str | None) -> tuple[str, str | None]:
    """As a model folder should name a network, to get the same weights anywhere at any time."""
    if Path(source).is_dir():
        return str(Path(source).resolve()), None
    return source, locate(source, revision, [CONFIG]).name


def weights_key(source: str, revision: str | None, *more: object) -> str:
    """A hub snapshot is named for its commit; a user's folder can change under the same name."""
    if Path(source).is_dir():
        return fingerprint(*weight_files(locate(source, revision)), *more)
    return fingerprint(locate(source, revision, [CONFIG]).name, *more)


def load_network(kind: str, source: str, revision: str | None, device: str) -> Any:
    """The `transformers` class `kind` with its weights: in bfloat16 if the device has it."""
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # it lists the weights that only training uses
    dtype = "bfloat16" if has_bfloat16(device) else "float32"
    network = getattr(transformers, kind).from_pretrained(
        locate(source, revision), use_safetensors=True, trust_remote_code=False, dtype=dtype
    )
    return network.to(device).eval()


def _files(folder: Path, names: Sequence[str]) -> list[Path]:
    others = [folder / name for name in names if name != WEIGHTS]
    return others + weight_files(folder) if WEIGHTS in names else others


def _from_hub(source: str, revision: str | None, needed: Sequence[str]) -> Path:
    # A commit's place in the hub's cache is documented, and its client is slow to import.
    repository = "--".join(["models", *source.split("/")])
    folder = Path(constants.HF_HUB_CACHE, repository, "snapshots", revision or "main")
    if all(path.is_file() for path in _files(folder, needed)):
        return folder

    from huggingface_hub import hf_hub_download, snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        if isinstance(config := try_to_load_from_cache(source, CONFIG, revision=revision), str):
            folder = Path(config).parent
            if all(path.is_file() for path in _files(folder, needed)):
                return folder
        with disable_progress_bars():  # only the weights take long enough to need one
            small = ["*.json", *(name for name in needed if name != WEIGHTS)]
            folder = Path(snapshot_download(source, revision=revision, allow_patterns=small))
        if WEIGHTS in needed:
            names = [path.name for path in weight_files(folder)]
            plans = (hf_hub_download(source, n, revision=folder.name, dry_run=True) for n in names)
            with suppress(RemoteEntryNotFoundError):  # the hub answered; `locate` names the file
                size = sum(plan.file_size or 0 for plan in plans)
                log.warning("downloading the encoder %s (%.1f GB), once", source, size / 1e9)
                for name in names:
                    hf_hub_download(source, name, revision=folder.name)
        return folder
    except InputError:
        raise
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        version = f" --revision {revision}" if revision else ""
        raise EncoderUnavailableError(
            f"{source}: not a model folder, and the Hugging Face hub did not give it "
            f"({type(error).__name__}); with a network, run: hf download {source} "
            f"--include '*.json' --include 'model*.safetensors'{version}"
        ) from error
