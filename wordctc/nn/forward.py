"""The networks' layers in NumPy, on their stored weights, for recognition."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Weights = Mapping[str, Floats]


def linear(x: Floats, weights: Weights, name: str) -> Floats:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def layer_norm(x: Floats, weights: Weights, name: str) -> Floats:
    centred = x - x.mean(axis=-1, keepdims=True)
    deviation = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True) + 1e-5)
    return centred / deviation * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def sigmoid(x: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2), x.dtype)


def log_softmax(x: Floats) -> Floats:
    """Along the last axis."""
    shifted = x - x.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def convolutions(
    x: Floats, weights: Weights, name: str, gaps: NDArray[np.bool_] | None = None
) -> Floats:
    """`acoustic.Convolutions` on (T, input_dim). Rows that `gaps` marks part separate inputs."""
    x, layer = linear(x, weights, f"{name}.input"), 0
    while f"{name}.layers.{layer}.weight" in weights:
        y = np.pad(layer_norm(x, weights, f"{name}.norms.{layer}"), ((1, 1), (0, 0)))
        if gaps is not None:
            y[1:-1][gaps] = 0
        y = linear(np.hstack([y[:-2], y[1:-1], y[2:]]), weights, f"{name}.layers.{layer}")
        signal, gate = np.split(y, 2, axis=1)
        x, layer = x + signal * sigmoid(gate), layer + 1
    return layer_norm(x, weights, f"{name}.output_norm")
