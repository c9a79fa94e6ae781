"""The time and memory of a whole process."""

import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

WORDCTC = (sys.executable, "-m", "wordctc")
# Linux counts the parent's memory in a child's peak, so a small process starts the measured one.
LAUNCHER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


class Process(NamedTuple):
    output: str
    seconds: float
    gigabytes: float  # at the peak


def run(command: Sequence[str | Path], source: Path | None = None) -> Process:
    """`source` is a folder with another version of wordctc, for the command to run in."""
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, *command], text=True, cwd=source
    )
    output, _, kibibytes = printed.rstrip().rpartition("\n")
    return Process(output, time.perf_counter() - started, int(kibibytes) * 1024 / 1e9)
