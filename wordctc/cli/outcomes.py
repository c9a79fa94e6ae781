"""Writing the outcome of each line, whether it was processed in this process or on Ray."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Exit

from wordctc.cli.console import results
from wordctc.corpus.failures import Failures
from wordctc.settings import require

if TYPE_CHECKING:
    from wordctc.recognition.lines import Outcome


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
