"""The cached states that enter the fine-tuned top layers, and the batches that they form."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load, save_file
from torch import Tensor

from wordctc.audio.chunks import sound_chunks
from wordctc.encoders.frame_cache import cache_name
from wordctc.encoders.tunable import Tunable
from wordctc.runtime.cache import cached
from wordctc.training.costs import seconds_of
from wordctc.training.data import Example, uncached_seconds
from wordctc.training.distortion import Augmentation


class Tapped(NamedTuple):
    """An utterance's chunks in turn. The top layers encode each alone, as when transcribing."""

    states: Tensor  # (T, dim)
    log_probs: Tensor  # (T, labels), by the model that is started from; no columns if augmented
    sizes: Tensor  # (chunks,) in frames

    @property
    def chunks(self) -> Sequence[Tensor]:
        return self.states.split(self.sizes.tolist()) if len(self.sizes) else ()


class Draw(NamedTuple):
    """An example, with the augmentation that it has in one batch."""

    example: Example
    augmentation: Augmentation | None = None


@dataclass(frozen=True)
class Taps:
    """The frozen lower layers of an encoder, which run once on each version of an utterance."""

    encoder: Tunable
    layers: int  # that lie above the tap

    @property
    def name(self) -> str:
        return f"{self.encoder.name}-top{self.layers}"

    def __call__(self, draw: Draw) -> Tapped:
        utterance, augmentation = draw.example.utterance, draw.augmentation

        def encode() -> Tapped:
            blocks = [augmentation(utterance.read())] if augmentation else utterance.stream()
            mask = augmentation.mask if augmentation else None
            with torch.autocast("cpu", enabled=False):  # a step comes here if the cache lost a file
                parts = [
                    self.encoder.tap(c.samples, self.layers, mask) for c in sound_chunks(blocks)
                ]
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

    def uncached_seconds(self, draws: Iterable[Draw]) -> float:
        return uncached_seconds(self.name, {(d.example.utterance, d.augmentation) for d in draws})


def one_pass(
    examples: Sequence[Example], versions: Sequence[Augmentation], number: int, seed: int
) -> Iterator[Draw]:
    """Each example once, shuffled. In every other pass it is augmented, always in the same way."""
    for place in np.random.default_rng([seed, number]).permutation(len(examples)):
        # By its id, so that leaving out another example does not make this one be encoded anew.
        which, turn = divmod(zlib.crc32(examples[place].utterance.id.encode()), 2)
        augmented = versions and (turn + number) % 2
        yield Draw(examples[place], versions[which % len(versions)] if augmented else None)


def batched(draws: Iterable[Draw], seconds: float) -> Iterator[list[Draw]]:
    """Group the draws, in their order, into batches of about `seconds` each."""
    batch, total = list[Draw](), 0.0
    for draw in draws:
        more = seconds_of(draw.example.utterance)
        if batch and total + more / 2 > seconds:
            yield batch
            batch, total = [], 0.0
        batch.append(draw)
        total += more
    if batch:
        yield batch
