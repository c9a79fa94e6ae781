"""The peer: pyctcdecode's hotwords, in a venv of its own, since it holds numpy below 2."""

import json
import logging
import os
import subprocess
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from wordctc.files import fingerprint
from wordctc.runtime.cache import cache_folder

log = logging.getLogger(__name__)

REQUIREMENTS = ("pyctcdecode==0.5.0", "numpy==1.26.4")
# It prunes less than by default: else a hotword that was heard badly is gone before its boost.
SETTINGS = {"beam_width": 25, "hotword_weight": 10, "token_min_logp": -10, "beam_prune_logp": -15}
WORKER = Path(__file__).with_name("peer_worker.py")


def hotword_decode(
    pieces: Sequence[str],
    blank: int,
    log_probs: Sequence[NDArray[np.float32]],
    hotwords: Sequence[Sequence[str]],
) -> tuple[list[str], float]:
    """The text of each utterance's (T, pieces) scores, and the seconds that all searches took.

    Each utterance has its own lower-case hotwords. The time leaves out compiling them.
    """
    if len(log_probs) != len(hotwords):
        raise ValueError(f"{len(log_probs)} utterances, but {len(hotwords)} lists of hotwords")
    labels = ["" if i == blank else piece for i, piece in enumerate(pieces)]  # its name for blank
    job = {"labels": labels, "settings": SETTINGS, "hotwords": [list(words) for words in hotwords]}
    with tempfile.TemporaryDirectory() as folder:
        scores = Path(folder) / "log_probs.npz"
        np.savez(scores, *log_probs)
        command: list[str | Path] = [_python(), "-I", WORKER, scores]
        printed = subprocess.check_output(command, input=json.dumps(job).encode())
    answer = json.loads(printed)
    return answer["texts"], answer["seconds"]


def _python() -> Path:
    """The venv's interpreter, installed on first use."""
    folder = cache_folder() / "peer" / fingerprint(REQUIREMENTS)
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    ready = folder / "ready"  # a venv cannot be renamed into place, so this marks a whole one
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (ready.exists() and python.exists()):
            log.warning("installing pyctcdecode in %s, once", folder)
            venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
            ready.touch()
    return python
