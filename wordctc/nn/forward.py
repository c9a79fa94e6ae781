"""The networks' layers in NumPy, on their stored weights, for recognition."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wordctc.audio.envelopes import Doubles as Doubles
from wordctc.runtime import Floats as Floats

Ints = NDArray[np.int64]
Weights = Mapping[str, Floats]

LARGEST_EXPONENT = 80.0  # exp() of this still fits in float32


def as_floats(values: Any) -> Floats:
    """Convert an array, or a PyTorch tensor of any precision on any device, to float32."""
    values = values.detach().cpu().float() if hasattr(values, "detach") else values
    return np.asarray(values, np.float32)


def under(name: str, weights: Weights) -> Weights:
    """The weights of the part of a network called `name`, without that prefix."""
    return {k.removeprefix(f"{name}."): v for k, v in weights.items() if k.startswith(f"{name}.")}


def linear(x: Floats, weights: Weights, name: str) -> Floats:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def layer_norm(x: Floats, weights: Weights, name: str) -> Floats:
    centred = x - x.mean(axis=-1, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-5)
    return centred / deviation * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def sigmoid(x: Floats) -> Floats:
    return 1 / (1 + np.exp(np.minimum(-x, LARGEST_EXPONENT)))


def log_softmax(x: Floats) -> Floats:
    """Turn logits into log-probabilities along the last axis."""
    shifted = x - x.max(axis=-1, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True, initial=1e-30))


def normalize(x: Floats) -> Floats:
    """Scale to unit length along the last axis. Zeros stay as they are."""
    return x / np.maximum(np.linalg.norm(x, axis=-1, keepdims=True), 1e-12)


def top_k(x: Floats, k: int) -> tuple[Floats, Ints]:
    """The up to `k` greatest values in each row of (N, M), and their columns, greatest first."""
    rows, left = np.arange(len(x)), np.maximum(x, np.finfo(x.dtype).min)
    columns = np.empty((len(x), min(k, x.shape[1])), np.int64)
    for column in columns.T:  # for so few, several times as fast as `argpartition`
        column[:] = left.argmax(axis=1)
        left[rows, column] = -np.inf
    return x[rows[:, None], columns], columns


def lstm_step(gates: Floats, cell: Floats) -> tuple[Floats, Floats]:
    """From the gates' inputs (..., 4 × width) in PyTorch's order, the output and the next cell."""
    width = cell.shape[-1]
    let_in, keep, new, let_out = (gates[..., n * width : (n + 1) * width] for n in range(4))
    cell = sigmoid(keep) * cell + sigmoid(let_in) * np.tanh(new)
    return sigmoid(let_out) * np.tanh(cell), cell


def convolutions(
    x: Floats, weights: Weights, name: str, gaps: NDArray[np.bool_] | None = None
) -> Floats:
    """`acoustic.Convolutions` on (T, input_dim). Frames that `gaps` marks separate two inputs."""
    x, layer = linear(x, weights, f"{name}.input"), 0
    padded = np.zeros((len(x) + 2, width := x.shape[1]), x.dtype)
    while f"{name}.layers.{layer}.weight" in weights:
        padded[1:-1] = layer_norm(x, weights, f"{name}.norms.{layer}")
        if gaps is not None:
            padded[1:-1][gaps] = 0
        windows = np.hstack([padded[:-2], padded[1:-1], padded[2:]])
        y = linear(windows, weights, f"{name}.layers.{layer}")
        signal, gate = y[:, :width], y[:, width:]
        x, layer = x + signal * sigmoid(gate), layer + 1
    return layer_norm(x, weights, f"{name}.output_norm")


def bilstm(x: Floats, weights: Weights, name: str) -> Floats:
    """`acoustic.BiLSTM` on (T, input_dim)."""
    x, layer = linear(x, weights, f"{name}.input.0"), 0
    gelu = x / 2 * (1 + np.vectorize(math.erf, [np.float32])(x / math.sqrt(2)))
    x = layer_norm(gelu, weights, f"{name}.input.2")
    while f"{name}.norms.{layer}.weight" in weights:
        onward = _lstm(x, under(f"{name}.onward.{layer}", weights))
        behind = _lstm(x[::-1].copy(), under(f"{name}.backward.{layer}", weights))[::-1]
        y = layer_norm(np.hstack([onward, behind]), weights, f"{name}.norms.{layer}")
        x, layer = x + y if x.shape == y.shape else y, layer + 1
    return x


def _lstm(x: Floats, weights: Weights) -> Floats:
    recurrent = weights["weight_hh_l0"]
    inputs = x @ weights["weight_ih_l0"].T + weights["bias_ih_l0"] + weights["bias_hh_l0"]
    states = np.zeros((1 + len(x), recurrent.shape[1]), np.float32)
    cell = states[0]
    for t, gates in enumerate(inputs):
        states[t + 1], cell = lstm_step(gates + recurrent @ states[t], cell)
    return states[1:]
