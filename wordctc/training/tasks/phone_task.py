"""The task that trains a phone layer on a frozen encoder's low states."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor

from wordctc.encoders.frame_cache import cached_low_states
from wordctc.encoders.parakeet import Parakeet
from wordctc.errors import InputError
from wordctc.model.folder import write_trained
from wordctc.nn.losses import ctc_loss
from wordctc.nn.phone_network import PhoneNetwork
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.recognition.loading import load
from wordctc.settings import Count, OneOrMore
from wordctc.text.spelling import ENGLISH_LETTERS, plain_words
from wordctc.training.data import Batches, Example, read_examples, readable, silent, usable
from wordctc.training.distortion import Distortion
from wordctc.training.recipe import Recipe
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.pronouncing import COLUMNS, likeliest

FRAME_SLOTS = 3  # outputs for a frame of 80 ms, in which fast speech has two phones
SAMPLED = 100  # utterances that give the states' mean and deviation


@dataclass(frozen=True, kw_only=True)
class PhoneRecipe(Recipe):
    """`docs/training.md` explains the keys."""

    train: OneOrMore
    init: str = "default"
    noisy: OneOrMore = ()
    dev: OneOrMore = ()
    batch_size: Count = 12
    input_dropout: float = 0.15
    network: NetworkConfig = field(default_factory=lambda: NetworkConfig(dropout=0.1))


class PhoneTask:
    """Trains a phone layer by CTC, and saves the model `init` with it."""

    def __init__(self, recipe: PhoneRecipe, folder: Path) -> None:
        self.recipe = recipe
        self.model = load(None if recipe.init == "default" else recipe.init, recipe.device)
        if not isinstance(encoder := self.model.encoder, Parakeet):
            raise InputError(f"{recipe.init}: a phone layer needs a Parakeet encoder")
        self.states = lambda e: cached_low_states(encoder, e.utterance, e.distortion)
        train = read_examples(recipe.train) + read_examples(recipe.noisy, Distortion())
        self.batches = self._batches(train)
        sample = self.batches.by_length[:: max(1, len(self.batches.usable) // SAMPLED)]
        self.dev = self._batches(read_examples(recipe.dev)).usable if recipe.dev else sample
        states = torch.from_numpy(np.vstack(list(map(self.states, sample))))
        self.module = PhoneNetwork(states.shape[1], FRAME_SLOTS, recipe.network).to(recipe.device)
        self.module.mean.copy_(states.mean(dim=0))
        self.module.deviation.copy_(states.std(dim=0).nan_to_num(1).clamp(min=1e-2))

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        states, lengths, examples = self.batches.draw(random)
        states = states.to(self.recipe.device)
        dropped = torch.rand_like(states[:, :1]) < self.recipe.input_dropout  # whole channels
        log_probs = self.module(torch.where(dropped, self.module.mean, states), lengths)
        return ctc_loss(log_probs, FRAME_SLOTS * lengths, [_phones(e, random) for e in examples])

    def report(self) -> str:
        layer, errors, total = PhoneModel(self.module.to_bytes()), 0, 0
        for example in self.dev:
            best = layer(self.states(example)).argmax(axis=1)
            decoded = best[(np.diff(best, prepend=0) != 0) & (best != 0)].tolist()
            said = _phones(example)
            errors, total = errors + Levenshtein.distance(said, decoded), total + len(said)
        speech = "dev" if self.recipe.dev else "training speech"
        return f"phone errors on {speech} {errors / total:.1%}"

    def save(self, folder: Path) -> None:
        self.model.phones = PhoneModel(self.module.to_bytes())
        write_trained(folder, self.model.files())

    def _batches(self, examples: Sequence[Example]) -> Batches:
        english = usable(list(dict.fromkeys(examples)), _not_english)
        return Batches(readable(english, self.states), self.recipe.batch_size, self.states, silent)


def _not_english(example: Example) -> str | None:
    letters = "".join(plain_words(example.text))
    is_english = letters and not letters.strip(ENGLISH_LETTERS)
    return None if is_english else "with digits or foreign letters"


def _phones(example: Example, random: np.random.Generator | None = None) -> list[int]:
    """The text's phones, by each word's first pronunciation, or by one drawn with `random`."""
    words = likeliest(plain_words(example.text))
    chosen = (ways[random.integers(len(ways)) if random else 0] for ways in words)
    return [COLUMNS[phone] for phones in chosen for phone in phones]
