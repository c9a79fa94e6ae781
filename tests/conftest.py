import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from wordctc.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process, which spares each test the import of torch."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["wordctc", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def spawn():
    """Start a command as a process of its own."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-m", "wordctc", *map(str, arguments)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture(scope="session")
def data():
    """The folder of real speech that docs/development.md describes."""
    if not os.environ.get("WORDCTC_DATA"):
        pytest.skip("set WORDCTC_DATA to a folder of real speech")
    return Path(os.environ["WORDCTC_DATA"]).resolve()
