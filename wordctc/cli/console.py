"""Where the commands' output goes: results to standard output, the rest to standard error."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from wordctc.files import replacing
from wordctc.settings import require

# For what the output cannot encode, such as a file name that is not UTF-8. JSON reads it back.
ESCAPED = "backslashreplace"


class Notices(logging.Handler):
    """Looks up `sys.stderr` for each line, since a progress bar replaces it while it is shown."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.name.startswith("wordctc.audio"):  # a file is read for each channel and segment
            if message in self._said:
                return
            self._said.add(message)
        prefix = "wordctc: " if record.levelno > logging.INFO else ""
        print(prefix + message, file=sys.stderr, flush=True)


def advise() -> None:
    """Say what a person can do about the lines of `--explain`."""
    logging.getLogger(__name__).info(
        "To listen and decide for yourself, use --format html. For an entry that was refused or "
        "missed, run: wordctc vocab why ENTRY RECORDING --words FILE"
    )


def check_output(output: Path | None, inputs: Iterable[Path | None]) -> None:
    """Refuse to write over a folder, or over what is being read."""
    if output and output.exists():
        clash = any(path and path.exists() and path.samefile(output) for path in inputs)
        require(not (clash or output.is_dir()), f"the output {output} is an input or a folder")


@contextmanager
def results(output: Path | None, inputs: Iterable[Path | None] = ()) -> Iterator[TextIO]:
    """Yield standard output, or a scratch file that is renamed to `output` once it is whole."""
    check_output(output, inputs)
    if output is None:
        yield sys.stdout
    elif output.exists() and not output.is_file():  # a device or a pipe must not be replaced
        with _open(output) as file:
            yield file
    else:
        with replacing(output) as scratch, _open(scratch) as file:
            yield file


def printer(file: TextIO) -> Callable[[str], None]:
    """A function that writes and flushes. It looks up `sys.stdout` each time, as `Notices` does."""
    target = None if file is sys.stdout else file
    return lambda text: print(text, end="", file=target, flush=True)


def _open(path: Path) -> TextIO:
    return open(path, "w", encoding="utf-8", errors=ESCAPED)
