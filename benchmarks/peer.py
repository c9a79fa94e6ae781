"""The peers for word lists, each in a venv of its own, since their requirements are not ours."""

import json
import logging
import os
import subprocess
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from wordctc.files import fingerprint
from wordctc.runtime.cache import cache_folder

log = logging.getLogger(__name__)

REQUIREMENTS = {
    "pyctcdecode": ("pyctcdecode==0.5.0", "numpy==1.26.4"),
    "onnx_asr": ("onnx-asr==0.12.0", "onnxruntime==1.32.0", "soundfile"),
    "nemo": ("nemo_toolkit[asr]==3.0.0",),
}
# It prunes less than by default: else a hotword that was heard badly is gone before its boost.
SETTINGS = {"beam_width": 25, "hotword_weight": 10, "token_min_logp": -10, "beam_prune_logp": -15}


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
    answer = _ask("pyctcdecode", job, log_probs)
    return answer["texts"], answer["seconds"]


def phrase_boosted(
    model: Path, hidden: Sequence[NDArray[np.float32]], lists: Sequence[Sequence[str]], alpha: float
) -> list[str]:
    """NeMo's greedy text for each utterance's encoder states (T, dim), with its own phrases."""
    job = {"model": str(model), "alpha": alpha, "lists": [list(words) for words in lists]}
    return _ask("nemo", job, hidden)["texts"]


def _ask(peer: str, job: dict[str, Any], arrays: Sequence[NDArray[np.float32]]) -> dict[str, Any]:
    worker = Path(__file__).with_name(f"{peer}_worker.py")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder) / "arrays.npz", *arrays)
        command: list[str | Path] = [_python(peer), "-I", worker, path]
        printed = subprocess.check_output(command, input=json.dumps(job).encode())
    return json.loads(printed.splitlines()[-1])  # NeMo logs to standard output


def _python(peer: str) -> Path:
    """The venv's interpreter, installed on first use."""
    folder = cache_folder() / "peer" / fingerprint(wanted := REQUIREMENTS[peer])
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    ready = folder / "ready"  # a venv cannot be renamed into place, so this marks a whole one
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not (ready.exists() and python.exists()):
            log.warning("installing %s in %s, once", peer, folder)
            venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
            ready.touch()
    return python
