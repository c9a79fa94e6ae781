"""A small writer of ONNX graphs whose matrix products run in int8."""

import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from wordctc.files import replacing
from wordctc.runtime import Floats

PAGE_BYTES = 4096
MIXED_CHANNELS = 32  # Larger groups cost more time and gain little.
LEFT_OUT = ""  # ONNX's name for an optional input that is left out
MICROSOFT = "com.microsoft"  # the domain of ONNX Runtime's own operators


class Normed(NamedTuple):
    """Normalised frames. The next linear layer folds `gain` and `shift` into its own weights."""

    value: str
    gain: Floats  # (dim,)
    shift: Floats  # (dim,)


class Graph:
    """Collects nodes, streaming large weights to `weights` so that they are never all in memory.

    A value is its name in the graph. Arrays, numbers and lists of integers become constants.
    """

    def __init__(self, weights: BinaryIO, precise: bool = False, location: str = "") -> None:
        """A `precise` graph has less than half the rounding error, and is a few percent slower.

        `location` is the name that the file `weights` will have when the graph is opened.
        """
        self.weights, self.precise, self.location = weights, precise, location
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []
        self._literals: dict[str, str] = {}

    def __call__(self, operator: str, *inputs: object, output: str = "", **attributes: Any) -> str:
        """Add a node with these `inputs` and ONNX `attributes`. Return the name of its `output`."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = output or f"node{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def copy(self, model: bytes, last: str) -> None:
        """Begin with the nodes of a `model` that this class made, up to the value `last`."""
        graph = onnx.load_model_from_string(model).graph
        self.nodes = list(graph.node[: 1 + [node.output[0] for node in graph.node].index(last)])
        used = {name for node in self.nodes for name in node.input}
        self.constants = [tensor for tensor in graph.initializer if tensor.name in used]

    def norm(self, x: str, gain: Floats, shift: Floats) -> Normed:
        """Layer normalisation of `x` (T, dim) with a `gain` and `shift`, as input to `linear`."""
        # Uneven gains make the rounding coarser on whichever side of the product holds them, so
        # the frames and the weights each take their square root.
        root = np.sqrt(np.abs(gain).clip(min=1e-3))
        return Normed(
            self._mixed(self("LayerNormalization", x, root), len(root)), gain / root, shift
        )

    def linear(self, x: str | Normed, weight: Floats, bias: Floats) -> str:
        """Multiply `x` (T, in) in uint8 by `weight` (out, in) in int8, and add `bias` (out,)."""
        if isinstance(x, Normed):
            return self._product(x.value, weight * x.gain, bias + weight @ x.shift)
        x = self._mixed(x, weight.shape[1])
        # The product rounds all frames on one scale, which a single loud frame would make coarse.
        # Each frame is therefore divided by its peak first. Two reductions are faster than `Abs`.
        highest, lowest = (self(end, x, axes=[-1]) for end in ("ReduceMax", "ReduceMin"))
        peak = self("Add", self("Max", highest, self("Neg", lowest)), 1e-6)
        return self("Add", self("Mul", self._product(self("Div", x, peak), weight), peak), bias)

    def model(self, inputs: Mapping[str, int], outputs: Iterable[str]) -> bytes:
        """Serialise the graph. `inputs` maps names to ONNX types. `outputs` are float32 values."""
        graph = helper.make_graph(
            self.nodes,
            "network",
            [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
            [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(MICROSOFT, 1)]
        model = helper.make_model(graph, ir_version=8, opset_imports=opsets)
        return bytes(model.SerializeToString())

    def save(self, path: Path, inputs: Mapping[str, int], outputs: dict[str, str]) -> None:
        """Write the `model` of these `inputs` to `path`. `outputs` maps new names to values."""
        named = [self("Identity", value, output=name) for name, value in outputs.items()]
        with replacing(path) as scratch:
            scratch.write_bytes(self.model(inputs, named))

    def _mixed(self, x: str, size: int) -> str:
        """Rotate each group of channels of `x` (T, size), as Ashkboos et al. (2024) do.

        Otherwise a few large channels would take up most of the 256 levels.
        """
        if not self.precise:
            return x
        rotation = _hadamard(size)
        groups = self("MatMul", self("Reshape", x, [-1, len(rotation)]), rotation)
        return self("Reshape", groups, [-1, size])

    def _product(self, x: str, weight: Floats, bias: Floats | str = LEFT_OUT) -> str:
        if self.precise:  # The same rotation of the weights undoes that of `x`.
            rotation = _hadamard(weight.shape[1])
            rounded = in_safe_pairs(
                (weight.reshape(-1, len(rotation)) @ rotation).reshape(weight.shape)
            )
        else:
            rounded = in_seven_bits(weight)
        return self("DynamicQuantizeMatMul", x, *rounded, LEFT_OUT, bias, domain=MICROSOFT)

    def _constant(self, value: object) -> str:
        name = f"constant{len(self.constants)}"
        # Equal numbers share one constant, since every constant adds to the time to open a graph.
        if (
            isinstance(value, int | float | list)
            and (known := self._literals.setdefault(repr(value), name)) != name
        ):
            return known
        whole = np.int64 if isinstance(value, int | list) else None  # as ONNX takes all indices
        array = np.asarray(value, np.float32 if isinstance(value, float) else whole)
        tensor = numpy_helper.from_array(array, name)
        if array.nbytes > 16 * PAGE_BYTES:
            self.weights.write(bytes(-self.weights.tell() % PAGE_BYTES))  # so that it can be mapped
            place = {
                "location": self.location or Path(self.weights.name).name,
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
        return name


def in_seven_bits(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round `weight` (out, in) to integers (in, out), and return them with their steps (out,).

    Without VNNI, x86 adds pairs of products in 16 bits, which weights of eight bits would overflow.
    """
    steps = np.abs(weight).max(axis=1).clip(min=1e-12) / 63
    return (weight / steps[:, None]).round().astype(np.int8).T, steps


def in_safe_pairs(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """Round `weight` more finely than `in_seven_bits`: each pair's sum fits in eight bits."""
    sums = weight[:, :-1:2] + weight[:, 1::2]
    steps = np.abs(np.hstack([weight, sums])).max(axis=1).clip(min=1e-12) / 127
    return (weight / steps[:, None]).round().astype(np.int8).T, steps


def _hadamard(size: int) -> Floats:
    """An orthogonal matrix whose entries all have one magnitude, for groups that divide `size`."""
    matrix = np.ones((1, 1), np.float32)
    while len(matrix) < math.gcd(size, MIXED_CHANNELS):
        matrix = np.block([[matrix, matrix], [matrix, -matrix]]) / math.sqrt(2)
    return matrix
