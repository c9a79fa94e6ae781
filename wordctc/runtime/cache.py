"""The disk cache, for whatever is slow to make. A missing or damaged file is made again."""

import json
import logging
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load, save_file

from wordctc.files import replacing

log = logging.getLogger(__name__)

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]

# What safetensors, faiss, zipfile or the system raises when a file cannot be read or written.
FAULTS = (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError, BadZipFile)
DTYPES = {"F32": np.float32, "I64": np.int64}


def cache_folder() -> Path:
    """The folder that holds prepared encoders, word embeddings and encoded frames."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "wordctc"
    return Path(os.environ.get("WORDCTC_CACHE") or default)


def cached(
    name: str,
    make: Callable[[], T],
    write: Callable[[T, Path], object],
    read: Callable[[Path], T],
    limit: int | None = None,
) -> T:
    """Return the value that `read` finds in the cache's file `name`, or `make` and `write` it.

    If the cache cannot be written, the value is still returned, with one warning. Give a `limit`
    in bytes for large values. Processes then wait for each other, so that a value is made once,
    and the least recently used files of the folder are deleted to keep it within the limit.
    """

    def make_and_store(path: Path) -> T:
        value = make()
        try:
            with replacing(path) as scratch:
                write(value, scratch)
        except FAULTS:
            _note_unwritable(cache_folder())
        return value

    return _read_or_make(cache_folder() / name, read, make_and_store, limit)


def cached_arrays(name: str, make: Callable[[], Arrays]) -> Arrays:
    """Like `cached`, for named arrays in C order, which are kept as a safetensors file."""
    return cached(name, make, save_file, lambda path: load(path.read_bytes()))


def cached_file(
    name: str, write: Callable[[Path], object], read: Callable[[Path], T], limit: int
) -> T:
    """Like `cached`, for a value that needs its file. A failure to `write` is therefore raised."""

    def store_and_read(path: Path) -> T:
        with replacing(path) as scratch:
            write(scratch)
        return read(path)

    return _read_or_make(cache_folder() / name, read, store_and_read, limit)


def mapped(path: Path) -> Arrays:
    """Memory-map the arrays of the safetensors file at `path`, so that processes share them."""
    safe_open(path, "np")  # This checks the file. It has no way to map an array.
    content = np.asarray(np.memmap(path, mode="r"))
    start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    return {
        name: content[start:][slice(*at["data_offsets"])]
        .view(DTYPES[at["dtype"]])
        .reshape(at["shape"])
        for name, at in json.loads(content[8:start].tobytes()).items()
    }


def _read_or_make(
    path: Path, read: Callable[[Path], T], make: Callable[[Path], T], limit: int | None
) -> T:
    with suppress(*FAULTS):
        value = read(path)
        if limit:
            with suppress(OSError):
                os.utime(path)
        return value
    if not limit:
        return make(path)
    with ExitStack() as held:
        with suppress(OSError):  # A read-only cache has no lock.
            path.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(path.parent / ".lock"))
            for abandoned in path.parent.glob(".*.partial"):  # Its writer was killed.
                abandoned.unlink()
        with suppress(*FAULTS):  # Another process may have made it while this one waited.
            return read(path)
        value = make(path)
        with suppress(OSError):
            _trim(path.parent, limit)
        return value


def _trim(folder: Path, limit: int) -> None:
    """Delete the least recently used files beyond `limit` bytes, but never the newest one."""
    files = {path: path.stat() for path in folder.glob("[!.]*")}
    total = 0
    for place, path in enumerate(sorted(files, key=lambda path: -files[path].st_mtime_ns)):
        total += files[path].st_size
        if place and total > limit:
            with suppress(OSError):  # Windows cannot delete a file that is in use.
                path.unlink()


@cache
def _note_unwritable(folder: Path) -> None:
    log.warning("%s is full or read-only, so runs are slower; set WORDCTC_CACHE to another", folder)
