"""Parakeet's FastConformer (Rekesh et al. 2023) as an int8 ONNX graph, from its published weights.

Writing the graph directly takes seconds and little memory. It also lets everything that does not
depend on the audio be computed once: the batch norms, and the keys of the relative positions.
Operators are written in the fused form that ONNX Runtime would give them, so a graph opens sooner.
"""

import io
import math
from functools import partial
from typing import Any

import numpy as np
import onnx

from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.runtime.graph import MICROSOFT, Graph, Normed

INPUTS = {"features": onnx.TensorProto.FLOAT}


def build(graph: Graph, weights: ConformerWeights, tapped: int, published: bytes = b"") -> bytes:
    """Add the encoder with these `weights` to an empty `graph`, and return the serialised model.

    Its input is `features` (1, 1, time, mels). Its outputs are the hidden states (T, dim), the
    logits (T, subwords) if there is a CTC layer, and the states that enter the `tapped` top layers.
    Weights with low-rank updates need the `published` model, whose lower layers they share.
    """
    conformer = _Conformer(graph, weights)
    if weights.updates:
        layers = weights.updates.config.layers
        graph.copy(published, _entering(layers))
    else:
        layers = len(weights.blocks)
        conformer.subsampling("features", "encoder.subsampling", _entering(layers))
    return graph.model(INPUTS, [*conformer.top(layers), _entering(tapped)])


def retapped(model: bytes, tapped: int, stops: bool) -> bytes:
    """Give a `model` from `build` another number of `tapped` layers. If it `stops`, drop them."""
    if stops:
        (graph := Graph(io.BytesIO())).copy(model, _entering(tapped))
        return graph.model(INPUTS, [_entering(tapped)])
    parsed = onnx.load_model_from_string(model)
    parsed.graph.output[-1].name = _entering(tapped)
    return bytes(parsed.SerializeToString())


def _entering(layers: int) -> str:
    """The name of the states that enter so many top layers."""
    return f"entering{layers}"


