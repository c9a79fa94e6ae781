"""Continuing after a bad input, so that one broken file does not stop a whole corpus."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wordctc.errors import InputError

log = logging.getLogger(__name__)


class Failures:
    """Records the inputs that were left out. Each cause is reported once, when it first occurs."""

    def __init__(self, notify: Callable[[str], object] = log.warning) -> None:
        self._notify = notify
        self.messages: set[str] = set()

    def __len__(self) -> int:
        return len(self.messages)

    def add(self, message: str) -> None:
        if message not in self.messages:
            self.messages.add(message)
            self._notify(message)

    @contextmanager
    def caught(self) -> Iterator[None]:
        """Catch an `InputError` from the block, and record it."""
        try:
            yield
        except InputError as error:
            self.add(str(error))
