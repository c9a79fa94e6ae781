"""The int8 graph of any Parakeet, against the published network."""

import io
import json

import numpy as np
import onnx
import pytest
import torch
from onnxruntime import InferenceSession
from small_encoders import cosines
from sounds import SAMPLE
from tokenizers import Tokenizer, models

from wordctc import audio
from wordctc.encoders.parakeet import Parakeet
from wordctc.errors import InputError
from wordctc.runtime.graph import Graph, in_safe_pairs

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 48, "subsampling_conv_channels": 4, "initializer_range": 0.2}
NO_BIASES = {"attention_bias": False, "convolution_bias": False, "scale_input": False}


def save(folder, kind, **sizes):
    import transformers

    torch.manual_seed(0)
    own = {"pad_token_id": 8} if kind == "CTC" else {"blank_token_id": 8, "decoder_hidden_size": 8}
    config = getattr(transformers, f"Parakeet{kind}Config")
    network = getattr(transformers, f"ParakeetFor{kind}")
    network(config(vocab_size=9, encoder_config=SMALL | sizes, **own)).save_pretrained(folder)
    Tokenizer(models.BPE({"▁": 0, "a": 1}, [])).save(str(folder / "tokenizer.json"))
    return str(folder)


@pytest.mark.parametrize(
    ("kind", "sizes", "seconds"),
    [
        ("CTC", {}, 0.08),
        ("CTC", {"subsampling_factor": 4, "conv_kernel_size": 31, **NO_BIASES}, 0.04),
        ("TDT", {"num_mel_bins": 128, **NO_BIASES}, 0.08),
        ("RNNT", {"subsampling_conv_kernel_size": 5, "num_attention_heads": 4}, 0.08),
    ],
)
def test_any_parakeet_gives_the_published_networks_frames(
    kind, sizes, seconds, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    encoder = Parakeet(save(tmp_path, kind, **sizes), precise=kind == "TDT")
    monkeypatch.setenv("WORDCTC_CACHE", str(tmp_path / "cache"))
    samples = audio.read(SAMPLE)
    (hidden, log_probs, low), [(theirs, their_log_probs, their_low)] = (
        encoder.encode_with_low(samples),
        encoder.encode_batch([samples]),
    )
    assert cosines(hidden, theirs).min() > 0.98
    assert cosines(low, their_low).min() > 0.98
    assert np.array_equal(encoder.low_states(samples), low)
    assert log_probs.shape == their_log_probs.shape == (len(hidden), 9 if kind == "CTC" else 0)
    assert (encoder.frame_seconds, encoder.subwords is None) == (seconds, kind != "CTC")


def test_a_parakeet_that_the_graph_would_get_wrong_is_refused(tmp_path):
    config = {"model_type": "parakeet_tdt", "encoder_config": {"hidden_act": "gelu"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(InputError, match="expected hidden_act to be silu; got gelu"):
        Parakeet(str(tmp_path))


def product(x, weight, precise, folder):
    with open(folder / "weights", "wb") as file:
        graph = Graph(file, precise)
        y = graph.linear("x", weight, np.zeros(len(weight), np.float32))
    graph.save(folder / "graph", {"x": onnx.TensorProto.FLOAT}, {"y": y})
    return InferenceSession(folder / "graph").run(None, {"x": x})[0]


def test_a_precise_graph_rounds_less_where_some_channels_are_large(tmp_path):
    torch.manual_seed(0)
    x, weight = torch.randn(20, 256).numpy(), torch.randn(64, 256).numpy()
    x[:, ::100] *= 30
    coarse, precise = (
        np.linalg.norm(product(x, weight, f, tmp_path) - x @ weight.T) for f in (0, 1)
    )
    assert precise < 0.6 * coarse


def test_weights_in_safe_pairs_cannot_overflow_this_cpus_products(tmp_path):
    torch.manual_seed(0)
    whole, _ = in_safe_pairs(torch.randn(64, 256).numpy())
    assert np.abs(whole).max() > 100
    loudest = np.full((9, 256), 255, np.float32)
    graph = Graph(io.BytesIO())
    y = graph("DynamicQuantizeMatMul", "x", whole, np.ones(64, np.float32), domain="com.microsoft")
    graph.save(tmp_path / "graph", {"x": onnx.TensorProto.FLOAT}, {"y": y})
    (ours,) = InferenceSession(tmp_path / "graph").run(None, {"x": loudest})
    assert np.array_equal(ours, loudest @ whole)
