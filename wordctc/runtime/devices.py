"""The devices that wordctc runs on."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from wordctc.settings import require


def check_device(device: str) -> None:
    """Refuse a device that this machine lacks, before any work."""
    gpu = re.fullmatch(r"cuda(?::(\d+))?", device)
    require(device == "cpu" or bool(gpu), f"the device is cpu, cuda or cuda:N, not {device!r}")
    if gpu:
        count = torch.cuda.device_count()
        require(int(gpu[1] or 0) < count, f"no device {device}: PyTorch finds {count} GPUs here")


def has_bfloat16(device: str) -> bool:
    """Whether it has bfloat16 in hardware, which is several times as fast as float32."""
    if device == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    # Not `is_bf16_supported`, which counts emulation too.
    return torch.cuda.get_device_capability(device)[0] >= 8


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let PyTorch use so many threads for a while, in the whole process."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
