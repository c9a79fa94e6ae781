"""An encoder's graph in the cache: made once, and made again only if it is damaged."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from small_encoders import save_parakeet
from sounds import hum

from wordctc.encoders.parakeet import Parakeet

pytestmark = pytest.mark.usefixtures("downloads")


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    return save_parakeet(tmp_path_factory.mktemp("encoder"))


@pytest.fixture
def encode(saved, tmp_path, monkeypatch):
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("wordctc.runtime.graph.PAGE_BYTES", 16)  # so that weights lie outside
    return lambda: Parakeet(saved).encode(hum("fox").astype("f"))[0]


def cached_files(tmp_path):
    return {path: path.stat().st_ino for path in tmp_path.glob("cache/encoders/[!.]*")}


def test_a_lack_of_memory_costs_no_file(encode, tmp_path, monkeypatch):
    def failing(*_):
        raise MemoryError("std::bad_alloc")

    encode()
    before = cached_files(tmp_path)
    monkeypatch.setattr("onnxruntime.InferenceSession", failing)
    with pytest.raises(OSError, match=r"cannot open the model .*bad_alloc"):
        encode()
    assert len(before) == 1 and cached_files(tmp_path) == before


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1],
        lambda content: content.replace(b"Softmax", b"Hardmax"),
    ],
)
def test_a_damaged_graph_is_made_again(encode, tmp_path, damage):
    frames, (path,) = encode(), cached_files(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert np.array_equal(encode(), frames)


def test_encoders_that_start_together_make_one_graph(encode, caplog):
    caplog.set_level("INFO", "wordctc")
    with ThreadPoolExecutor(4) as pool:
        first, *others = (run.result() for run in [pool.submit(encode) for _ in range(4)])
    assert all(np.array_equal(first, frames) for frames in others)
    assert caplog.text.count("preparing") == 1


def test_what_a_killed_process_was_writing_is_removed(encode, tmp_path):
    (folder := tmp_path / "cache/encoders").mkdir(parents=True)
    (folder / ".0123.partial").write_bytes(b"half of a graph")
    encode()
    assert not list(folder.glob("*.partial"))
