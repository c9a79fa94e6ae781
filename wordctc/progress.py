"""Progress bars on standard error, shown only on a terminal."""

import math
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield the items while showing a progress bar, which disappears when they are done."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console  # imported late, because it is slow
    from rich.progress import Progress

    console = Console(stderr=True, soft_wrap=True)
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        known = None if total == math.inf else total
        yield from progress.track(items, known, description=description)
