"""Where the commands' output goes: results to standard output, the rest to standard error."""

import logging
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from typer import Exit

from wordctc.corpus.failures import Failures
from wordctc.files import replacing
from wordctc.settings import require

if TYPE_CHECKING:
    from wordctc.recognition.lines import Outcome

# For what the output cannot encode, such as a file name that is not UTF-8. JSON reads it back.
ESCAPED = "backslashreplace"


class Notices(logging.Handler):
    """Prints the log. It looks up `sys.stderr` for each line, as a progress bar replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self._printed: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if record.name.startswith("wordctc.audio"):  # these repeat for each channel and segment
            if message in self._printed:
                return
            self._printed.add(message)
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
        return
    is_special = output.exists() and not output.is_file()  # a device or a pipe is not replaced
    target = nullcontext(output) if is_special else replacing(output)
    with target as path, open(path, "w", encoding="utf-8", errors=ESCAPED) as file:
        yield file


def check_ray(inputs: Iterable[str], output: Path | None) -> None:
    """Refuse `--ray` unless the `inputs` are manifests and the `output` is a file."""
    from wordctc.recognition.inputs import MANIFEST_SUFFIXES

    manifests = all(name.lower().endswith(MANIFEST_SUFFIXES) for name in inputs)
    require(manifests, "--ray takes a manifest")
    is_file = output and (output.is_file() or not output.exists())
    require(bool(is_file), "--ray needs --output FILE, beside which it keeps its progress")


def write_outcomes(
    outcomes: Iterable["Outcome"], output: Path | None, failures: Failures, ray: str | None
) -> None:
    """Write the `outcomes` to `output`. If none succeeded, an earlier file stays as it was."""
    any_done = False
    with results(output) as file:
        if output and output.is_file():
            shutil.copymode(output, file.name)  # a transcript may be private
        for outcome in outcomes:
            outcome.report(failures.add)
            file.buffer.write(outcome.content)
            any_done |= not outcome.failures
        if failures and not any_done:
            raise Exit(1)
    if failures:
        raise Exit(1)  # the progress stays, so that the next run tries only what failed
    if ray and output:
        from wordctc.recognition.cluster import progress_path

        progress_path(output).unlink()


def printer(file: TextIO) -> Callable[[str], None]:
    """A function that writes and flushes. It looks up `sys.stdout` each time, as `Notices` does."""
    target = None if file is sys.stdout else file
    return lambda text: print(text, end="", file=target, flush=True)
