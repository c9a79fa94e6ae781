"""A graph that does not open is made again only if it is damaged."""

import numpy as np
import pytest
from small_encoders import save_parakeet
from sounds import HUMMED, hum

from wordctc.encoders.parakeet import Parakeet


@pytest.fixture
def encode(tmp_path, monkeypatch):
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("wordctc.runtime.graph.PAGE_BYTES", 16)  # so that weights lie outside
    save_parakeet(tmp_path / "encoder", texts=HUMMED)
    return lambda: Parakeet(str(tmp_path / "encoder")).encode(hum("fox").astype("f"))[0]


def cached_files(tmp_path):
    return {path: path.stat().st_mtime_ns for path in tmp_path.glob("cache/encoders/*/*")}


def test_a_lack_of_memory_costs_no_file(encode, tmp_path, monkeypatch):
    def failing(*_):
        raise MemoryError("std::bad_alloc")

    encode()
    before = cached_files(tmp_path)
    monkeypatch.setattr("onnxruntime.InferenceSession", failing)
    with pytest.raises(OSError, match=r"cannot open the encoder .*bad_alloc"):
        encode()
    assert len(before) == 3 and cached_files(tmp_path) == before


@pytest.mark.parametrize("kept", [0.0, 0.5])
@pytest.mark.parametrize(("name", "untouched"), [("weights.bin", 0), ("encoder.top*", 2)])
def test_only_what_is_damaged_is_made_again(encode, tmp_path, name, untouched, kept):
    frames, before = encode(), cached_files(tmp_path)
    (path,) = tmp_path.glob(f"cache/encoders/*/{name}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    assert np.array_equal(encode(), frames)
    assert len(cached_files(tmp_path).items() & before.items()) == untouched
