"""The one training loop. A `Task` supplies the model, the data and the loss."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.errors import InputError
from wordctc.progress import track
from wordctc.training import distributed
from wordctc.training.checkpoint import Checkpoint
from wordctc.training.curves import Point, write_curves
from wordctc.training.optimiser import Optimiser
from wordctc.training.recipe import Recipe
from wordctc.training.summary import RunSummary

log = logging.getLogger(__name__)

PATIENCE_STEPS = 10  # so many in a row with a non-finite loss stop the run; fewer are only skipped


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

    def loss(self, number: int, random: np.random.Generator, /) -> Tensor:
        """The loss of a batch drawn with `random`. The run's batches are numbered from 0."""

    def report(self) -> str | DevReport:
        """Measure the model as it is now, and describe the result."""

    def save(self, folder: Path) -> RunSummary | None:
        """Write the model as users load it. A recogniser also returns its final measure."""


def run(
    task: Task, recipe: Recipe, folder: Path, inputs: Mapping[str, str] | None = None
) -> RunSummary | None:
    """Train to the last step, going on from the folder's checkpoint if it has one."""
    optimiser, memory = Optimiser(task.module, recipe), getattr(task, "memory", {})
    checkpoint = Checkpoint(folder, task.module, optimiser, memory, inputs or {})
    points, summary = _steps(task, recipe, checkpoint), None
    if distributed.rank() == 0:
        write_curves(folder, checkpoint.first_step, points)
        summary = task.save(folder)
    else:
        list(points)  # the other processes take the steps, and write nothing
    distributed.wait()
    return summary


def _steps(task: Task, recipe: Recipe, checkpoint: Checkpoint) -> Iterator[Point]:
    """Take the steps that follow the checkpoint, and yield a point of the curves for each."""
    first, optimiser, leads = checkpoint.first_step, checkpoint.optimiser, distributed.rank() == 0
    if first:
        log.info("resuming after step %d of %d", first, recipe.steps)
    elif recipe.adapts:
        yield Point(0, checkpoint.seconds, dev_wer=_report(task, "before training"))
    losses, failures = list[float](), 0
    for step in track(range(first, recipe.steps), "training"):
        done, rate = step + 1, _rate(recipe, step)
        due = leads and step > first and step % recipe.checkpoint_every == 0
        content = checkpoint.content(step) if due else None  # taken before batch norms change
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
        if done % recipe.report_every == 0 or done == recipe.steps:
            minutes, mean = checkpoint.seconds / 60, np.mean(losses)
            wer = _report(task, f"step {done}/{recipe.steps}, {minutes:.1f} min, loss {mean:.3f}")
            losses.clear()
        yield Point(done, checkpoint.seconds, rate, loss.item(), wer)
    task.module.eval()
    if not all(weights.isfinite().all() for weights in optimiser.trained):
        raise _diverged(recipe.steps, checkpoint)
    if leads and first < recipe.steps:
        checkpoint.store(checkpoint.content(recipe.steps))


def _backward(task: Task, recipe: Recipe, step: int) -> Tensor:
    """Compute the gradients of this process's share of the step's batches, and return its loss."""
    task.module.train().zero_grad()
    batches, total = recipe.batches, torch.zeros((), device=recipe.device)
    for batch in range(distributed.rank(), batches, distributed.size()):
        # Seeded by its number, a batch is the same whichever process draws it, and on resuming.
        random = np.random.default_rng([recipe.seed, step, batch])
        torch.manual_seed(int(random.integers(2**32)))
        with torch.autocast(total.device.type, torch.bfloat16, enabled=recipe.mixed_precision):
            loss = task.loss(step * batches + batch, random).float() / batches
        loss.backward()
        total += loss.detach()
    return total


def _rate(recipe: Recipe, step: int) -> float:
    rising = (step + 1) / max(1.0, recipe.warmup * recipe.steps)
    falling = (recipe.steps - step) / ((1 - recipe.warmup) * recipe.steps)
    return recipe.learning_rate * min(1.0, rising, falling)


def _report(task: Task, progress: str) -> float | None:
    """Log the task's report and return its WER. Every process reports, as a task may act on it."""
    task.module.eval()
    report = task.report()
    text, wer = report if isinstance(report, DevReport) else (report, None)
    log.info("%s, %s", progress, text)
    return wer


def _diverged(step: int, checkpoint: Checkpoint) -> InputError:
    kept = f"{checkpoint.path.parent} keeps its last good checkpoint"
    return InputError(
        f"the loss has not been finite since step {step}; stopped, and "
        f"{kept if checkpoint.path.exists() else 'nothing was saved'}. Try a lower learning_rate"
    )
