"""Parakeet's FastConformer (Rekesh et al. 2023) as an int8 ONNX graph, from its published weights.

Writing the graph ourselves takes seconds and little memory, and lets everything that does not
depend on the audio be worked out once: batch norms, and the keys of relative positions.
"""

import io
import math
from pathlib import Path

import numpy as np
import onnx

from wordctc.encoders.conformer_weights import CTC_LAYER, ConformerWeights
from wordctc.encoders.low_rank import LowRankUpdates
from wordctc.files import replacing
from wordctc.runtime.graph import WEIGHTS, Graph, Normed

INPUTS = {"features": onnx.TensorProto.FLOAT, "distances": onnx.TensorProto.INT64}
NORMS_PER_BLOCK = 5  # of which the first takes the block's input


def write_graph(source: Path, folder: Path, precise: bool = False) -> None:
    """Turn a Hugging Face Parakeet folder into `folder`/encoder.onnx and its weights.

    Inputs: `features` (1, 1, time, mels), and `distances` (2T − 1,), which runs from T − 1 down
    to 1 − T. Outputs: `hidden` (T, dim), and `logits` (T, subwords) if it has a CTC layer.
    """
    folder.mkdir()
    with open(folder / WEIGHTS, "wb") as file:
        graph, weights = Graph(file, precise), ConformerWeights(source)
        conformer = _Conformer(graph, weights)
        x = conformer.subsampling("features", "encoder.subsampling")
        outputs = conformer.top(x, len(weights.blocks))
    graph.save(folder / "encoder.onnx", INPUTS, outputs)


def write_tuned_graph(source: Path, updates: LowRankUpdates, beside: Path, path: Path) -> None:
    """The same with updates, `beside` the published graph, whose lower weights it shares."""
    published, layers = onnx.load(beside, load_external_data=False), updates.config.layers
    with open(path.with_suffix(".bin"), "wb") as file:
        graph, x = Graph(file), _input_of(published, layers)
        graph.copy(published, x)
        outputs = _Conformer(graph, ConformerWeights(source, updates)).top(x, layers)
    graph.save(path, INPUTS, outputs)


def write_tapped_graph(graph: Path, layers: int, stops: bool, path: Path) -> None:
    """A graph again, beside itself, with a last output: what enters so many of its top layers."""
    model = onnx.load(graph, load_external_data=False)
    tapped = _input_of(model, layers)
    if stops:
        below = Graph(io.BytesIO())
        below.copy(model, tapped)
        below.save(path, INPUTS, {"states": tapped})
        return
    model.graph.output.append(
        onnx.helper.make_tensor_value_info(tapped, onnx.TensorProto.FLOAT, None)
    )
    with replacing(path) as scratch:
        scratch.write_bytes(model.SerializeToString())


def _input_of(model: onnx.ModelProto, layers: int) -> str:
    norms = [node for node in model.graph.node if node.op_type == "LayerNormalization"]
    return str(norms[-NORMS_PER_BLOCK * layers].input[0])


