"""Each network that recognition runs in NumPy, against the PyTorch one that learns its weights."""

import json

import numpy as np
import pytest
import torch

import wordctc
from wordctc.encoders.subword_layer import LayerConfig, StoredLayer
from wordctc.model.folder import HeadConfig, ModelFolder
from wordctc.model.head import StoredHead
from wordctc.model.stored import weights_of
from wordctc.nn.acoustic import SubwordNetwork
from wordctc.nn.forward import top_k
from wordctc.nn.stored_acoustic import NetworkConfig

NETWORKS = [
    NetworkConfig("conv", 16),
    NetworkConfig("conv", 16, layers=3, stride=4),
    NetworkConfig("bilstm", 8, layers=1),
    NetworkConfig("bilstm", 8, layers=3, stride=2),
]


def shaken(network):
    """The zeros and ones that weights start as would hide mistakes."""
    torch.manual_seed(0)
    for weights in network.parameters():
        weights.data += 0.2 * torch.randn_like(weights)
    return network.eval().requires_grad_(False)


def both_heads(folder, **config):
    head = wordctc.WordCTC(5, ["one", "two", "año"], HeadConfig(dim=6, letter_width=7, **config))
    shaken(head).save(folder)
    return head, StoredHead(ModelFolder(folder))


@pytest.mark.parametrize("frames", [1, 301])
@pytest.mark.parametrize("network", NETWORKS)
def test_the_acoustic_network_agrees(network, frames, tmp_path):
    head, stored = both_heads(tmp_path, network=network)
    inputs = torch.randn(frames, 5)
    ours, theirs = stored.embed_chunk(inputs.numpy()), head.embed_frames(inputs[None], [frames])
    np.testing.assert_allclose(ours.parts, theirs.parts[0], atol=1e-4)
    np.testing.assert_allclose(ours.start_logits, theirs.start_logits[0], atol=1e-4)
    np.testing.assert_allclose(ours.word_vectors(), theirs.word_vectors()[0], atol=1e-3)


@pytest.mark.parametrize("network", NETWORKS)
def test_the_subword_layer_agrees(network):
    module, inputs = shaken(SubwordNetwork(5, 3, network)), torch.randn(9, 5)
    layer = StoredLayer(LayerConfig(5, network, ("<blank>", "a", "b")), weights_of(module))
    states, log_probs = module(inputs[None], torch.tensor([9]))
    for ours, theirs in zip(layer(inputs.numpy()), (states.parts, log_probs), strict=True):
        np.testing.assert_allclose(ours, theirs[0], atol=1e-4)


@pytest.mark.parametrize("mode", ["tied", "frozen"])
def test_the_rows_agree(mode, tmp_path):
    head, stored = both_heads(tmp_path, rows=mode)
    words = ["two", "a", "año", "on", "one", "ones", "bones", "one", "one two", "a b cd"]
    words += ["<unk>"] * (mode != "tied")
    np.testing.assert_allclose(stored.row_tables().embed(words), head.rows(words), atol=1e-5)
    assert stored.row_tables().embed([]).shape == (0, 6)


def test_the_shipped_rows_agree_over_many_batches():
    head = wordctc.WordCTC.load().requires_grad_(False)
    words = head.lexicon.words[::100]
    np.testing.assert_allclose(StoredHead().row_tables().embed(words), head.rows(words), atol=1e-5)


@pytest.mark.parametrize("change", [{"dim": 3}, {"alphabet": "abc"}, {"rows": "frozen"}])
def test_weights_that_do_not_fit_their_settings_are_refused(change, tiny):
    config = json.loads((tiny / "config.json").read_text())
    (tiny / "config.json").write_text(json.dumps(config | {"head": config["head"] | change}))
    with pytest.raises(wordctc.InputError, match=r"head\.safetensors: cannot load the model"):
        wordctc.load(tiny)


@pytest.mark.parametrize("shape", [(0, 9), (3, 2), (3, 9), (4, 5000), (300, 700)])
def test_the_greatest_values_are_those_of_pytorch(shape):
    torch.manual_seed(0)
    x = torch.randn(shape)
    for ours, theirs in zip(top_k(x.numpy(), 8), x.topk(min(8, shape[1])), strict=True):
        np.testing.assert_array_equal(ours, theirs)
