"""What is slow to make, kept on disk. All of it can be made again, so no fault there is fatal."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from wordctc.files import replacing

log = logging.getLogger(__name__)

T = TypeVar("T")

# What reading or writing a file raises, by safetensors, faiss or the system.
FAULTS = (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError)
DTYPES = {"F32": np.float32, "I64": np.int64}


def cache_folder() -> Path:
    """Where prepared encoders, rows and frames are kept."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wordctc"
    return Path(os.environ.get("WORDCTC_CACHE") or default)


def cached(
    name: str,
    make: Callable[[], T],
    write: Callable[[T, Path], object],
    read: Callable[[Path], T],
    limit: int | None = None,
) -> T:
    """The value in the cache's file `name`, which is made if the file is missing or damaged.

    `limit` is for large values. Processes then wait for each other and make a value once, and the
    file's folder is kept to so many bytes by dropping what has gone unused for longest.
    """
    path = cache_folder() / name
    with ExitStack() as held:
        if limit and not path.exists():
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                held.enter_context(FileLock(path.parent / ".lock"))
        with suppress(*FAULTS):
            value = read(path)
            if limit:
                with suppress(OSError):
                    path.touch()
            return value
        value = make()
        try:
            with replacing(path) as scratch:
                write(value, scratch)
            if limit:
                _trim(path.parent, limit)
        except FAULTS:
            _note_unwritable(cache_folder())
        return value


def mapped(path: Path) -> dict[str, NDArray[Any]]:
    """A safetensors file's arrays, read only where they are used, and shared between processes."""
    safe_open(path, "np")  # which checks the file, but could only copy from it
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name: content[start:][slice(*at["data_offsets"])]
        .view(DTYPES[at["dtype"]])
        .reshape(at["shape"])
        for name, at in json.loads(content[8:start].tobytes()).items()
    }


def _trim(folder: Path, limit: int) -> None:
    """The newest file stays whatever its size."""
    files = {path: path.stat() for path in folder.iterdir() if not path.name.startswith(".")}
    total = 0
    for place, path in enumerate(sorted(files, key=lambda path: -files[path].st_mtime_ns)):
        total += files[path].st_size
        if place and total > limit:
            with suppress(OSError):  # Windows keeps a file that is in use
                path.unlink()


@cache
def _note_unwritable(folder: Path) -> None:
    log.warning("%s is full or read-only, so runs are slower; set WORDCTC_CACHE to another", folder)
