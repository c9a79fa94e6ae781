"""Where the commands' output goes: results to standard output, the rest to standard error."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wordctc.files import replacing
from wordctc.settings import require


class Notices(logging.Handler):
    """Prints to standard error as it is at that moment, so that lines go above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "wordctc: " if record.levelno > logging.INFO else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def check_output(output: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse to write over a folder, or over what is being read."""
    if output and output.exists():
        clash = any(path and path.exists() and path.samefile(output) for path in inputs)
        require(not (clash or output.is_dir()), f"the output {output} is an input or a folder")


@contextmanager
def results(output: Path | None, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """Standard output, or a file that takes its name only once it is whole."""
    check_output(output, inputs)
    if output is None:
        yield sys.stdout
    elif output.exists() and not output.is_file():  # a device or a pipe must not be replaced
        with open(output, "w", encoding="utf-8") as file:
            yield file
    else:
        with replacing(output) as scratch, open(scratch, "w", encoding="utf-8") as file:
            yield file
