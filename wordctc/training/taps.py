"""The cached states that enter the top layers of an encoder, which fine-tuning trains."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from safetensors.torch import load, save_file
from torch import Tensor

from wordctc.audio.chunks import sound_chunks
from wordctc.encoders.frame_cache import cache_name
from wordctc.encoders.tunable import Tunable
from wordctc.runtime.cache import cached
from wordctc.training.data import Example
from wordctc.training.distortion import Augmentation


class Tapped(NamedTuple):
    """An utterance's chunks in turn. The top layers encode each alone, as when transcribing."""

    states: Tensor  # (T, dim)
    log_probs: Tensor  # (T, labels), by the model that is started from; no columns if augmented
    sizes: Tensor  # (chunks,) in frames

    @property
    def chunks(self) -> Sequence[Tensor]:
        return self.states.split(self.sizes.tolist()) if len(self.sizes) else ()


@dataclass(frozen=True)
class Taps:
    """The frozen lower layers of an encoder, which run once on each version of an utterance."""

    encoder: Tunable
    layers: int  # how many layers lie above the tap, and so are fine-tuned

    @property
    def name(self) -> str:
        return f"{self.encoder.name}-top{self.layers}"

    def __call__(self, example: Example) -> Tapped:
        utterance, augmentation = example.utterance, example.distortion

        def encode() -> Tapped:
            blocks = [augmentation(utterance.read())] if augmentation else utterance.stream()
            mask = augmentation.mask if isinstance(augmentation, Augmentation) else None
            chunks = (chunk.samples for chunk in sound_chunks(blocks))
            with torch.autocast("cpu", enabled=False):  # this runs within a step if a file is lost
                parts = [self.encoder.tap(samples, self.layers, mask) for samples in chunks]
            states, log_probs = (
                torch.cat([torch.tensor(p[i]) for p in parts] or [torch.zeros(0, 0)]).half()
                for i in (0, 1)
            )
            return Tapped(states, log_probs, torch.tensor([len(part[0]) for part in parts]))

        return cached(
            cache_name(self.name, utterance, augmentation),
            encode,
            write=lambda tapped, path: save_file(tapped._asdict(), path),
            read=lambda path: Tapped(**load(path.read_bytes())),
        )
