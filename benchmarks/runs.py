"""Training for a benchmark, which may be stopped and started again."""

import logging
from collections.abc import Sequence
from pathlib import Path

from safetensors import safe_open

from wordctc.training.checkpoint import CHECKPOINT
from wordctc.training.tasks.registry import train


def trained(recipe: Path, folder: Path, overrides: Sequence[str] = ()) -> float:
    """Train unless the folder holds a model, and return the seconds that all its steps took."""
    if not any(folder.glob("*.json")):
        logging.basicConfig(format="%(message)s")
        logging.getLogger("wordctc.training").setLevel(logging.INFO)
        train(recipe, folder, overrides)
    checkpoints = (safe_open(path, "pt") for path in folder.rglob(CHECKPOINT))
    return sum(float(file.metadata()["seconds"]) for file in checkpoints)
