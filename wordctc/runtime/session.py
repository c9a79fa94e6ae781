"""Keeping ONNX graphs in the cache, opening them, and sharing the cores between their calls."""

import logging
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any
from zipfile import ZipFile

from numpy.typing import NDArray

from wordctc.runtime.cache import cache_folder, cached_file

if TYPE_CHECKING:
    from wordctc.runtime.graph import Graph

log = logging.getLogger(__name__)

GRAPHS = "encoders"  # Their folder in the cache.
GRAPHS_BYTES = 4 * 10**9  # A Parakeet takes 670 MB, and each fine-tuned layer takes 25 MB more.


def cached_graph(name: str, build: Callable[["Graph"], bytes], precise: bool = False) -> bytes:
    """Return the cached model that `build` makes of an empty `Graph`, which may be `precise`.

    The file `name` holds the large weights, which ONNX Runtime maps from it, and then the model as
    a zip archive. If the file is cut short or the model is damaged, the archive no longer opens.
    """

    def write(path: Path) -> None:
        from wordctc.runtime.graph import Graph  # ONNX is slow to import.

        log.info("preparing the model for this machine, once")
        with open(path, "wb") as file:
            model = build(Graph(file, precise, location=name))
            with ZipFile(file, "w") as archive:
                archive.writestr("model.onnx", model)

    def read(path: Path) -> bytes:
        with ZipFile(path) as archive:
            return archive.read("model.onnx")

    return cached_file(f"{GRAPHS}/{name}", write, read, GRAPHS_BYTES)


def open_graph(model: bytes, threads: int, packed: bool = True) -> Any:
    """Open a `model` from `cached_graph` as a session that computes on so many `threads`.

    `packed` weights are copied into the order in which the products read them. That is slower to
    open and faster to run, and it does not change the results of int8 products.
    """
    import onnxruntime

    options, folder = session_options(threads), cache_folder() / GRAPHS
    configure = options.add_session_config_entry
    configure("session.model_external_initializers_file_folder_path", str(folder))
    configure("session.disable_prepacking", "0" if packed else "1")
    try:
        return onnxruntime.InferenceSession(model, options)
    except Exception as error:  # ONNX Runtime's errors have no narrower base class.
        cause = " ".join(str(error).split()) or type(error).__name__
        raise OSError(f"cannot open the model in {folder}: {cause}") from error


def session_options(threads: int) -> Any:
    """ONNX Runtime's options for so many `threads`, and for inputs whose lengths all differ."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would plan memory anew for every length.
    # A thread that spins as it waits would take a core from the other chunk, or from the search.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


class SharedSession:
    """Wraps a `session` of several threads, so that two calls at once use no more threads than one.

    The calling thread computes too, and spins after each operator until the session's own threads
    have finished. Two callers would be one thread too many, and would spin for a thread that has no
    core. The second call therefore runs on one of the session's threads while its caller sleeps.
    """

    def __init__(self, session: Any) -> None:
        self._session, self._computing = session, threading.Lock()

    def run(self, names: list[str] | None, inputs: Mapping[str, NDArray[Any]]) -> list[Any]:
        """Compute the outputs with these `names`, or all of them, from the named `inputs`."""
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
            if outputs := done.get():  # A failure gives none, and the call below raises it.
                return outputs
        return self._session.run(names, inputs)
