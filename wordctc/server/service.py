"""What the routes share: the model, the threads that run it, and the count of active clients."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, Literal, TypeVar

from wordctc.recognition.recognizer import Recognizer
from wordctc.server.limits import Limits
from wordctc.server.list_cache import ListCache
from wordctc.server.monitoring import Metrics
from wordctc.server.refusals import Refusal

T = TypeVar("T")
Kind = Literal["request", "stream"]

SHIPPED_MODEL = "wordctc"  # its name in the API
CHUNK_WORKERS = 2  # the encoder uses all cores on a chunk, and a second worker fills idle time
STREAM_GRACE_SECONDS = 3.0  # at shutdown, for a stream's audio that is already on its way


class Service:
    """The state of one server. Call its methods only from the event loop's thread."""

    def __init__(
        self, recognizer: Recognizer, name: str | None, limits: Limits, sample_rate: int
    ) -> None:
        self.recognizer, self.name, self.limits = recognizer, name or SHIPPED_MODEL, limits
        self.language = "unknown" if name else "english"  # reported if the model names none
        self.sample_rate = sample_rate  # Hz, of a stream that states none
        self.metrics = Metrics()
        self.lists = ListCache(recognizer, limits, self.metrics)
        # Recordings take turns by the chunk, so a short one never waits for all of a long one.
        self.chunk_pool = ThreadPoolExecutor(CHUNK_WORKERS, "chunks")
        # Compiling a list, reading audio and serving a stream do not wait in that queue.
        self.side_pool = ThreadPoolExecutor(2 * limits.requests, "side")
        self.stream_pool = ThreadPoolExecutor(max(1, limits.streams), "streams")
        self.draining = False
        self.streams_over = asyncio.Event()
        self.active = Counter[Kind]()
        self._jobs = 0  # given to the threads, and not yet done

    @property
    def is_busy(self) -> bool:
        """Whether the workers are all taken, so that optional work would delay a client."""
        return self._jobs >= CHUNK_WORKERS

    @contextmanager
    def admitted(self, kind: Kind) -> Iterator[None]:
        """Hold one of the slots for a request or a stream, or refuse if there is none."""
        limit = self.limits.requests if kind == "request" else self.limits.streams
        if self.draining:
            raise Refusal(503, "shutting_down", "the server is shutting down")
        if self.active[kind] >= limit:
            raise Refusal(503, "overloaded", f"the server is at its limit of {limit} {kind}s")
        self.active[kind] += 1
        try:
            with self.metrics.active.labels(kind).track_inprogress():
                yield
        finally:
            self.active[kind] -= 1

    async def run(self, pool: Executor, job: Callable[..., T], *arguments: object) -> T:
        """Call `job` on `pool`. A job that is cancelled while it is queued never runs."""
        self._jobs += 1
        try:
            return await asyncio.wrap_future(pool.submit(job, *arguments))
        finally:
            self._jobs -= 1

    def drain(self) -> None:
        """Refuse new clients, and end the streams after a grace period, as they may never end."""
        self.draining = True
        asyncio.get_running_loop().call_later(STREAM_GRACE_SECONDS, self.streams_over.set)


async def first_of(*awaitables: Awaitable[Any]) -> Any:
    """The outcome of whichever ends first, the earliest given in a tie. The rest are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in awaitables]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task.done()).result()
    finally:
        for task in tasks:
            task.cancel()
