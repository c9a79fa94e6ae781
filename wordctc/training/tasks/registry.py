"""`wordctc train`: every task by name, and the way from a recipe file to a model in a folder."""

import hashlib
import json
import logging
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
import yaml

from wordctc.encoders.plugins import OwnEncoder, offer
from wordctc.errors import UsageError
from wordctc.files import AnyPath, write_text
from wordctc.settings import build, require
from wordctc.training import checkpoint, curves, distributed, installed, loop
from wordctc.training.recipe import Recipe, differences, read_values
from wordctc.training.speech import MISMATCHES
from wordctc.training.switchboard_table import write_table
from wordctc.training.tasks.ctc_task import CtcRecipe, CtcTask
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.fine_tune_task import FineTuneTask
from wordctc.training.tasks.isolated_task import IsolatedRecipe, IsolatedTask
from wordctc.training.tasks.keyword_task import KeywordRecipe, KeywordTask
from wordctc.training.tasks.multiview_task import MultiviewRecipe, MultiviewTask
from wordctc.training.tasks.starting_model import HeadRecipe, with_inherited
from wordctc.training.tasks.tagger_task import TaggerRecipe, TaggerTask
from wordctc.training.tasks.verifier_task import VerifierRecipe, VerifierTask

log = logging.getLogger(__name__)

RECIPE = "recipe.yaml"
BESIDE_A_CHECKPOINT = (RECIPE, MISMATCHES, curves.TABLE, curves.EVENTS)  # and written before it
# On resuming. The search's weights play no part in training, and their defaults may change.
MAY_CHANGE = re.compile(
    r"steps|passes|(head_)?learning_rate|\w+_every|device|bfloat16|int8|head\.decoding\..*"
)

TASKS: dict[str, tuple[type[Recipe], Callable[[Any, Path], loop.Task]]] = {
    "fine-tune": (FineTuneRecipe, FineTuneTask),
    "ctc": (CtcRecipe, CtcTask),
    "multiview": (MultiviewRecipe, MultiviewTask),
    "verifier": (VerifierRecipe, VerifierTask),
    "isolated": (IsolatedRecipe, IsolatedTask),
    "tagger": (TaggerRecipe, TaggerTask),
    "keywords": (KeywordRecipe, KeywordTask),
}


def train(
    recipe_file: AnyPath,
    output: AnyPath,
    overrides: Sequence[str] = (),
    *,
    encoder: OwnEncoder | None = None,
) -> None:
    """Train into the folder `output`, or go on with the run that it holds.

    `recipe_file` may also be the name of an installed recipe. `overrides` are `key=value` texts.
    Your own `encoder` takes the place of the recipe's.
    """
    recipe_file, folder = installed.recipe_file(called := recipe_file), Path(output)
    if encoder is not None:
        overrides = [*overrides, f"encoder.source={json.dumps(offer(encoder))}"]
    values = read_values(recipe_file, overrides)
    name = str(values.get("task", "ctc"))
    if name == "switchboard":  # many runs, each in a folder of its own
        write_table(values, folder, train)
        return
    require(name in TASKS, f"{called}: task must be one of {', '.join(TASKS)}, not {name!r}")
    kind, make_task = TASKS[name]
    try:
        recipe = build(kind, with_inherited(values) if issubclass(kind, HeadRecipe) else values)
    except UsageError as error:
        raise UsageError(f"{called}: {error}") from None
    if isinstance(recipe, HeadRecipe) and _began_without("hold_out", folder):
        recipe = replace(recipe, hold_out=0.0)  # it goes on with the speech that it had
    if isinstance(recipe, FineTuneRecipe) and _resumes(folder):
        usual = read_values(installed.FOLDER / "fine-tune.yaml")
        recipe = recipe.going_on(read_values(folder / RECIPE), usual)
    resolved = json.loads(json.dumps(asdict(recipe)))  # tuples become lists, as they are read back
    inputs = dict(_fingerprints(resolved))
    _check_folder(folder, resolved, inputs)

    recipe = replace(recipe, device=distributed.own_device(recipe.device))
    with distributed.joined(recipe.device):
        if recipe.batches < distributed.size():
            log.warning("only %d processes have work; raise batches_per_step", recipe.batches)
        torch.manual_seed(recipe.seed)
        task = make_task(recipe, folder)
        if distributed.rank() == 0:
            text = yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
            write_text(folder / RECIPE, text)
        loop.run(task, recipe, folder, inputs)


def _fingerprints(value: object) -> Iterator[tuple[str, str]]:
    """Yield each file that a recipe names, such as a manifest, with a hash of its content."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _fingerprints(inner)
    elif isinstance(value, str) and os.path.isfile(value):
        with open(value, "rb") as file:
            yield value, hashlib.file_digest(file, "sha256").hexdigest()


def _began_without(key: str, folder: Path) -> bool:
    """Whether the folder holds a run of a release that had no such key."""
    return _resumes(folder) and key not in read_values(folder / RECIPE)


def _resumes(folder: Path) -> bool:
    return (folder / RECIPE).exists() and (folder / checkpoint.NAME).exists()


def _check_folder(folder: Path, resolved: dict[str, Any], inputs: dict[str, str]) -> None:
    """Refuse a folder that holds anything but an earlier start of this same run."""
    if (folder / RECIPE).exists():
        if (folder / checkpoint.NAME).exists():
            changed = differences(read_values(folder / RECIPE), resolved)
            keys = ", ".join(key for key in sorted(changed) if not MAY_CHANGE.fullmatch(key))
            require(not keys, f"{folder} holds a run with another {keys}; name a new folder")
            before = checkpoint.stored_inputs(folder)
            files = ", ".join(
                name for name in inputs if before.get(name, inputs[name]) != inputs[name]
            )
            require(
                not files, f"{files} has changed since the run in {folder} began; name a new folder"
            )
            return
        others = [
            p
            for p in folder.iterdir()
            if p.name not in BESIDE_A_CHECKPOINT and not p.name.startswith(".")
        ]
        require(not others, f"{folder} holds a model but no checkpoint; name a new folder")
    elif folder.exists():
        free = folder.is_dir() and all(
            p.name.startswith((".subwords-", MISMATCHES)) for p in folder.iterdir()
        )
        require(free, f"{folder} exists; name a new folder")