class _Conformer:
    """Each method adds one part of the network. Values are (T, dim) unless a comment says more."""

    def __init__(self, graph: Graph, weights: ConformerWeights) -> None:
        self.op, self.weights, self.layer = graph, weights, weights.layer
        self.config, self.dim, self.heads = weights.config, weights.dim, weights.heads
        clipped = graph("Clip", "distances", -weights.reach, weights.reach)
        self.positions = graph("Add", clipped, weights.reach)

    def top(self, x: str, layers: int) -> dict[str, str]:
        for name in self.weights.blocks[-layers:]:
            x = self.block(x, name)
        if f"{CTC_LAYER}.weight" not in self.weights.tensors:
            return {"hidden": x}
        return {"hidden": x, "logits": self.exact_linear(x, CTC_LAYER)}

    def subsampling(self, x: str, name: str) -> str:
        op, pad = self.op, self.config["subsampling_conv_kernel_size"] // 2
        halve = {"strides": [2, 2], "pads": [pad] * 4}
        halvings = int(math.log2(self.config["subsampling_factor"]))
        channels = self.config["subsampling_conv_channels"]
        x = op("Relu", op("Conv", x, *self.layer(f"{name}.layers.0"), **halve))
        for first in range(2, 3 * halvings - 1, 3):
            x = op("Conv", x, *self.layer(f"{name}.layers.{first}"), group=channels, **halve)
            x = op("Relu", op("Conv", x, *self.layer(f"{name}.layers.{first + 1}")))
        x = op("Flatten", op("Transpose", x, perm=[0, 2, 1, 3]), axis=2)
        x = self.exact_linear(x, f"{name}.linear")
        return op("Mul", x, self.dim**0.5) if self.config["scale_input"] else x

    def block(self, x: str, name: str) -> str:
        for part, norm, branch in (
            ("feed_forward1", "feed_forward1", self.feed_forward),
            ("self_attn", "self_att", self.attention),
            ("conv", "conv", self.convolution),
            ("feed_forward2", "feed_forward2", self.feed_forward),
        ):
            normed = self.op.norm(x, *self.layer(f"{name}.norm_{norm}"))
            x = self.op("Add", x, branch(normed, f"{name}.{part}"))
        return self.op("LayerNormalization", x, *self.layer(f"{name}.norm_out"))

    def feed_forward(self, x: Normed, name: str) -> str:
        weight, bias = (np.float32(0.5) * each for each in self.layer(f"{name}.linear2"))
        return self.op.linear(self.silu(self.linear(x, f"{name}.linear1")), weight, bias)

    def attention(self, x: Normed, name: str) -> str:
        op, size = self.op, self.dim // self.heads
        query, key, value = (  # (heads, T, size)
            op("Reshape", self.linear(x, f"{name}.{part}_proj"), [0, self.heads, size])
            for part in "qkv"
        )
        query, value = (op("Transpose", part, perm=[1, 0, 2]) for part in (query, value))
        for_content, for_position = (
            op("Add", query, self.weights.tensors[f"{name}.bias_{which}"][:, None])
            for which in "uv"
        )
        content = op("MatMul", for_content, op("Transpose", key, perm=[1, 2, 0]))  # (heads, T, T)
        keys = op("Gather", self.weights.position_keys(name), self.positions, axis=1)
        by_distance = op("MatMul", for_position, op("Transpose", keys, perm=[0, 2, 1]))
        scores = op("Add", content, self.by_frame(by_distance))
        mixed = op("MatMul", op("Softmax", op("Mul", scores, size**-0.5)), value)
        return self.linear(op("Flatten", op("Transpose", mixed, perm=[1, 0, 2])), f"{name}.o_proj")

    def by_frame(self, scores: str) -> str:
        """(heads, T, 2T − 1) by distance → (heads, T, T) by frame: Transformer-XL's shift."""
        op = self.op
        shape = op("Shape", scores)
        frames = op("Slice", shape, [1], [2])
        padded = op("Reshape", op("Pad", scores, [0, 0, 1, 0, 0, 0]), [0, -1])
        shifted = op("Reshape", op("Slice", padded, frames, [2**62], [1]), shape)
        return op("Slice", shifted, [0], frames, [2])

    def convolution(self, normed: Normed, name: str) -> str:
        op = self.op
        weight, bias = self.layer(f"{name}.pointwise_conv1")
        halves = zip(np.split(weight[..., 0], 2), np.split(bias, 2), strict=True)
        signal, gate = (op.linear(normed, *half) for half in halves)
        x = op("Mul", signal, op("Sigmoid", gate))

        kernel, bias = self.weights.depthwise(name)  # (dim, 1, width)
        # As an image of height 1, because only the 2-D depthwise kernel is vectorised.
        image = op("Reshape", op("Transpose", x), [1, self.dim, 1, -1])
        kernel, pads = kernel[:, None], [0, kernel.shape[2] // 2] * 2
        image = op("Conv", image, kernel, bias, group=self.dim, pads=pads)
        x = self.silu(op("Transpose", op("Reshape", image, [self.dim, -1])))
        return self.linear(x, f"{name}.pointwise_conv2")

    def linear(self, x: str | Normed, name: str) -> str:
        weight, bias = self.layer(name)
        return self.op.linear(x, weight.reshape(len(bias), -1), bias)

    def exact_linear(self, x: str, name: str) -> str:
        """In float32, for the first and last layers: they are small, and nothing mends them."""
        weight, bias = self.layer(name)
        # On the left a weight is never packed, which would change the order of the sums.
        return self.op(
            "Transpose", self.op("Gemm", weight.reshape(len(bias), -1), x, bias[:, None], transB=1)
        )

    def silu(self, x: str) -> str:
        return self.op("Mul", x, self.op("Sigmoid", x))
