"""A small writer of ONNX graphs whose matrix products run in int8."""

import math
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from wordctc.files import replacing

Floats = NDArray[np.float32]

PAGE_BYTES = 4096
MIXED_CHANNELS = 32  # larger groups cost more time, and gain little
WEIGHTS = "weights.bin"
ABSENT = ""  # ONNX's name for an optional input that is left out


class Normed(NamedTuple):
    """Frames of one size, which still have to be multiplied by `gain` and moved by `shift`."""

    value: str
    gain: Floats  # (dim,)
    shift: Floats  # (dim,)


class Graph:
    """Collects nodes, streaming large weights to `weights` so that they are never all in memory.

    A value is its name in the graph. Arrays, numbers and lists of integers become constants.
    """

    def __init__(self, weights: BinaryIO, precise: bool = False) -> None:
        """A `precise` graph has less than half the rounding error, for a few percent more time."""
        self.weights, self.precise = weights, precise
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: object, **attributes: Any) -> str:
        """Add a node and return its output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def copy(self, model: onnx.ModelProto, last: str) -> None:
        """Begin as a graph that this class wrote does, up to the value `last`."""
        count = 1 + [node.output[0] for node in model.graph.node].index(last)
        self.nodes = list(model.graph.node[:count])
        used = {name for node in self.nodes for name in node.input}
        self.constants = [tensor for tensor in model.graph.initializer if tensor.name in used]

    def norm(self, x: str, gain: Floats, shift: Floats) -> Normed:
        """Layer normalisation, for `linear` to finish."""
        # Uneven gains coarsen whichever side of the product holds them, so each takes a root.
        root = np.sqrt(np.abs(gain).clip(min=1e-3))
        return Normed(
            self._mixed(self("LayerNormalization", x, root), len(root)), gain / root, shift
        )

    def linear(self, x: str | Normed, weight: Floats, bias: Floats) -> str:
        """(T, in) → (T, out), with weights in int8 and activations in uint8."""
        if isinstance(x, Normed):
            return self._product(x.value, weight * x.gain, bias + weight @ x.shift)
        x = self._mixed(x, weight.shape[1])
        # The product picks one scale for all frames, so one loud frame would coarsen the rest.
        peak = self("Add", self("ReduceMax", self("Abs", x), axes=[-1]), 1e-6)
        return self("Add", self("Mul", self._product(self("Div", x, peak), weight), peak), bias)

    def save(self, path: Path, inputs: Mapping[str, int], outputs: dict[str, str]) -> None:
        """Write the graph. `inputs` maps names to ONNX types, `outputs` names to values."""
        named = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        model = model_of(self.nodes + named, inputs, outputs, self.constants)
        with replacing(path) as scratch:
            scratch.write_bytes(model.SerializeToString())

    def _mixed(self, x: str, size: int) -> str:
        """(T, size), with each group of channels rotated so that none stands out (Ashkboos et al.
        2024). A few large ones would take up most of the 256 levels.
        """
        if not self.precise:
            return x
        rotation = _hadamard(size)
        groups = self("MatMul", self("Reshape", x, [-1, len(rotation)]), rotation)
        return self("Reshape", groups, [-1, size])

    def _product(self, x: str, weight: Floats, bias: Floats | str = ABSENT) -> str:
        if self.precise:  # the same rotation of the weights undoes that of `x`
            rotation = _hadamard(weight.shape[1])
            rounded = in_safe_pairs(
                (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
            )
        else:
            rounded = in_seven_bits(weight)
        return self("DynamicQuantizeMatMul", x, *rounded, ABSENT, bias, domain="com.microsoft")

    def _constant(self, value: object) -> str:
        # ONNX takes shapes and indices in int64, and NumPy 1 on Windows would make them int32.
        whole = np.int64 if isinstance(value, int | list) else None
        array = np.asarray(value, np.float32 if isinstance(value, float) else whole)
        tensor = numpy_helper.from_array(array, f"constant{len(self.constants)}")
        if array.nbytes > 16 * PAGE_BYTES:
            self.weights.write(bytes(-self.weights.tell() % PAGE_BYTES))  # aligned, to be mapped
            place = {
                "location": Path(self.weights.name).name,
                "offset": self.weights.tell(),
                "length": array.nbytes,
            }
            self.weights.write(tensor.raw_data)
            tensor = onnx.TensorProto(
                name=tensor.name,
                dims=tensor.dims,
                data_type=tensor.data_type,
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(item)} for key, item in place.items()],
            )
        self.constants.append(tensor)
        return str(tensor.name)


def in_seven_bits(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """(out, in) → whole numbers (in, out), and the step that one stands for in each column (out,).

    Without VNNI, x86 adds pairs of products in 16 bits, which eight would overflow.
    """
    steps = np.abs(weight).max(axis=1).clip(min=1e-12) / 63
    return (weight / steps[:, None]).round().astype(np.int8).T, steps


def in_safe_pairs(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """The same with finer steps: only the sum of two neighbours has to fit in eight bits."""
    sums = weight[:, :-1:2] + weight[:, 1::2]
    steps = np.abs(np.hstack([weight, sums])).max(axis=1).clip(min=1e-12) / 127
    return (weight / steps[:, None]).round().astype(np.int8).T, steps


def _hadamard(size: int) -> Floats:
    """An orthogonal matrix whose entries all have one magnitude, for groups that divide `size`."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < math.gcd(size, MIXED_CHANNELS):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]]) / math.sqrt(2)
    return matrix


def model_of(
    nodes: Sequence[onnx.NodeProto],
    inputs: Mapping[str, int],
    outputs: Iterable[str],
    constants: Sequence[onnx.TensorProto],
) -> onnx.ModelProto:
    """`inputs` maps names to ONNX types. The outputs are in float32."""
    graph = helper.make_graph(
        nodes,
        "encoder",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        constants,
    )
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=8, opset_imports=opsets)
