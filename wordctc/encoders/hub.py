"""Finding a pretrained encoder's files: in a folder, in the hub's cache, or by download."""

import logging
from pathlib import Path

from wordctc.errors import InputError

log = logging.getLogger(__name__)

SETTINGS = ["config.json", "tokenizer.json"]
WEIGHTS = ["model.safetensors"]  # never a pickle


class EncoderUnavailableError(InputError):
    """The encoder is not on this machine, and the hub did not give it."""


def locate(source: str, revision: str | None, weights: bool = True) -> Path:
    """The folder of an encoder named by folder or hub id, downloading what it lacks."""
    if Path(source).is_dir():
        return Path(source)
    # Imported here: it takes half a second, and a prepared encoder does not need it.
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    needed = SETTINGS + WEIGHTS * weights
    try:
        cached = [try_to_load_from_cache(source, name, revision=revision) for name in needed]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        folder = snapshot_download(source, revision=revision, allow_patterns=SETTINGS)
        if weights:
            plan = snapshot_download(
                source, revision=revision, allow_patterns=WEIGHTS, dry_run=True
            )
            gigabytes = sum(file.file_size or 0 for file in plan) / 1e9
            log.warning("downloading the encoder %s (%.1f GB), once", source, gigabytes)
            snapshot_download(source, revision=revision, allow_patterns=WEIGHTS)
        return Path(folder)
    except Exception as error:  # the hub's and its HTTP client's errors share no other base
        version = f" --revision {revision}" if revision else ""
        raise EncoderUnavailableError(
            f"the encoder {source} is not a folder and could not be downloaded "
            f"({type(error).__name__}); with a network, run: hf download {source} "
            f"{' '.join(SETTINGS + WEIGHTS)}{version}"
        ) from error
