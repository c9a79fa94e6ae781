"""Finding a corpus's files, however it was unpacked."""

import os
from collections.abc import Iterator
from pathlib import Path

from wordctc.errors import InputError


def walk(folder: Path) -> Iterator[Path]:
    """Yield the visible files under `folder` in order, following links, as to a corpus's discs."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a folder' if folder.exists() else 'no such folder'}")
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(parent, name) for name in sorted(files) if not name.startswith("."))


def locate(where: str, name: str, folder: Path) -> Path:
    """The file that a list in `folder` names.

    Toolkits write paths relative to wherever they were run, which is seldom the list's own folder.
    """
    folder = Path(os.path.abspath(folder))
    for root in (folder, folder.parent, folder.parent.parent, Path.cwd()):
        if os.path.isfile(root / name):
            return root / name
    if os.path.isfile(at_home := os.path.expanduser(name)):
        return Path(at_home)
    raise InputError(f"{where}: no such file: {name}")
