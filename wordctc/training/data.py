"""Transcribed speech for training: encoded once, then read from the cache a batch at a time."""

import bisect
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.frame_cache import cache_name, cached_frames
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Deep, Encoder, Frames
from wordctc.errors import AudioError, InputError
from wordctc.progress import track
from wordctc.runtime.cache import cache_folder
from wordctc.training import distributed
from wordctc.training.costs import check_disk, seconds_of
from wordctc.training.distortion import Distortion

log = logging.getLogger(__name__)

Item = TypeVar("Item")
T = TypeVar("T")

NAMED_AT_MOST = 20


@dataclass(frozen=True)
class Example:
    """An utterance, its transcript, and any distortion to apply before it is encoded."""

    utterance: Utterance
    text: str
    distortion: Distortion | None = None

    def frames(self, encoder: Encoder) -> Frames:
        return cached_frames(encoder, self.utterance, self.distortion)


def read_examples(manifests: Sequence[str], distortion: Distortion | None = None) -> list[Example]:
    """The lines of some manifests, all of which must have a text."""
    examples = []
    for manifest in manifests:
        for utterance in read_manifest(Path(manifest)):
            if utterance.text is None:
                raise InputError(f"{manifest}: {utterance.id} has no text")
            examples.append(Example(utterance, utterance.text, distortion))
    return examples


def encoded(examples: Sequence[Example], encoder: Encoder) -> Iterator[tuple[Example, Frames]]:
    """Each example with its frames. One whose audio cannot be read is named and left out."""
    columns = encoder.dim * (1 + isinstance(encoder, Deep))
    columns += len(encoder.subwords.pieces) if encoder.subwords else 0
    seconds = uncached_seconds(encoder.name, ((e.utterance, e.distortion) for e in examples))
    check_disk({cache_folder(): 2 * columns * seconds / encoder.frame_seconds})
    return each_encoded(examples, lambda example: example.frames(encoder))


def each_encoded(examples: Sequence[Item], encode: Callable[[Item], T]) -> Iterator[tuple[Item, T]]:
    """Like `encoded`, for any function `encode` that caches its results."""
    if distributed.size() > 1:  # each process fills the cache with its share first
        for example in track(examples[distributed.rank() :: distributed.size()], "encoding"):
            with suppress(AudioError):
                encode(example)
        distributed.wait()
    failures = []
    for example in track(examples, "encoding"):
        try:
            yield example, encode(example)
        except AudioError as error:
            failures.append(str(error))
    report_left_out(failures, "that cannot be read")


def uncached_seconds(encoder: str, wanted: Iterable[tuple[Utterance, object]]) -> float:
    """How many seconds of some utterances, each with its distortion, are not yet encoded."""
    seconds = 0.0
    for utterance, distortion in wanted:
        with suppress(AudioError):
            if not (cache_folder() / cache_name(encoder, utterance, distortion)).exists():
                seconds += seconds_of(utterance)
    return seconds


def report_left_out(names: Sequence[str], reason: str) -> None:
    """Count and name the utterances that training does without."""
    if names:
        log.warning("left out %d utterance(s) %s: %s", len(names), reason, listed(names))


def listed(names: Sequence[str]) -> str:
    """Join the first few names, for a notice."""
    return ", ".join(names[:NAMED_AT_MOST]) + (", ..." if len(names) > NAMED_AT_MOST else "")


def draw_neighbours(items: Sequence[T], size: int, random: np.random.Generator) -> list[T]:
    """`size` items that lie near each other in a list, which is sorted by their length."""
    # The window may hang over either end, so that the longest and shortest get their turn.
    first = int(random.integers(1 - 4 * size, len(items)))
    window = items if len(items) <= 4 * size else items[max(0, first) : first + 4 * size]
    return [window[i] for i in random.permutation(len(window))[:size]]


class Batches:
    """Examples of similar length, so that little of a batch is padding."""

    def __init__(self, encoder: Encoder, config: EncoderConfig, size: int) -> None:
        self.encoder, self.config, self.size = encoder, config, size
        self.examples: list[tuple[int, Example]] = []

    def add(self, example: Example, frames: int) -> None:
        bisect.insort(self.examples, (frames, example), key=lambda pair: pair[0])

    def finish(self, left_out: Sequence[str], reason: str) -> None:
        """Name the utterances that were not added, and refuse to go on if none was."""
        report_left_out(left_out, reason)
        if not self.examples:
            raise InputError("no utterance is left to train on")

    def draw(self, random: np.random.Generator) -> tuple[Tensor, Tensor, list[Example]]:
        """The head's input (N, T, input_dim), its lengths (N,) and the examples."""
        chosen = [example for _, example in draw_neighbours(self.examples, self.size, random)]
        inputs = [head_input(self.config, self.encoder, e.frames(self.encoder))[0] for e in chosen]
        padded = torch.nn.utils.rnn.pad_sequence(
            list(map(torch.from_numpy, inputs)), batch_first=True
        )
        return padded, torch.tensor([len(frames) for frames in inputs]), chosen
