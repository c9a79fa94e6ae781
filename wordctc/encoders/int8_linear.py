"""A frozen linear layer that multiplies in int8, both for its output and for its input's gradient.

On a CPU without bfloat16 that is at least twice as fast as float32. PyTorch's own int8 products are
deprecated or need VNNI, so these are ONNX Runtime's, as the encoder's are.
"""

import io
from functools import cache
from typing import Any, NamedTuple

import onnx
import torch
from torch import Tensor

from wordctc.runtime.graph import MICROSOFT, Graph, in_seven_bits
from wordctc.runtime.session import session_options


class Int8Linear:
    """A linear layer with no bias, whose `weight` (out, in) is not trained."""

    def __init__(self, weight: Tensor) -> None:
        self.forward, self.backward = _Matrix.of(weight), _Matrix.of(weight.T)

    def __call__(self, x: Tensor) -> Tensor:
        """Multiply `x` (T, in) by the weight, which gives (T, out)."""
        return _Product.apply(x, self)


class _Matrix(NamedTuple):
    gains: Tensor  # (in,)
    matrix: Tensor  # (in, out) in int8
    steps: Tensor  # (out,)

    @staticmethod
    def of(weight: Tensor) -> "_Matrix":
        # Large inputs tend to have small weights, so evening out the weights evens out both.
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
    """One session serves all layers, since the weights are among its inputs."""
    import onnxruntime

    op = Graph(io.BytesIO())
    x = op("Mul", "x", "gains")
    # Each frame is divided by its peak, so that a loud one does not coarsen the others' rounding.
    peaks = op("Add", op("ReduceMax", op("Abs", x), axes=[-1]), 1e-30)
    product = op("DynamicQuantizeMatMul", op("Div", x, peaks), "matrix", "steps", domain=MICROSOFT)
    inputs = dict.fromkeys(("x", "gains", "steps"), onnx.TensorProto.FLOAT)
    model = op.model(inputs | {"matrix": onnx.TensorProto.INT8}, [op("Mul", product, peaks)])
    return onnxruntime.InferenceSession(model, session_options(torch.get_num_threads()))