class _Conformer:
    """Each method adds one part of the network. Values are (T, dim) unless a comment says more."""

    def __init__(self, graph: Graph, weights: ConformerWeights) -> None:
        self.op, self.weights, self.layer = graph, weights, weights.layer
        self.config, self.dim, self.heads = weights.config, weights.dim, weights.heads

    def top(self, layers: int) -> list[str]:
        x = _entering(layers)
        self.add_positions(x)
        for left in range(layers, 0, -1):
            x = self.block(x, self.weights.blocks[-left], _entering(left - 1))
        has_ctc = f"{CTC_LAYER}.weight" in self.weights.tensors
        return [x, self.exact_linear(x, CTC_LAYER)] if has_ctc else [x]

    def add_positions(self, x: str) -> None:
        """Add the indices that relative attention needs, which depend only on the length T."""
        op, reach = self.op, self.weights.reach
        length = op("Gather", op("Shape", x), 0)
        last, frames = op("Sub", length, 1), op("Range", 0, length, 1)
        distances = op("Range", last, op("Neg", length), -1)  # from T − 1 down to 1 − T
        self.key_rows = op("Add", op("Clip", distances, -reach, reach), reach)  # (2T − 1,)
        # (heads, T, T): where the distance from a query's frame to a key's is among `distances`.
        places = op("Sub", op("Add", frames, last), op("Unsqueeze", frames, [1]))
        self.places = op(
            "Expand", op("Cast", places, to=onnx.TensorProto.INT32), [self.heads, 1, 1]
        )

    def subsampling(self, x: str, name: str, output: str) -> str:
        op, pad = self.op, self.config["subsampling_conv_kernel_size"] // 2
        halve: dict[str, Any] = {"strides": [2, 2], "pads": [pad] * 4}
        halvings = int(math.log2(self.config["subsampling_factor"]))
        channels = self.config["subsampling_conv_channels"]
        x = op("Relu", op("Conv", x, *self.layer(f"{name}.layers.0"), **halve))
        for first in range(2, 3 * halvings - 1, 3):
            x = op("Conv", x, *self.layer(f"{name}.layers.{first}"), group=channels, **halve)
            x = op("Relu", op("Conv", x, *self.layer(f"{name}.layers.{first + 1}")))
        x = op("Flatten", op("Transpose", x, perm=[0, 2, 1, 3]), axis=2)
        x = self.exact_linear(x, f"{name}.linear")
        return op("Mul", x, self.dim**0.5 if self.config["scale_input"] else 1.0, output=output)

    def block(self, x: str, name: str, output: str) -> str:
        for part, norm, branch in (
            ("feed_forward1", "feed_forward1", self.feed_forward),
            ("self_attn", "self_att", self.attention),
            ("conv", "conv", self.convolution),
            ("feed_forward2", "feed_forward2", self.feed_forward),
        ):
            normed = self.op.norm(x, *self.layer(f"{name}.norm_{norm}"))
            x = self.op("Add", x, branch(normed, f"{name}.{part}"))
        return self.op("LayerNormalization", x, *self.layer(f"{name}.norm_out"), output=output)

    def feed_forward(self, x: Normed, name: str) -> str:
        weight, bias = (np.float32(0.5) * each for each in self.layer(f"{name}.linear2"))
        return self.op.linear(self.silu(self.linear(x, f"{name}.linear1")), weight, bias)

    def attention(self, x: Normed, name: str) -> str:
        op, size = self.op, self.dim // self.heads
        query, key, value = (  # (T, heads, size)
            op("Reshape", self.linear(x, f"{name}.{part}_proj"), [0, self.heads, size])
            for part in "qkv"
        )
        u, v = (op("Add", query, self.weights.tensors[f"{name}.bias_{bias}"]) for bias in "uv")
        position_keys = op("Gather", self.weights.position_keys(name).swapaxes(0, 1), self.key_rows)
        # `transBatch` takes the heads from the middle axis, which saves copying each operand.
        product = partial(op, "FusedMatMul", domain=MICROSOFT, transBatchB=1)
        by_content = product(u, key, transBatchA=1, transB=1)  # (heads, T, T)
        by_distance = product(v, position_keys, transBatchA=1, transB=1)  # (heads, T, 2T − 1)
        scores = op("Add", by_content, op("GatherElements", by_distance, self.places, axis=2))
        mixed = product(op("Softmax", op("Mul", scores, size**-0.5)), value)
        return self.linear(op("Flatten", op("Transpose", mixed, perm=[1, 0, 2])), f"{name}.o_proj")

    def convolution(self, normed: Normed, name: str) -> str:
        op = self.op
        weight, bias = self.layer(f"{name}.pointwise_conv1")
        halves = zip(np.split(weight[..., 0], 2), np.split(bias, 2), strict=True)
        signal, gate = (op.linear(normed, *half) for half in halves)
        x = op("Mul", signal, op("Sigmoid", gate))

        kernel, bias = self.weights.depthwise(name)  # (dim, 1, width)
        # The frames become an image of height 1, as only the 2-D depthwise kernel is vectorised.
        image = op("Reshape", op("Transpose", x), [1, self.dim, 1, -1])
        kernel, pads = kernel[:, None], [0, kernel.shape[2] // 2] * 2
        image = op("Conv", image, kernel, bias, group=self.dim, pads=pads)
        x = self.silu(op("Transpose", op("Reshape", image, [self.dim, -1])))
        return self.linear(x, f"{name}.pointwise_conv2")

    def linear(self, x: str | Normed, name: str) -> str:
        weight, bias = self.layer(name)
        return self.op.linear(x, weight.reshape(len(bias), -1), bias)

    def exact_linear(self, x: str, name: str) -> str:
        """The first and last layers stay in float32, being small and sensitive to rounding."""
        weight, bias = self.layer(name)
        # ONNX Runtime never packs the left operand. Packing would change the order of the sums.
        return self.op(
            "Transpose", self.op("Gemm", weight.reshape(len(bias), -1), x, bias[:, None], transB=1)
        )

    def silu(self, x: str) -> str:
        return self.op("QuickGelu", x, alpha=1.0, domain=MICROSOFT)  # x × sigmoid(alpha × x)
