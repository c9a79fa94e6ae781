"""Sharing a run between the processes that `torchrun` starts. There may be only one."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import torch
from torch import Tensor, distributed


def own_device(device: str) -> str:
    """Under `torchrun`, a machine's processes take one GPU each, from the one that is named."""
    if device == "cpu" or "WORLD_SIZE" not in os.environ:
        return device
    return f"cuda:{int(device.partition(':')[2] or 0) + int(os.environ['LOCAL_RANK'])}"


@contextmanager
def joined(device: str) -> Iterator[None]:
    """Join the process group, if `torchrun` made one, with this process's own device."""
    if "WORLD_SIZE" not in os.environ:
        yield
        return
    if device != "cpu":
        torch.cuda.set_device(device)
    # The others may wait for hours on the process that drew the longest recordings to encode.
    distributed.init_process_group("gloo" if device == "cpu" else "nccl", timeout=timedelta(days=1))
    log = logging.getLogger("wordctc")
    level = log.level
    log.setLevel(logging.ERROR if rank() else level)  # or each message would come several times
    try:
        yield
    finally:
        log.setLevel(level)
        distributed.destroy_process_group()


def rank() -> int:
    """This process's number. Number 0 alone writes files and reports."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def size() -> int:
    """How many processes there are."""
    return distributed.get_world_size() if distributed.is_initialized() else 1


def wait() -> None:
    """Return once every process has come this far."""
    if size() > 1:
        distributed.barrier()


def add_up(loss: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """Give every process the sums of all their gradients, and return the sum of their losses."""
    if size() == 1:
        return loss
    gradients = [torch.zeros_like(w) if w.grad is None else w.grad for w in parameters]
    flat = torch.cat([loss[None], *(gradient.flatten() for gradient in gradients)])
    distributed.all_reduce(flat)
    total, *sums = flat.split([1, *(weights.numel() for weights in parameters)])
    for weights, summed in zip(parameters, sums, strict=True):
        weights.grad = summed.view_as(weights)
    return total[0]
