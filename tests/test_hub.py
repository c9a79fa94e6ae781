"""A pretrained network's weights: in shards, missing, and as a graph."""

import io
import json
import shutil
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch
from huggingface_hub.errors import RemoteEntryNotFoundError

from wordctc.errors import InputError
from wordctc.runtime import graph, hub


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A tiny Parakeet, in one file and in shards."""
    from transformers import ParakeetCTCConfig, ParakeetForCTC

    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes |= {"intermediate_size": 16, "subsampling_conv_channels": 4}
    network = ParakeetForCTC(ParakeetCTCConfig(vocab_size=9, pad_token_id=8, encoder_config=sizes))
    folder = tmp_path_factory.mktemp("saved")
    network.save_pretrained(folder / "whole")
    network.save_pretrained(folder / "shards", max_shard_size="5KB")
    return folder


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Stand in for the hub, which has the files of a folder."""
    repository = tmp_path / "models--some--model"
    snapshot = repository / "snapshots/commit"
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))

    def serve(folder):
        def settings(*_, **__):
            (repository / "refs").mkdir(parents=True)
            (repository / "refs/main").write_text(snapshot.name)
            unwanted = shutil.ignore_patterns("*.safetensors")
            return shutil.copytree(folder, snapshot, ignore=unwanted)

        def download(_, name, revision, dry_run=False):
            if not (folder / name).exists():
                response = SimpleNamespace(headers={}, request=None)
                raise RemoteEntryNotFoundError("404", response=response)
            return SimpleNamespace(file_size=1) if dry_run else shutil.copy(folder / name, snapshot)

        monkeypatch.setattr("huggingface_hub.snapshot_download", settings)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", download)

    return serve


def test_shards_are_fetched_once_and_give_the_same_network(saved, served, tmp_path, caplog):
    served(saved / "shards")
    folder = hub.locate("some/model", None)
    assert len(hub.weight_files(folder)) > 1
    shards, whole = hub.Tensors(folder), hub.Tensors(saved / "whole")
    assert set(shards) == set(whole)
    assert all(np.array_equal(shards[name], whole[name]) for name in whole)
    sources = "some/model", str(saved / "whole")
    networks = (hub.load_network("ParakeetForCTC", source, None, "cpu") for source in sources)
    torch.testing.assert_close(*(network.state_dict() for network in networks))
    assert caplog.text.count("downloading") == 1


def test_a_hub_model_with_only_a_pickle_is_told_so(served, tmp_path):
    (folder := tmp_path / "old").mkdir()
    (folder / "config.json").write_text("{}")
    served(folder)
    with pytest.raises(InputError, match=r"^some/model has no model\.safetensors"):
        hub.locate("some/model", None)


@pytest.mark.parametrize(
    ("shard", "message"),
    [("a.safetensors", "has no a.safe"), ("../a.safetensors", "must name"), ("a.bin", "must name")],
)
def test_a_shard_that_is_missing_or_elsewhere_is_refused(tmp_path, shard, message):
    (tmp_path / "config.json").write_text("{}")
    (tmp_path / hub.SHARDS).write_text(json.dumps({"weight_map": {"w": shard}}))
    with pytest.raises(InputError, match=message):
        hub.locate(str(tmp_path), None)


def test_integer_constants_are_int64_where_numpy_prefers_int32(monkeypatch):
    def asarray(value, dtype=None):
        array = np.asarray(value, dtype)
        return array.astype(np.int32) if dtype is None and array.dtype == np.int64 else array

    monkeypatch.setattr(graph, "np", SimpleNamespace(**vars(np) | {"asarray": asarray}))
    written = graph.Graph(io.BytesIO())
    written("Slice", "x", 1, [0, -1])
    assert [constant.data_type for constant in written.constants] == [onnx.TensorProto.INT64] * 2
