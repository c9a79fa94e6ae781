"""The one training loop. What is learned, and from what, is a `Task`'s business."""

import logging
import time
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.errors import InputError
from wordctc.progress import track
from wordctc.training import checkpoint
from wordctc.training.recipe import Recipe

log = logging.getLogger(__name__)

PATIENCE_STEPS = 10  # of non-finite loss in a row; one bad batch is only skipped


class Task(Protocol):
    """A model with its data."""

    @property
    def module(self) -> nn.Module:
        """Everything that is trained or checkpointed."""

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        """The loss of a batch drawn with `random`. Steps count from 0."""

    def report(self) -> str:
        """How well it does now, for the log."""

    def save(self, folder: Path) -> None:
        """Write the model as users load it."""


def run(task: Task, recipe: Recipe, folder: Path) -> None:
    """Train to the recipe's last step, going on from the folder's checkpoint if it has one."""
    module = task.module
    trained = [weights for weights in module.parameters() if weights.requires_grad]
    groups = [  # biases, norms and scales are not decayed
        {"params": [w for w in trained if w.ndim > 1], "weight_decay": recipe.weight_decay},
        {"params": [w for w in trained if w.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
    first, seconds = checkpoint.restore(folder, module, optimiser)
    if first:
        log.info("resuming after step %d of %d", first, recipe.steps)

    losses: list[float] = []
    failures, started = 0, time.monotonic() - seconds
    for step in track(range(first, recipe.steps), "training"):
        # Seeded by the step, so that a resumed run draws the batches that it would have drawn.
        random = np.random.default_rng([recipe.seed, step])
        torch.manual_seed(int(random.integers(2**32)))
        for group in optimiser.param_groups:
            group["lr"] = _rate(recipe, step)
        module.train().zero_grad()
        loss = task.loss(step, random)
        loss.backward()
        norm = nn.utils.clip_grad_norm_(trained, recipe.clip_norm)
        done = step + 1
        if not (loss.isfinite() and norm.isfinite()):
            failures += 1
            if failures >= PATIENCE_STEPS or (done == recipe.steps and failures > 1):
                raise InputError(
                    f"the loss has not been finite since step {done - failures + 1}; stopped, and "
                    f"{folder} keeps its last good checkpoint. Try a lower learning_rate"
                )
            continue
        if step % recipe.checkpoint_every == 0 and step > first:
            # Only now, with a finite loss, are the last step's weights known to be good.
            checkpoint.store(folder, module, optimiser, step, time.monotonic() - started)
        optimiser.step()
        failures = 0
        losses.append(loss.item())
        if done % recipe.report_every == 0 or done == recipe.steps:
            module.eval()
            minutes = (time.monotonic() - started) / 60
            progress = f"step {done}/{recipe.steps}, {minutes:.1f} min, loss {np.mean(losses):.3f}"
            log.info("%s, %s", progress, task.report())
            losses.clear()
    if first < recipe.steps:
        checkpoint.store(folder, module, optimiser, recipe.steps, time.monotonic() - started)
    module.eval()
    task.save(folder)


def _rate(recipe: Recipe, step: int) -> float:
    rising = (step + 1) / max(1.0, recipe.warmup * recipe.steps)
    falling = (recipe.steps - step) / ((1 - recipe.warmup) * recipe.steps)
    return recipe.learning_rate * min(1.0, rising, falling)
