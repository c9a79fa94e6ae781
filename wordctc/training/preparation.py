"""Before fine-tuning: saying what it will cost, and then checking and encoding the speech."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load

from wordctc.audio import SAMPLE_RATE
from wordctc.encoders.tunable import LearnedUpdates, TopLayers
from wordctc.errors import InputError
from wordctc.model.head import Head
from wordctc.model.word_ctc import frames_needed
from wordctc.nn.forward import Floats, as_floats
from wordctc.runtime.cache import cache_folder
from wordctc.training import distributed
from wordctc.training.costs import check_disk, in_words, seconds_of
from wordctc.training.data import Example, each_encoded, report_left_out
from wordctc.training.long_lines import LONGEST_SECONDS
from wordctc.training.speech import Splits
from wordctc.training.taps import Draw, Taps
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe

log = logging.getLogger(__name__)

MOST_JUDGED = 600  # lines of dev, for choosing the checkpoint
PROBE_SECONDS = 5
DECODING_SECONDS = 0.2  # for a line of dev: all its searches
# A checkpoint has each weight, its best value and AdamW's two means, and is briefly there twice.
BYTES_PER_WEIGHT = 2 * 4 * 4
MODEL_BYTES = 50e6
ROWS_BYTES = 300e6  # in the cache, for a lexicon that has gained words


def sample_of(dev: Sequence[Example]) -> Sequence[Example]:
    """Evenly spaced lines of `dev`, at most `MOST_JUDGED` of them."""
    return dev[:: math.ceil(len(dev) / MOST_JUDGED)]


@dataclass(frozen=True)
class Preparation:
    """The steps that come before a fine-tuning run into `folder`."""

    recipe: FineTuneRecipe
    taps: Taps
    top: TopLayers
    folder: Path

    def speech(self, updates: LearnedUpdates, head: Head) -> Splits:
        """The lines that can be used, with their texts as they were said."""
        speech = Splits.read(self.recipe.train, self.recipe.dev, self.recipe.hold_out)
        too_long = f"of over {LONGEST_SECONDS} s; give each part an offset and a duration"
        speech = _only(speech, lambda e: seconds_of(e.utterance) <= LONGEST_SECONDS, too_long)

        batches = self.recipe.batches_of(speech.train)
        plain = self.taps.uncached_seconds(map(Draw, [*speech.train, *speech.dev]))
        augmented = self.taps.uncached_seconds(_augmented(batches))
        weights = sum(each.numel() for each in updates.parameters())
        weights += sum(each.size for each in load(head.content()).values())
        self._check_room(plain + 2 * _seconds(speech.dev), augmented, weights)
        self._foretell(speech, batches, plain, augmented, updates)

        alphabet, subwords = head.added.alphabet, self.taps.encoder.subwords
        speech = speech.as_said(alphabet, self.folder, subwords, self._scored)
        return _only(speech, self._has_room, "too short for their words")

    def batches(self, speech: Splits) -> list[list[Draw]]:
        """Encode every batch of the run into the cache, and return the batches."""
        batches = self.recipe.batches_of(speech.train)
        for _ in each_encoded(_augmented(batches), self.taps):
            pass
        return batches

    def _scored(self, examples: Sequence[Example]) -> Iterator[tuple[Example, Floats]]:
        for draw, tapped in each_encoded(list(map(Draw, examples)), self.taps):
            scores = as_floats(tapped.log_probs)
            yield draw.example, self.top.subword_scores(scores) if len(scores) else scores

    def _has_room(self, example: Example) -> bool:
        needed = max(1, frames_needed(self.top.labels(example.text)))
        return len(self.taps(Draw(example)).states) >= needed

    def _check_room(self, scored: float, unscored: float, weights: int) -> None:
        """Check the disk for `weights`, and for seconds of states with and without scores."""
        encoder = self.taps.encoder
        labels = len(encoder.subwords.pieces) if encoder.subwords else 0
        values = (scored * labels + (scored + unscored) * encoder.dim) / encoder.frame_seconds
        graph = 1.25 * sum(map(math.prod, encoder.shapes(self.taps.layers).values()))
        in_folder = BYTES_PER_WEIGHT * weights + MODEL_BYTES
        check_disk({cache_folder(): 2 * values + graph + ROWS_BYTES, self.folder: in_folder})

    def _foretell(
        self,
        speech: Splits,
        batches: Sequence[Sequence[Draw]],
        plain: float,
        augmented: float,
        updates: LearnedUpdates,
    ) -> None:
        """Log how long the run will take, with `plain` and `augmented` seconds left to encode."""
        encoder, layers, recipe = self.taps.encoder, self.taps.layers, self.recipe
        noise = np.random.default_rng(0).normal(0, 0.1, PROBE_SECONDS * SAMPLE_RATE).astype("f4")
        encoding = _timed(lambda: encoder.tap(noise, layers))
        states = torch.randn(round(PROBE_SECONDS / encoder.frame_seconds), encoder.dim)
        training = _timed(lambda: self.top([states] * 2, updates)[1].sum().backward()) / 2

        drawn = _seconds(draw.example for draw in chain(*batches))
        shared = encoding * (plain + augmented * (1 - layers / encoder.depth)) + training * drawn
        reports = 2 + len(batches) // recipe.batches // recipe.report_every
        judging = reports * training / 2 * _seconds(sample_of(speech.dev))
        ending = 2 * encoding * _seconds(speech.dev) + DECODING_SECONDS * len(speech.dev)
        log.info(
            "fine-tuning %d of %d layers on %.1f minutes of speech; the whole run takes %s",
            *(layers, encoder.depth, _seconds(speech.train) / 60),
            in_words(shared / distributed.size() + judging + ending),
        )


def _only(speech: Splits, keeps: Callable[[Example], bool], reason: str) -> Splits:
    kept = [keeps(example) for example in speech.train]
    pairs = zip(speech.train, kept, strict=True)
    report_left_out([example.utterance.id for example, stays in pairs if not stays], reason)
    if not any(kept):
        raise InputError("no utterance is left to train on")
    return replace(speech, train=list(compress(speech.train, kept)))


def _augmented(batches: Iterable[Iterable[Draw]]) -> list[Draw]:
    return [draw for draw in dict.fromkeys(chain(*batches)) if draw.augmentation]


def _seconds(examples: Iterable[Example]) -> float:
    return sum(seconds_of(example.utterance) for example in examples)


def _timed(work: Callable[[], object]) -> float:
    """Seconds of work for a second of audio. The first call, which loads weights, is not timed."""
    work()
    started = time.monotonic()
    work()
    return (time.monotonic() - started) / PROBE_SECONDS
