"""A language model of the Llama family as an int8 ONNX graph, from its published weights."""

from pathlib import Path

import numpy as np
from onnx import TensorProto

from wordctc.runtime.graph import Graph
from wordctc.runtime.hub import Tensors, read_settings

INPUTS = dict.fromkeys(["tokens", "positions", "parents", "targets"], TensorProto.INT64)
INPUTS["mask"] = TensorProto.FLOAT


def llama_graph(op: Graph, source: Path) -> bytes:
    """Build the model in the folder `source` in the empty graph `op`, and serialise it.

    The graph reads a tree of T tokens. `tokens` and `positions` are (T,), and `mask` (T, T) is 0
    where a token may attend to another, and -inf elsewhere. The output `scores` (K, 1) has the
    log-probability of each of `targets` (K, 1) after the token that `parents` (K,) points to.
    """
    config, tensors = read_settings(str(source), None), Tensors(source)
    heads, groups = config["num_attention_heads"], config["num_key_value_heads"]
    size = config["hidden_size"] // heads

    def linear(x: str, *names: str, norm: str = "") -> list[str]:
        """(T, in) → (T, out) for each named layer, after the RMS normalisation `norm` if any."""
        parts = [tensors[f"model.{name}.weight"] for name in names]
        weight = np.vstack(parts)
        if norm:  # uneven gains coarsen whichever side holds them, so each side takes a root
            gain = tensors[f"model.{norm}.weight"] * len(weight.T) ** 0.5
            root = np.sqrt(np.abs(gain).clip(min=1e-3))
            x, weight = op("Mul", op("LpNormalization", x), root), weight * (gain / root)
        y = op.linear(x, weight, np.zeros(len(weight), np.float32))
        ends = np.cumsum([0, *map(len, parts)]).tolist()
        return [op("Slice", y, [ends[i]], [ends[i + 1]], [1]) for i in range(len(parts))]

    def by_head(x: str, order: list[int], rotary: bool = True) -> str:
        """(T, channels) → (T, groups, heads of a group, size), with its axes in `order`."""
        x = op("Reshape", x, [0, groups, -1, size])
        if rotary:
            x = op("Add", op("Mul", x, cosines), op("Mul", op("MatMul", x, quarter_turn), sines))
        return op("Transpose", x, perm=order)

    rates = np.tile(config["rope_theta"] ** -np.arange(0, 1, 2 / size, dtype=np.float32), 2)
    positions = op("Reshape", op("Cast", "positions", to=TensorProto.FLOAT), [-1, 1, 1, 1])
    cosines, sines = (op(wave, op("Mul", positions, rates)) for wave in ("Cos", "Sin"))
    quarter_turn = np.kron([[0, 1], [-1, 0]], np.eye(size // 2)).astype(np.float32)
    embeddings = tensors["model.embed_tokens.weight"].astype(np.float16)
    x = op("Cast", op("Gather", embeddings, "tokens"), to=TensorProto.FLOAT)
    for layer in (f"layers.{number}" for number in range(config["num_hidden_layers"])):
        names = (f"{layer}.self_attn.{part}_proj" for part in "qkv")
        query, key, value = linear(x, *names, norm=f"{layer}.input_layernorm")
        scores = op("MatMul", by_head(query, [1, 2, 0, 3]), by_head(key, [1, 2, 3, 0]))
        shares = op("Softmax", op("Add", op("Mul", scores, size**-0.5), "mask"))
        mixed = op("MatMul", shares, by_head(value, [1, 2, 0, 3], rotary=False))
        mixed = op("Flatten", op("Transpose", mixed, perm=[2, 0, 1, 3]))
        x = op("Add", x, *linear(mixed, f"{layer}.self_attn.o_proj"))
        names = (f"{layer}.mlp.{part}_proj" for part in ("gate", "up"))
        gate, up = linear(x, *names, norm=f"{layer}.post_attention_layernorm")
        gated = op("Mul", op("Mul", gate, op("Sigmoid", gate)), up)
        x = op("Add", x, *linear(gated, f"{layer}.mlp.down_proj"))
    [logits] = linear(op("Gather", x, "parents"), "embed_tokens", norm="norm")  # tied weights
    scores = op("GatherElements", op("LogSoftmax", logits), "targets", axis=1, output="scores")
    return op.model(INPUTS, [scores])
