"""Finding a pretrained network's files: in a folder, in the hub's cache, or by download."""

import errno
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import constants
from safetensors import safe_open
from tokenizers import Tokenizer

from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.runtime import Floats
from wordctc.runtime.devices import has_bfloat16

log = logging.getLogger(__name__)

CONFIG = "config.json"
PREPROCESSOR, PROCESSOR = "preprocessor_config.json", "processor_config.json"
TOKENIZER = "tokenizer.json"
WEIGHTS = "model.safetensors"  # never a pickle
SHARDS = "model.safetensors.index.json"  # says which file has each tensor, where there are several
ADVICE = {WEIGHTS: "no pickle is loaded, so save the model again with save_pretrained"}
ADVICE |= dict.fromkeys(
    [TOKENIZER, PREPROCESSOR, "vocab.json"], "save its processor there too, with save_pretrained"
)


class EncoderUnavailableError(InputError):
    """The encoder is not on this machine, and the hub did not give it."""


class MissingFileError(InputError):
    """The network is there, but one of its files is not."""


def is_network(folder: Path) -> bool:
    """Whether `folder` holds a `transformers` model."""
    return (folder / CONFIG).is_file() and "model_type" in read_settings(str(folder), None)


def locate(source: str, revision: str | None, needed: Sequence[str] = (CONFIG, WEIGHTS)) -> Path:
    """The folder with the `needed` files of `source`, a folder or a hub id at a `revision`."""
    folder = Path(source) if Path(source).is_dir() else _from_hub(source, revision, needed)
    for path in _files(folder, needed):
        if not path.is_file():
            advice = ADVICE.get(path.name, "expected a model with one")
            raise MissingFileError(f"{source} has no {path.name}; {advice}")
    return folder


def weight_files(folder: Path) -> list[Path]:
    """The files that should hold the weights in `folder`: one file, or the shards of its index."""
    if (folder / WEIGHTS).is_file() or not (folder / SHARDS).is_file():
        return [folder / WEIGHTS]
    shards = read_settings(str(folder), None, SHARDS).get("weight_map")
    names = sorted(set(map(str, shards.values()))) if isinstance(shards, dict) else []
    if not names or not all(re.fullmatch(r"[\w.-]+\.safetensors", name) for name in names):
        raise InputError(f"{folder}: its {SHARDS} must name safetensors files beside it")
    return [folder / name for name in names]


class Tensors(Mapping[str, Floats]):
    """The weights of the network in `folder` by name, each read in float32 when it is asked for."""

    def __init__(self, folder: Path) -> None:
        files = weight_files(folder)
        self._files = {name: path for path in files for name in safe_open(path, "np").offset_keys()}

    def __getitem__(self, name: str) -> Floats:
        # The file is opened each time, so that its 2.4 GB of pages do not pile up in memory.
        with safe_open(self._files[name], "np") as file:
            if file.get_slice(name).get_dtype() == "BF16":
                import ml_dtypes  # noqa: F401 (it gives NumPy that type, and is slow to import)
            return file.get_tensor(name).astype(np.float32, copy=False)

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)


def read_settings(source: str, revision: str | None, name: str = CONFIG) -> dict[str, Any]:
    """Read the JSON file `name` of the network at `source` and `revision`."""
    if name == PREPROCESSOR and (nested := _from_processor(source, revision)):
        return nested
    try:
        return dict(json.loads((locate(source, revision, [name]) / name).read_bytes()))
    except (json.JSONDecodeError, UnicodeDecodeError, TypeError) as error:
        raise InputError(f"{source}: its {name} is damaged") from error


def read_tokenizer(source: str, revision: str | None) -> Tokenizer:
    """Read the tokenizer of the network at `source` and `revision`."""
    path = locate(source, revision, [TOKENIZER]) / TOKENIZER
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise InputError(f"{source}: its {TOKENIZER} is damaged") from error


def pin(source: str, revision: str | None) -> tuple[str, str | None]:
    """Make `source` an absolute path, or `revision` a commit, so that they name fixed weights."""
    if Path(source).is_dir():
        return str(Path(source).resolve()), None
    return source, locate(source, revision, [CONFIG]).name


def weights_key(source: str, revision: str | None, *more: object) -> str:
    """A cache key for the weights at `source` and `revision`, and for any `more` values."""
    if Path(source).is_dir():  # Unlike a commit, a folder can change and keep its name.
        return fingerprint(*weight_files(locate(source, revision)), *more)
    return fingerprint(locate(source, revision, [CONFIG]).name, *more)


