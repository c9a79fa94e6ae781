"""Tools that let one recogniser serve many threads and keep several cores busy."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Lazy(Generic[T]):
    """A value that `make` creates once, on the first call, however many threads ask for it."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make, self._made, self._lock = make, list[T](), threading.Lock()

    def __call__(self) -> T:
        with self._lock:
            if not self._made:
                self._made.append(self._make())
            return self._made[0]

    @property
    def is_made(self) -> bool:
        return bool(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return Lazy, (self._make,)  # A copy for another process makes its own value.


def in_order(items: Iterable[Any], running: int) -> Iterator[Any]:
    """Yield the `items` in order, each future as its result, with at most `running` unfinished."""
    waiting: deque[Any] = deque()

    def is_pending(item: object) -> bool:
        return isinstance(item, Future) and not item.done()

    def take() -> Any:
        return item.result() if isinstance(item := waiting.popleft(), Future) else item

    for item in items:
        waiting.append(item)
        # It waits for any future, so that a slow one in front does not leave other workers idle.
        if len(pending := list(filter(is_pending, waiting))) >= running:
            wait(pending, return_when=FIRST_COMPLETED)
        while waiting and not is_pending(waiting[0]):
            yield take()
    while waiting:
        yield take()
