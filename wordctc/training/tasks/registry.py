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
from wordctc.training import checkpoint, curves, distributed, installed, loop, summary
from wordctc.training.recipe import Recipe, differences, read_values
from wordctc.training.speech import MISMATCHES
from wordctc.training.switchboard_table import write_table
from wordctc.training.tasks.ctc_task import CtcRecipe, CtcTask
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.fine_tune_task import FineTuneTask
from wordctc.training.tasks.isolated_task import IsolatedRecipe, IsolatedTask
from wordctc.training.tasks.keyword_task import KeywordRecipe, KeywordTask
from wordctc.training.tasks.multiview_task import MultiviewRecipe, MultiviewTask
from wordctc.training.tasks.phone_task import PhoneRecipe, PhoneTask
from wordctc.training.tasks.starting_model import HeadRecipe, with_inherited
from wordctc.training.tasks.tagger_task import TaggerRecipe, TaggerTask

log = logging.getLogger(__name__)

RECIPE = "recipe.yaml"
BESIDE_A_CHECKPOINT = (RECIPE, MISMATCHES, curves.TABLE, curves.EVENTS)  # and written before it
# On resuming. The search's weights play no part in training, and their defaults may change.
NEED_STEPS = re.compile(r"steps|passes|(head_)?learning_rate|bfloat16|int8")  # to have an effect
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
    if isinstance(recipe, HeadRecipe) and _resumes(folder):
        recipe = replace(recipe, **migrations.resumed(read_values(folder / RECIPE), values))
    resolved = json.loads(json.dumps(asdict(recipe)))  # tuples become lists, as they are read back
    inputs = dict(_fingerprints(resolved))
    changed = differences(read_values(folder / RECIPE), resolved) if _resumes(folder) else {}
    _check_folder(folder, changed, inputs)
    if _resumes(folder) and not changed and (folder / summary.NAME).exists():
        log.info("the run has finished, so its folder is left as it is")
        summary.show(folder, name)
        return

    recipe = replace(recipe, device=distributed.own_device(recipe.device))
    with distributed.joined(recipe.device):
        if recipe.batches < distributed.size():
            log.warning("only %d processes have work; raise batches_per_step", recipe.batches)
        torch.manual_seed(recipe.seed)
        task = make_task(recipe, folder)
        if changed:
            _check_steps_are_left(folder, changed, loop.last_step(task, recipe))
        if leads := distributed.rank() == 0:
            (folder / summary.NAME).unlink(missing_ok=True)
            text = yaml.safe_dump(resolved, sort_keys=False, allow_unicode=True)
            write_text(folder / RECIPE, text)
        evaluation = loop.run(task, recipe, folder, inputs)
        if leads:
            summary.write(folder, evaluation)
            summary.show(folder, name)


def _fingerprints(value: object) -> Iterator[tuple[str, str]]:
    """Yield each file that a recipe names, such as a manifest, with a hash of its content."""
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _fingerprints(inner)
    elif isinstance(value, str) and os.path.isfile(value):
        with open(value, "rb") as file:
            yield value, hashlib.file_digest(file, "sha256").hexdigest()


def _resumes(folder: Path) -> bool:
    return (folder / RECIPE).exists() and (folder / checkpoint.NAME).exists()


def _check_steps_are_left(folder: Path, changed: dict[str, Any], last: int) -> None:
    """Refuse a change that comes too late to do anything."""
    taken, keys = checkpoint.stored_step(folder), ", ".join(filter(NEED_STEPS.fullmatch, changed))
    ends_early = last == taken and not (folder / summary.NAME).exists()
    require(
        last > taken or ends_early or not keys,
        f"{folder} has taken {taken} steps and this run ends at {last}, so another {keys} would "
        "have no effect; make the run longer, or name a new folder",
    )


def _check_folder(folder: Path, changed: dict[str, Any], inputs: dict[str, str]) -> None:
    """Refuse a folder that holds anything but an earlier start of this same run."""
    if (folder / RECIPE).exists():
        if (folder / checkpoint.NAME).exists():
            fixed = [key for key in sorted(changed) if not MAY_CHANGE.fullmatch(key)]
            began = shlex.join(f"{key}={json.dumps(changed[key])}" for key in fixed)
            require(
                not fixed,
                f"{folder} holds a run with another {', '.join(fixed)}; "
                f"name a new folder, or go on with {began}",
            )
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
