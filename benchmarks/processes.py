"""The time and memory of a whole process."""

import os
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


def run(command: Sequence[str | Path]) -> Process:
    """Run the `command` to its end, and return what it printed with its time and memory."""
    # Without stored bytecode, every run would spend seconds compiling the modules that it imports.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    started = time.perf_counter()
    printed = subprocess.check_output(
        [sys.executable, "-c", LAUNCHER, *command], text=True, env=environment
    )
    output, _, kibibytes = printed.rstrip().rpartition("\n")
    return Process(output, time.perf_counter() - started, int(kibibytes) * 1024 / 1e9)
