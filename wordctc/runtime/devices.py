"""The devices that wordctc runs on. Every device but the CPU needs PyTorch."""

import os
import re

from wordctc.errors import needing_pytorch
from wordctc.settings import require


def check_device(device: str) -> None:
    """Raise a usage error if this machine has no such `device`."""
    gpu = re.fullmatch(r"cuda(?::(\d+))?", device)
    require(device == "cpu" or bool(gpu), f"the device is cpu, cuda or cuda:N, not {device!r}")
    if gpu:
        with needing_pytorch("a GPU"):
            import torch

        count = torch.cuda.device_count()
        require(int(gpu[1] or 0) < count, f"no device {device}: PyTorch finds {count} GPUs here")


def has_bfloat16(device: str) -> bool:
    """Whether `device` has bfloat16 in hardware, which is several times as fast as float32."""
    import torch

    if device == "cpu":
        return torch.cpu._is_avx512_bf16_supported()
    # `is_bf16_supported` would count emulation too.
    return torch.cuda.get_device_capability(device)[0] >= 8


def cpu_threads() -> int:
    """The number of cores that this process may use, or `OMP_NUM_THREADS` if that is fewer."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, int(wanted) or cores) if wanted.isdecimal() else cores
