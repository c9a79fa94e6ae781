"""Transcribed speech for training: encoded once, then read from the cache a batch at a time."""

import logging
import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wordctc.audio import SAMPLE_RATE
from wordctc.corpus.audio_files import Recording
from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.encoders.frame_cache import cache_name, cached_frames
from wordctc.encoders.parakeet import Parakeet
from wordctc.encoders.protocol import Encoder, Frames
from wordctc.errors import AudioError, InputError
from wordctc.nn.forward import Floats
from wordctc.progress import track
from wordctc.runtime.cache import cache_folder
from wordctc.training import distributed
from wordctc.training.distortion import Augmentation, Distortion

log = logging.getLogger(__name__)

NAMED_AT_MOST = 20


@dataclass(frozen=True)
class Example:
    """An utterance, its transcript, and any distortion to apply before it is encoded."""

    utterance: Utterance
    text: str
    distortion: Distortion | Augmentation | None = None

    def frames(self, encoder: Encoder) -> Frames:
        return cached_frames(encoder, self.utterance, self.distortion)


def read_examples(manifests: Sequence[str], distortion: Distortion | None = None) -> list[Example]:
    """Read the lines of some manifests, all of which must have a text."""
    examples = []
    for manifest in manifests:
        for utterance in read_manifest(Path(manifest)):
            if utterance.text is None:
                raise InputError(f"{manifest}: {utterance.id} has no text")
            examples.append(Example(utterance, utterance.text, distortion))
    return examples


@cache
def seconds_of(utterance: Utterance) -> float:
    """The length in the manifest or the file's header. Bad audio, reported later, has 0."""
    if utterance.duration is not None:
        return utterance.duration
    try:
        whole = Recording.describe(utterance.path).seconds
        if math.isinf(whole):
            return len(utterance.read()) / SAMPLE_RATE
        return max(0.0, whole - utterance.offset)
    except AudioError:
        return 0.0


def encoded(examples: Sequence[Example], encoder: Encoder) -> list[Example]:
    """Encode the examples into the cache, and return those whose audio could be read."""
    columns = encoder.dim * (1 + isinstance(encoder, Parakeet))
    columns += len(encoder.subwords.pieces) if encoder.subwords else 0
    seconds = uncached_seconds(encoder.name, examples)
    check_disk({cache_folder(): 2 * columns * seconds / encoder.frame_seconds})
    return readable(examples, lambda example: example.frames(encoder))


def readable(examples: Sequence[Example], encode: Callable[[Example], object]) -> list[Example]:
    """Like `encoded`, for any function `encode` that caches its results."""
    if distributed.size() > 1:  # each process fills the cache with its share first
        for example in track(examples[distributed.rank() :: distributed.size()], "encoding"):
            with suppress(AudioError):
                encode(example)
        distributed.wait()
    kept, failures = [], []
    for example in track(examples, "encoding"):
        try:
            encode(example)
            kept.append(example)
        except AudioError as error:
            failures.append(str(error))
    report_left_out(failures, "that cannot be read")
    return kept


def uncached_seconds(encoder: str, examples: Iterable[Example]) -> float:
    """How many seconds of the examples the encoder of this name has yet to encode."""
    seconds = 0.0
    for utterance, distortion in {(e.utterance, e.distortion) for e in examples}:
        with suppress(AudioError):
            if not (cache_folder() / cache_name(encoder, utterance, distortion)).exists():
                seconds += seconds_of(utterance)
    return seconds


def check_disk(needs: Mapping[Path, float]) -> None:
    """Refuse work that would put more bytes into some folders than their disks have free."""
    by_disk = Counter[int]()
    for folder, size in needs.items():
        existing = next(p for p in (folder.absolute(), *folder.absolute().parents) if p.exists())
        disk, free = existing.stat().st_dev, shutil.disk_usage(existing).free
        by_disk[disk] += round(size)
        if by_disk[disk] > free:
            other = "set WORDCTC_CACHE to" if folder == cache_folder() else "name a folder on"
            raise InputError(
                f"{folder}: the run needs {by_disk[disk] / 1e6:,.0f} MB of its disk, which has "
                f"{free / 1e6:,.0f} MB free; make room, or {other} another"
            )


def usable(examples: Sequence[Example], fault: Callable[[Example], str | None]) -> list[Example]:
    """Leave out and name each example for which `fault` gives a reason. Some must remain."""
    by_reason = defaultdict(list)
    for example in examples:
        by_reason[fault(example) or ""].append(example)
    kept = by_reason.pop("", [])
    for reason, left_out in by_reason.items():
        report_left_out([example.utterance.id for example in left_out], reason)
    if not kept:
        raise InputError("no usable utterance is left")
    return kept


def report_left_out(names: Sequence[str], reason: str) -> None:
    """Count and name the utterances that training does without."""
    if names:
        log.warning("left out %d utterance(s) %s: %s", len(names), reason, listed(names))


def listed(names: Sequence[str]) -> str:
    """Join the first few names, for a notice."""
    return ", ".join(names[:NAMED_AT_MOST]) + (", ..." if len(names) > NAMED_AT_MOST else "")


class Batches:
    """Draws `size` examples of similar length, so that little of a batch is padding."""

    def __init__(
        self,
        examples: Sequence[Example],
        size: int,
        inputs: Callable[[Example], Floats],  # reads the network's input (T, input_dim)
        fault: Callable[[Example, int], str | None],  # as for `usable`, and also given T
    ) -> None:
        self.size, self.inputs = size, inputs
        lengths = {example: len(inputs(example)) for example in examples}
        self.usable = usable(examples, lambda example: fault(example, lengths[example]))
        self.by_length = sorted(self.usable, key=lengths.__getitem__)

    def draw(self, random: np.random.Generator) -> tuple[Tensor, Tensor, list[Example]]:
        """Return padded inputs (N, T, input_dim), their lengths (N,) and their examples."""
        window, width = self.by_length, 4 * self.size
        # The window may hang over either end, so that the longest and shortest get their turn.
        first = int(random.integers(1 - width, len(window)))
        if len(window) > width:
            window = window[max(0, first) : first + width]
        chosen = [window[i] for i in random.permutation(len(window))[: self.size]]
        return *padded(list(map(self.inputs, chosen))), chosen


def silent(example: Example, frames: int) -> str | None:
    """The `fault` for a task that can learn from any example that has frames."""
    return None if frames else "that are silent"


def padded(inputs: Sequence[Floats]) -> tuple[Tensor, Tensor]:
    """Pad inputs of shape (T, dim) to a batch (N, T, dim), and give their lengths (N,)."""
    batch = torch.nn.utils.rnn.pad_sequence(list(map(torch.from_numpy, inputs)), batch_first=True)
    return batch, torch.tensor(list(map(len, inputs)))
