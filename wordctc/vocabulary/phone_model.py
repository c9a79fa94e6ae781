"""`PhoneModel`: a trained network from an encoder's low states, or from letters, to phones."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from wordctc.nn.forward import Floats, convolutions, linear, log_softmax
from wordctc.text.phones import PHONES

WEIGHTS_FOLDER = Path(__file__).with_name("weights")
PHONE_LAYERS = {  # the shipped weights for each encoder
    "nvidia/parakeet-ctc-0.6b": "phones-parakeet-ctc",
    "nvidia/parakeet-tdt-0.6b-v3": "phones-parakeet-tdt",
}


class PhoneModel:
    """Runs a stored `PhoneNetwork` in NumPy. The layers' sizes are read from the weights."""

    def __init__(self, content: bytes) -> None:
        self.content = content
        self._weights = {name: value.astype(np.float32) for name, value in load(content).items()}
        self.input_dim = len(self._weights["mean"])

    def __call__(self, inputs: Floats, gaps: NDArray[np.bool_] | None = None) -> Floats:
        """(T, input_dim) → log-probabilities (T × slots, 1 + phones), the blank first."""
        weights = self._weights
        inputs = (inputs - weights["mean"]) / weights["deviation"]
        logits = linear(convolutions(inputs, weights, "context", gaps), weights, "output")
        return log_softmax(logits.reshape(-1, 1 + len(PHONES)))


@cache
def shipped(name: str) -> PhoneModel:
    return PhoneModel((WEIGHTS_FOLDER / f"{name}.safetensors").read_bytes())


def phone_layer_for(encoder: str) -> PhoneModel | None:
    """The shipped layer for the encoder of this hub id, if there is one."""
    return shipped(PHONE_LAYERS[encoder]) if encoder in PHONE_LAYERS else None
