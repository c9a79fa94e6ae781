"""The one training loop. What is learned, and from what, is a `Task`'s business."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.errors import InputError
from wordctc.progress import track
from wordctc.training import distributed
from wordctc.training.checkpoint import Checkpoint
from wordctc.training.curves import Curves, Point
from wordctc.training.optimiser import Optimiser
from wordctc.training.recipe import Recipe
from wordctc.training.summary import RunSummary

log = logging.getLogger(__name__)

PATIENCE_STEPS = 10  # in a row with a non-finite loss stop the run; fewer are only skipped


class DevReport(NamedTuple):
    """A recogniser's quality during training, as a line for the log and a WER for the curves."""

    text: str
    wer: float


class Task(Protocol):
    """A model with its data.

    It may also have a `memory`: a dict of tensors, other than weights, that checkpoints keep.
    """

    @property
    def module(self) -> nn.Module:
        """Everything that is trained."""

    def loss(self, step: int, random: np.random.Generator, /) -> Tensor:
        """The loss of a batch drawn with `random`. Steps count from 0."""

    def report(self) -> str | DevReport:
        """Measure the model as it is now, and describe the result."""

    def save(self, folder: Path) -> RunSummary | None:
        """Write the model as users load it. A recogniser also returns its final measure."""


@runtime_checkable
class Planned(Protocol):
    """A task whose batches have an order, so `loss` gets a batch's number and not its step's."""

    steps: int  # in place of the recipe's


def last_step(task: Task, recipe: Recipe) -> int:
    return task.steps if isinstance(task, Planned) else recipe.steps


def run(
    task: Task, recipe: Recipe, folder: Path, inputs: Mapping[str, str] | None = None
) -> RunSummary | None:
    """Train to the last step, going on from the folder's checkpoint if it has one."""
    recipe, evaluation = replace(recipe, steps=last_step(task, recipe)), None
    module, optimiser = task.module, Optimiser(task.module, recipe)
    checkpoint = Checkpoint(folder, module, optimiser, getattr(task, "memory", {}), inputs or {})
    first, seconds = checkpoint.restore()
    if first:
        log.info("resuming after step %d of %d", first, recipe.steps)
    leads, started = distributed.rank() == 0, time.monotonic() - seconds

    with closing(Curves(folder, first)) if leads else nullcontext() as curves:
        for point in _steps(task, recipe, optimiser, checkpoint, first, started):
            if curves:
                curves.add(point)
    module.eval()
    if not all(weights.isfinite().all() for weights in optimiser.trained):
        raise _diverged(recipe.steps, checkpoint)
    if curves:
        if first < recipe.steps:
            checkpoint.store(checkpoint.content(recipe.steps, time.monotonic() - started))
        with distributed.alone():
            evaluation = task.save(folder)
        if evaluation and evaluation.wer_before is None:
            evaluation = replace(evaluation, wer_before=curves.first_wer)
    distributed.wait()
    return evaluation


def _steps(
    task: Task,
    recipe: Recipe,
    optimiser: Optimiser,
    checkpoint: Checkpoint,
    first: int,
    started: float,
) -> Iterator[Point]:
    """Take the steps from `first` on, and yield a point of the curves for each."""

    def seconds() -> float:
        return time.monotonic() - started

    if first == 0 and recipe.adapts:
        yield Point(0, seconds(), dev_wer=_report(task, "before training"))
    losses, failures = list[float](), 0
    for step in track(range(first, recipe.steps), "training"):
        done, rate = step + 1, _rate(recipe, step)
        due = distributed.rank() == 0 and step > first and step % recipe.checkpoint_every == 0
        content = checkpoint.content(step, seconds()) if due else None  # before batch norms change
        loss = distributed.add_up(_backward(task, recipe, step), optimiser.trained)
        norm = nn.utils.clip_grad_norm_(optimiser.trained, recipe.clip_norm)
        if not (loss.isfinite() and norm.isfinite()):
            failures += 1
            if failures >= PATIENCE_STEPS or (done == recipe.steps and failures > 1):
                raise _diverged(done - failures + 1, checkpoint)
            continue
        if content:  # only now, with a finite loss, are the last step's weights known to be good
            checkpoint.store(content)
        optimiser.step_at(rate)
        failures, wer = 0, None
        losses.append(loss.item())
        point = Point(done, seconds(), rate, losses[-1])
        if done % recipe.report_every == 0 or done == recipe.steps:
            minutes, mean = seconds() / 60, np.mean(losses)
            wer = _report(task, f"step {done}/{recipe.steps}, {minutes:.1f} min, loss {mean:.3f}")
            losses.clear()
        yield point._replace(dev_wer=wer)


def _backward(task: Task, recipe: Recipe, step: int) -> Tensor:
    """Leave the gradients of this process's share of the step's batches, and return its loss."""
    task.module.train().zero_grad()
    batches, total = recipe.batches, torch.zeros((), device=recipe.device)
    for batch in range(distributed.rank(), batches, distributed.size()):
        # Seeded by its number, a batch is the same whichever process draws it, and on resuming.
        random = np.random.default_rng([recipe.seed, step, batch])
        torch.manual_seed(int(random.integers(2**32)))
        number = step * batches + batch if isinstance(task, Planned) else step
        with torch.autocast(total.device.type, torch.bfloat16, enabled=recipe.mixed_precision):
            loss = task.loss(number, random).float() / batches
        loss.backward()
        total += loss.detach()
    return total


def _rate(recipe: Recipe, step: int) -> float:
    rising = (step + 1) / max(1.0, recipe.warmup * recipe.steps)
    falling = (recipe.steps - step) / ((1 - recipe.warmup) * recipe.steps)
    return recipe.learning_rate * min(1.0, rising, falling)


def _report(task: Task, progress: str) -> float | None:
    """Log the task's report and return its WER. Every process does, as a task may act on it."""
    task.module.eval()
    report = task.report()
    text, wer = report if isinstance(report, DevReport) else (report, None)
    log.info("%s, %s", progress, text)
    return wer


def _diverged(step: int, checkpoint: Checkpoint) -> InputError:
    kept = f"{checkpoint.folder} keeps its last good checkpoint"
    return InputError(
        f"the loss has not been finite since step {step}; stopped, and "
        f"{kept if checkpoint.exists() else 'nothing was saved'}. Try a lower learning_rate"
    )
