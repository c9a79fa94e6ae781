"""One ONNX Runtime session that several threads call."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
from onnxruntime import InferenceSession

from wordctc.runtime.graph import Graph
from wordctc.runtime.session import SharedSession, session_options

WEIGHT = np.arange(12, dtype=np.float32).reshape(3, 4)
FIRST = np.ones((1, 3), np.float32)


class Held(InferenceSession):
    """Holds the call on `FIRST` until it is let go, and counts the calls made on their callers."""

    def __init__(self, path):
        super().__init__(path, session_options(2))
        self.entered, self.let_go, self.direct_calls = threading.Event(), threading.Event(), 0

    def run(self, names, inputs):
        self.direct_calls += 1
        if inputs["x"] is FIRST:
            self.entered.set()
            self.let_go.wait()
        return super().run(names, inputs)


@pytest.fixture
def busy(tmp_path):
    """A session with a call under way, the same shared, and a thread for a second call."""
    graph = Graph(io.BytesIO())
    graph.save(tmp_path / "g", {"x": onnx.TensorProto.FLOAT}, {"y": graph("MatMul", "x", WEIGHT)})
    shared = SharedSession(held := Held(tmp_path / "g"))
    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(shared.run, None, {"x": FIRST})
        held.entered.wait()
        yield held, shared, pool
        held.let_go.set()
    assert np.array_equal(first.result()[0], FIRST @ WEIGHT)


def test_a_second_call_runs_on_a_helpers_thread(busy):
    held, shared, pool = busy
    (y,) = pool.submit(shared.run, None, {"x": 2 * FIRST}).result()
    assert np.array_equal(y, 2 * FIRST @ WEIGHT)
    assert held.direct_calls == 1


def test_a_second_call_that_fails_raises_its_own_error(busy):
    _, shared, pool = busy
    with pytest.raises(Exception, match="MatMul"):
        pool.submit(shared.run, None, {"x": np.ones((1, 5), np.float32)}).result()


def test_the_main_thread_computes_for_itself(busy):
    held, shared, _ = busy
    assert np.array_equal(shared.run(None, {"x": 2 * FIRST})[0], 2 * FIRST @ WEIGHT)
    assert held.direct_calls == 2
