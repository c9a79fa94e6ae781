"""How ONNX Runtime is given the cores."""

import threading
from collections.abc import Mapping
from queue import SimpleQueue
from typing import Any

from numpy.typing import NDArray


def session_options(threads: int) -> Any:
    """ONNX Runtime's, for inputs of ever new lengths."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it plans by input shape, and no two are alike
    # A thread that spins as it waits would take a core from the other chunk, or from the search.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


class SharedSession:
    """A session of several threads, which keeps to that number however many call it at once.

    A caller computes too, and spins at the end of each step until its helpers have finished. With
    two callers there is a thread too many, so they spin for a helper that has no core. The second
    call therefore runs on a helper's thread, while its caller sleeps.
    """

    def __init__(self, session: Any) -> None:
        self._session, self._computing = session, threading.Lock()

    def run(self, names: list[str] | None, inputs: Mapping[str, NDArray[Any]]) -> list[Any]:
        """As ONNX Runtime's own."""
        if self._computing.acquire(blocking=False):
            try:
                return self._session.run(names, inputs)
            finally:
                self._computing.release()
        # A signal can end the main thread's sleep, and so free the inputs while they are in use.
        if threading.current_thread() is not threading.main_thread():
            # A callback in Python might still need the GIL when the session is closed under it.
            # `put` is in C, and ignores its other two arguments.
            self._session.run_async(names, inputs, (done := SimpleQueue[list[Any]]()).put, None)
            if outputs := done.get():  # a failure gives none, and is raised by trying again
                return outputs
        return self._session.run(names, inputs)
