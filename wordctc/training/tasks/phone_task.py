"""The task that trains a phone layer on a frozen encoder's low states."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein
from torch import Tensor, nn

from wordctc.encoders.frame_cache import cached_low_states
from wordctc.encoders.protocol import Deep
from wordctc.errors import InputError
from wordctc.model.folder import write_trained
from wordctc.nn.losses import ctc_loss
from wordctc.nn.phone_network import PhoneNetwork
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.recognition.loading import load
from wordctc.settings import OneOrMore, require_positive
from wordctc.text.spelling import ENGLISH_LETTERS, plain_words
from wordctc.training.data import (
    Example,
    draw_neighbours,
    each_encoded,
    read_examples,
    report_left_out,
)
from wordctc.training.distortion import Distortion
from wordctc.training.recipe import Recipe
from wordctc.vocabulary.phone_model import PhoneModel
from wordctc.vocabulary.pronouncing import COLUMNS, likeliest

SLOTS = 3  # outputs for a frame of 80 ms, in which fast speech has two phones
SAMPLED = 100  # utterances that give the states' mean and deviation


@dataclass(frozen=True, kw_only=True)
class PhoneRecipe(Recipe):
    """`docs/training.md` explains the keys."""

    init: str = "default"
    train: OneOrMore
    noisy: OneOrMore = ()
    dev: OneOrMore = ()
    batch_size: int = 12
    input_dropout: float = 0.15
    network: NetworkConfig = field(default_factory=lambda: NetworkConfig(dropout=0.1))

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "batch_size")


class PhoneTask:
    """Trains a phone layer by CTC, and saves the model `init` with it."""

    def __init__(self, recipe: PhoneRecipe, folder: Path) -> None:
        self.recipe = recipe
        self.model = load(None if recipe.init == "default" else recipe.init, recipe.device)
        if not isinstance(self.model.encoder, Deep):
            raise InputError(f"{recipe.init}: a phone layer needs a Parakeet encoder")
        examples = read_examples(recipe.train) + read_examples(recipe.noisy, Distortion())
        self.train, self.dev = self._usable(examples), self._usable(read_examples(recipe.dev))
        if not self.train:
            raise InputError("no utterance is left to train on")
        every = max(1, len(self.train) // SAMPLED)
        states = torch.cat([self._states(example) for example in self.train[::every]])
        self.module = PhoneNetwork(states.shape[1], SLOTS, recipe.network).to(recipe.device)
        self.module.mean.copy_(states.mean(dim=0))
        self.module.deviation.copy_(states.std(dim=0).nan_to_num(1).clamp(min=1e-2))

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        examples = draw_neighbours(self.train, self.recipe.batch_size, random)
        states = list(map(self._states, examples))
        padded = nn.utils.rnn.pad_sequence(states, batch_first=True).to(self.recipe.device)
        hidden = torch.rand_like(padded[:, :1]) < self.recipe.input_dropout  # whole channels
        lengths = torch.tensor(list(map(len, states)))
        log_probs = self.module(torch.where(hidden, self.module.mean, padded), lengths)
        return ctc_loss(log_probs, SLOTS * lengths, [_phones(each, random) for each in examples])

    def report(self) -> str:
        layer, errors, total = PhoneModel(self.module.to_bytes()), 0, 0
        for example in self.dev or self.train[:: max(1, len(self.train) // SAMPLED)]:
            best = layer(self._states(example).numpy()).argmax(axis=1)
            decoded = best[(np.diff(best, prepend=0) != 0) & (best != 0)].tolist()
            said = _phones(example)
            errors, total = errors + Levenshtein.distance(said, decoded), total + len(said)
        return f"phone errors on {'dev' if self.dev else 'training speech'} {errors / total:.1%}"

    def save(self, folder: Path) -> None:
        self.model.phones = PhoneModel(self.module.to_bytes())
        write_trained(folder, self.model.files())

    def _states(self, example: Example) -> Tensor:
        states = cached_low_states(self.model.encoder, example.utterance, example.distortion)
        return torch.from_numpy(states).float()

    def _usable(self, examples: Sequence[Example]) -> list[Example]:
        """The examples whose text is in English letters alone, the shortest first."""
        unread = [e for e in examples if not _is_english(e.text)]
        report_left_out([e.utterance.id for e in unread], "with digits or foreign letters")
        readable = [example for example in examples if _is_english(example.text)]
        sizes = dict(each_encoded(readable, lambda example: len(self._states(example))))
        return sorted(filter(sizes.get, sizes), key=sizes.__getitem__)


def _is_english(text: str) -> bool:
    letters = "".join(plain_words(text))
    return bool(letters) and not letters.strip(ENGLISH_LETTERS)


def _phones(example: Example, random: np.random.Generator | None = None) -> list[int]:
    """The text's phones, by each word's first pronunciation, or by one drawn with `random`."""
    words = likeliest(plain_words(example.text))
    chosen = (ways[random.integers(len(ways)) if random else 0] for ways in words)
    return [COLUMNS[phone] for phones in chosen for phone in phones]
