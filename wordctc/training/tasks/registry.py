"""`wordctc train`: every task by name, and the way from a recipe file to a model in a folder."""

import hashlib
import json
import logging
import os
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
import yaml

from wordctc import migrations
from wordctc.encoders.plugins import OwnEncoder, offer
from wordctc.errors import UsageError
from wordctc.files import AnyPath, write_text
from wordctc.settings import build, require
from wordctc.training import distributed, installed, loop, summary
from wordctc.training.checkpoint import CHECKPOINT, stored_progress
from wordctc.training.curves import CURVES, EVENTS
from wordctc.training.recipe import Recipe, differences, read_values
from wordctc.training.speech import MISMATCHES
from wordctc.training.switchboard import Experiment
from wordctc.training.tasks.ctc_task import CtcRecipe, CtcTask
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.fine_tune_task import FineTuneTask
from wordctc.training.tasks.grounding_tasks import (
    KeywordRecipe,
    KeywordTask,
    TaggerRecipe,
    TaggerTask,
)
from wordctc.training.tasks.isolated_task import IsolatedRecipe, IsolatedTask
from wordctc.training.tasks.multiview_task import MultiviewRecipe, MultiviewTask
from wordctc.training.tasks.phone_task import PhoneRecipe, PhoneTask
from wordctc.training.tasks.starting_model import HeadRecipe, with_inherited

log = logging.getLogger(__name__)

RECIPE = "recipe.yaml"
BESIDE_A_CHECKPOINT = (RECIPE, MISMATCHES, CURVES, EVENTS)  # these are written before it
# The keys that may change on resuming. The search's weights play no part in training.
NEED_STEPS = re.compile(r"steps|passes|(head_)?learning_rate|bfloat16|int8")  # to take effect
MAY_CHANGE = re.compile(rf"{NEED_STEPS.pattern}|\w+_every|device|significance|head\.decoding\..*")

TASKS: dict[str, tuple[type[Recipe], Callable[[Any, Path], loop.Task]]] = {
    "fine-tune": (FineTuneRecipe, FineTuneTask),
    "ctc": (CtcRecipe, CtcTask),
    "multiview": (MultiviewRecipe, MultiviewTask),
    "phones": (PhoneRecipe, PhoneTask),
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
    """Train a model, or go on with the run that a folder holds.

    Args:
        recipe_file: A YAML file, or the name of an installed recipe.
        output: The folder for the model and its checkpoint.
        overrides: Texts like `steps=2000`, which replace the recipe's keys.
        encoder: Your own encoder, which takes the place of the recipe's.
    """
    if encoder is not None:
        overrides = [*overrides, f"encoder.source={json.dumps(offer(encoder))}"]
    values = read_values(installed.recipe_file(recipe_file), overrides)
    if values.get("task") == "switchboard":  # many runs, each in a folder of its own
        Experiment(values, Path(output), run_task).run()
    else:
        run_task(values, Path(output), f"{recipe_file}: ")


def run_task(values: dict[str, Any], folder: Path, source: str = "") -> None:
    """Run the task that a recipe's `values` describe. `source` prefixes an error in them."""
    name = str(values.get("task", "ctc"))
    require(name in TASKS, f"{source}task must be one of {', '.join(TASKS)}, not {name!r}")
    kind, make_task = TASKS[name]
    try:
        recipe = build(kind, with_inherited(values) if issubclass(kind, HeadRecipe) else values)
    except UsageError as error:
        raise UsageError(f"{source}{error}") from None
    resumes = (folder / RECIPE).exists() and (folder / CHECKPOINT).exists()
    began = read_values(folder / RECIPE) if resumes else {}
    if resumes and isinstance(recipe, HeadRecipe):
        recipe = replace(recipe, **migrations.resumed(began, values))
    resolved = json.loads(json.dumps(asdict(recipe)))  # tuples become lists, as they are read back
    inputs, changed = dict(_fingerprints(resolved)), differences(began, resolved)
    if not resumes:
        _require_unused(folder)
    taken = _resumed_step(folder, changed, inputs) if resumes else 0
    finished = resumes and (folder / summary.REPORT).exists()
    if finished and not changed:
        log.info("the run has finished, so its folder is left as it is")
        summary.show(folder, name)
        return

    recipe = replace(recipe, device=distributed.own_device(recipe.device))
    with distributed.joined(recipe.device):
        if recipe.batches < distributed.size():
            log.warning("only %d processes have work; raise batches_per_step", recipe.batches)
        torch.manual_seed(recipe.seed)
        task = make_task(recipe, folder)
        if isinstance(task, FineTuneTask):  # its passes may end before the recipe's steps do
            recipe = replace(recipe, steps=task.steps)
        keys = ", ".join(filter(NEED_STEPS.fullmatch, changed))
        require(
            not keys or recipe.steps > taken or (recipe.steps == taken and not finished),
            f"{folder} has taken {taken} steps and this run ends at {recipe.steps}, so another "
            f"{keys} would have no effect; make the run longer, or name a new folder",
        )
        if leads := distributed.rank() == 0:
            (folder / summary.REPORT).unlink(missing_ok=True)
            text = yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
            write_text(folder / RECIPE, text)
        result = loop.run(task, recipe, folder, inputs)
        if leads:
            summary.write(folder, result)
            summary.show(folder, name)


def _fingerprints(value: object) -> Iterator[tuple[str, str]]:
    """Yield each file that a recipe names, such as a manifest, with a hash of its content."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _fingerprints(inner)
    elif isinstance(value, str) and os.path.isfile(value):
        with open(value, "rb") as file:
            yield value, hashlib.file_digest(file, "sha256").hexdigest()


def _resumed_step(folder: Path, changed: dict[str, Any], inputs: dict[str, str]) -> int:
    """Return the checkpoint's step, or refuse if its run had other keys or other input files."""
    if fixed := [key for key in sorted(changed) if not MAY_CHANGE.fullmatch(key)]:
        began = shlex.join(f"{key}={json.dumps(changed[key])}" for key in fixed)
        advice = f"name a new folder, or go on with {began}"
        raise UsageError(f"{folder} holds a run with another {', '.join(fixed)}; {advice}")
    step, before = stored_progress(folder)
    files = ", ".join(name for name, now in inputs.items() if before.get(name, now) != now)
    require(not files, f"{files} has changed since the run in {folder} began; name a new folder")
    return step


def _require_unused(folder: Path) -> None:
    """Refuse a folder that holds more than a run writes before its first checkpoint."""
    names = [path.name for path in folder.iterdir()] if folder.is_dir() else []
    if RECIPE in names:
        free = all(name in BESIDE_A_CHECKPOINT or name.startswith(".") for name in names)
        require(free, f"{folder} holds a model but no checkpoint; name a new folder")
    else:
        free = all(name.startswith((".subwords-", MISMATCHES)) for name in names)
        require(free and not folder.is_file(), f"{folder} exists; name a new folder")
