"""A frozen linear layer that multiplies in int8, both for its output and for its input's gradient.

On a CPU without bfloat16 that is at least twice as fast as float32. PyTorch's own int8 products are
deprecated or need VNNI, so these are ONNX Runtime's, as the encoder's are.
"""

from functools import cache
from typing import Any, NamedTuple

import onnx
import torch
from onnx import helper
from torch import Tensor

from wordctc.runtime.graph import in_seven_bits, model_of
from wordctc.runtime.session import session_options

# Each row is divided by its peak, so that one loud frame does not coarsen the rest.
_NODES = (
    helper.make_node("Mul", ["x", "gains"], ["even"]),
    helper.make_node("Abs", ["even"], ["sizes"]),
    helper.make_node("ReduceMax", ["sizes"], ["largest"], axes=[-1]),
    helper.make_node("Add", ["largest", "tiny"], ["peaks"]),
    helper.make_node("Div", ["even", "peaks"], ["unit"]),
    helper.make_node(
        "DynamicQuantizeMatMul", ["unit", "matrix", "steps"], ["product"], domain="com.microsoft"
    ),
    helper.make_node("Mul", ["product", "peaks"], ["y"]),
)


class Int8Linear:
    """For a `weight` (out, in) that never learns."""

    def __init__(self, weight: Tensor) -> None:
        self.forward, self.backward = _Matrix.of(weight), _Matrix.of(weight.T)

    def __call__(self, x: Tensor) -> Tensor:
        """(T, in) → (T, out)."""
        return _Product.apply(x, self)


class _Matrix(NamedTuple):
    gains: Tensor  # (in,)
    matrix: Tensor  # (in, out) in int8
    steps: Tensor  # (out,)

    @staticmethod
    def of(weight: Tensor) -> "_Matrix":
        # Inputs with small weights tend to be large, so evening out one evens out both.
        gains = weight.norm(dim=0).clamp(min=1e-12).sqrt()
        matrix, steps = map(torch.from_numpy, in_seven_bits((weight / gains).numpy()))
        return _Matrix(gains, matrix.contiguous(), steps)

    def times(self, x: Tensor) -> Tensor:
        inputs = {name: t.numpy() for name, t in (self._asdict() | {"x": x.detach()}).items()}
        return torch.from_numpy(_session().run(None, inputs)[0])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.forward.times(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.layer.backward.times(gradient), None


@cache
def _session() -> Any:
    """One for all layers, since the weights are among its inputs."""
    import onnxruntime

    inputs = dict.fromkeys(("x", "gains", "steps"), onnx.TensorProto.FLOAT)
    tiny = helper.make_tensor("tiny", onnx.TensorProto.FLOAT, [], [1e-30])
    model = model_of(_NODES, inputs | {"matrix": onnx.TensorProto.INT8}, ["y"], [tiny])
    return onnxruntime.InferenceSession(
        model.SerializeToString(), session_options(torch.get_num_threads())
    )