def load_network(kind: str, source: str, revision: str | None, device: str) -> Any:
    """Load `source` as the `transformers` class `kind`, in bfloat16 if the `device` has it."""
    import transformers

    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()  # It would list the weights that go unused.
    dtype = "bfloat16" if has_bfloat16(device) else "float32"
    network = getattr(transformers, kind).from_pretrained(
        locate(source, revision), use_safetensors=True, trust_remote_code=False, dtype=dtype
    )
    return network.to(device).eval()


def _from_processor(source: str, revision: str | None) -> dict[str, Any]:
    """The preprocessor's section of a saved processor, which `transformers` also prefers."""
    if not (locate(source, revision, [CONFIG]) / PROCESSOR).is_file():
        return {}
    whole = read_settings(source, revision, PROCESSOR)
    sections = ("feature_extractor", "audio_processor", "image_processor")
    return next((whole[key] for key in sections if isinstance(whole.get(key), dict)), {})


def _files(folder: Path, names: Sequence[str]) -> list[Path]:
    others = [folder / name for name in names if name != WEIGHTS]
    return others + weight_files(folder) if WEIGHTS in names else others


def _from_hub(source: str, revision: str | None, needed: Sequence[str]) -> Path:
    # The hub's client is slow to import, so look first in its cache, whose layout is documented.
    repository = Path(constants.HF_HUB_CACHE, "--".join(["models", *source.split("/")]))
    commit = revision or "main"
    with suppress(OSError):  # a branch or a tag
        commit = (repository / "refs" / commit).read_text()
    folder = repository / "snapshots" / commit
    if all(path.is_file() for path in _files(folder, needed)):
        return folder

    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.errors import RemoteEntryNotFoundError
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():  # only the weights take long enough to need one
            small = ["*.json", *(name for name in needed if name != WEIGHTS)]
            folder = Path(snapshot_download(source, revision=revision, allow_patterns=small))
        if WEIGHTS in needed:
            names = [path.name for path in weight_files(folder)]
            plans = (hf_hub_download(source, n, revision=folder.name, dry_run=True) for n in names)
            with suppress(RemoteEntryNotFoundError):  # the hub answered; `locate` names the file
                size = sum(plan.file_size or 0 for plan in plans)
                log.warning("downloading %s (%.1f GB), once", source, size / 1e9)
                for name in names:
                    hf_hub_download(source, name, revision=folder.name)
        return folder
    except InputError:
        raise
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        raise EncoderUnavailableError(f"{source}: {_refusal(error, source, revision)}") from error


def _refusal(error: BaseException, source: str, revision: str | None) -> str:
    """Why a download failed, and what to do about it."""
    from huggingface_hub import errors, get_token

    while error.__cause__ and not isinstance(error, errors.HfHubHTTPError):
        error = error.__cause__  # the client wraps most causes in "not found in the cache"
    said, log_in = " ".join(str(error).split())[:200], "run `hf auth login` or set HF_TOKEN"
    no_folder, terms = "not a model folder, and the", f"accept its terms at {constants.ENDPOINT}"
    version = f" --revision {revision}" if revision else ""
    files = "--include '*.json' --include 'model*.safetensors'"
    by_hand = f"with a network, run: hf download {source} {files}{version}"
    match error:
        case errors.GatedRepoError() if get_token() and error.response.status_code != 401:
            return f"the model is gated, and your account has no access; {terms}/{source}"
        case errors.GatedRepoError():
            return f"the model is gated and needs a valid token; {terms}/{source}, then {log_in}"
        case errors.RevisionNotFoundError():
            return f"the Hugging Face hub has no revision {revision} of it"
        case errors.RepositoryNotFoundError():  # the hub does not tell a stranger which it is
            private = "your token must have access" if get_token() else log_in
            return f"{no_folder} Hugging Face hub has no such model; for a private one, {private}"
        case errors.HFValidationError():
            return f"{no_folder} name is no hub id, such as nvidia/parakeet-tdt-0.6b-v3"
        case errors.HfHubHTTPError() if error.response.status_code == 401:
            return f"the Hugging Face hub refused your token; {log_in}"
        case errors.HfHubHTTPError():
            status = f"{error.response.status_code} {error.response.reason_phrase}"
            return f"{no_folder} Hugging Face hub answered {status}"
        case errors.OfflineModeIsEnabled():
            return f"{no_folder} cache lacks it while HF_HUB_OFFLINE is set; {by_hand}"
    cache = f"{constants.HF_HUB_CACHE}; set HF_HUB_CACHE to another folder"
    code = getattr(error, "errno", None)
    # Xet's errors come from Rust, with no number.
    if code in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in said:
        return f"the disk is too full to download it to {cache}"
    if code in (errno.EACCES, errno.EROFS, errno.ENOTDIR) and getattr(error, "filename", None):
        return f"it cannot be written to {cache}"
    cause = said or type(error).__name__
    return f"{no_folder} Hugging Face hub cannot be reached ({cause}); {by_hand}"
