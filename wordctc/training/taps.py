"""The cached states that enter the top layers of an encoder, which fine-tuning trains."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from wordctc.encoders.frame_cache import cache_name, chunks_of
from wordctc.encoders.tunable import Tunable
from wordctc.nn.forward import Floats, as_floats
from wordctc.runtime.cache import Arrays, cached_arrays
from wordctc.training.data import Example
from wordctc.training.distortion import Augmentation


class Tapped(NamedTuple):
    """An utterance's chunks in turn. The top layers encode each alone, as when transcribing."""

    chunks: list[Tensor]  # each is (frames, dim)
    log_probs: Floats  # (T, labels), by the model that is started from; no columns if augmented


class Taps:
    """The frozen layers below the top `layers`, which run once on each version of an utterance."""

    def __init__(self, encoder: Tunable, layers: int) -> None:
        self.encoder, self.layers, self.name = encoder, layers, f"{encoder.name}-top{layers}"

    def __call__(self, example: Example) -> Tapped:
        name = cache_name(self.name, example.utterance, example.distortion)
        stored = cached_arrays(name, lambda: self._encode(example))
        states, sizes = torch.tensor(stored["states"]), stored["sizes"].tolist()
        return Tapped(list(states.split(sizes)), as_floats(stored["log_probs"]))

    def _encode(self, example: Example) -> Arrays:
        mask = example.distortion.mask if isinstance(example.distortion, Augmentation) else None
        chunks = chunks_of(self.encoder, example.utterance, example.distortion)
        with torch.autocast("cpu", enabled=False):  # this runs within a step if a file is lost
            parts = [self.encoder.tap(chunk.samples, self.layers, mask) for chunk in chunks]
        states, log_probs = (
            np.concatenate([p[i] for p in parts]) if parts else np.zeros((0, 0)) for i in (0, 1)
        )
        states, log_probs = states.astype(np.float16, "C"), log_probs.astype(np.float16, "C")
        sizes = np.array([len(part[0]) for part in parts])
        return {"states": states, "log_probs": log_probs, "sizes": sizes}
