"""The task that trains a recogniser: CTC on real speech, and spliced words between."""

import logging
import random as stdlib_random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.head_input import head_input
from wordctc.errors import UsageError
from wordctc.metrics.wer import word_errors
from wordctc.model.folder import HeadConfig, write_trained
from wordctc.nn.forward import Floats
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options
from wordctc.settings import Count, OneOrMore, Share, require
from wordctc.text.spelling import ENGLISH_LETTERS, words_of
from wordctc.training.curves import read_curves
from wordctc.training.data import Batches, Example, encoded
from wordctc.training.hard_negatives import HardNegatives
from wordctc.training.loop import DevReport
from wordctc.training.speech import Splits
from wordctc.training.splicing import SpliceConfig, Splicer
from wordctc.training.summary import RunSummary
from wordctc.training.tasks.starting_model import DEFAULT, HeadRecipe, starting_model

log = logging.getLogger(__name__)

REGULARISATION = 0.25
SHOWN_TRANSCRIPTS = 2


@dataclass(frozen=True, kw_only=True)
class CtcRecipe(HeadRecipe):
    """`docs/training.md` explains the keys."""

    noisy: OneOrMore = ()
    splice: SpliceConfig | None = None
    regularisation: Share | None = None  # λ, for regularised rows
    negatives_every: Count = 500  # steps between finding each word's nearest again

    def __post_init__(self) -> None:
        super().__post_init__()
        used = self.head.rows == "regularised" if self.head else bool(self.init)
        require(used or self.regularisation is None, "regularisation has no effect on these rows")
        if self.splice and self.head:
            _require_spliceable(self.head)

    @property
    def needs_subwords(self) -> bool:
        return self.splice is not None or super().needs_subwords


class CtcTask:
    """Trains a `WordCTC` on a frozen encoder's cached frames."""

    def __init__(self, recipe: CtcRecipe, folder: Path) -> None:
        self.recipe, speech = recipe, _read_speech(recipe, folder)
        self.module, self.recognizer = starting_model(recipe, speech.train, speech.dev, folder)
        self.splicer, self.negatives = self._splicer(), HardNegatives(self.module)
        self.memory = self.negatives.memory
        self.config, self.encoder = self.recognizer.encoder_config, self.recognizer.encoder
        self.speech = speech.each(lambda examples: encoded(examples, self.encoder))
        self.batches = Batches(self.speech.train, recipe.batch_size, self._inputs, self._fault)
        if self.splicer:
            for example in self.batches.usable:
                frames, text = example.frames(self.encoder), " ".join(words_of(example.text))
                inputs, kept = head_input(self.config, self.encoder, frames)
                self.splicer.collect(text, frames.log_probs, torch.from_numpy(inputs), kept)
        self._pairs: list[tuple[str, str]] = []  # references and hypotheses of the last report

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        head, recipe, negatives, splicer = self.module, self.recipe, self.negatives, self.splicer
        if number // recipe.batches % recipe.negatives_every == 0:
            negatives.refresh()
        if splicer and random.random() < splicer.config.share:
            words = negatives.around(negatives.draw(splicer.config.words, random), random)
            return splicer.splice(words, stdlib_random.Random(random.random())).loss(head)

        frames, lengths, examples = self.batches.draw(random)
        texts = [example.text for example in examples]
        loss = negatives.ctc_loss(frames, lengths, texts, random)
        if head.rows.mode != "regularised":
            return loss
        weight = REGULARISATION if recipe.regularisation is None else recipe.regularisation
        return (1 - weight) * loss + weight * head.rows.drift(words_of(" ".join(texts)))

    def report(self) -> DevReport:
        """Measure the word head's own WER, without rescoring."""
        decoder, self._pairs, steps = self.recognizer.decoder(Options(rescore=False)), [], 0.0
        for example in self.speech.dev:
            frames = example.frames(self.encoder)
            self._pairs.append((" ".join(words_of(example.text)), decoder(frames).text))
            steps += len(frames) / self.module.spoken.stride
        if not (words := sum(len(hypothesis.split()) for _, hypothesis in self._pairs)):
            log.warning(
                "the output is all blank; that is usual for the first few hundred steps. If it "
                "lasts, lower learning_rate and check that the texts match the audio"
            )
        shown = "".join(f"\n  said:  {r}\n  heard: {h}" for r, h in self._pairs[:SHOWN_TRANSCRIPTS])
        wer, blank = word_errors(self._pairs).wer, 1 - words / max(1, steps)
        return DevReport(f"{self.speech.dev_name} WER {wer:.2f}%, blank {blank:.0%}{shown}", wer)

    def save(self, folder: Path) -> RunSummary:
        write_trained(folder, self.recognizer.files())
        if not self._pairs:  # the steps had all been taken before this process began
            self.report()
        before = next((point.dev_wer for point in read_curves(folder) if point.step == 0), None)
        return RunSummary(self._pairs, self.speech.dev_name == "dev", before)

    def _splicer(self) -> Splicer | None:
        if self.recipe.splice is None:
            return None
        _require_spliceable(self.module.config)
        if (subwords := self.recognizer.encoder.subwords) is None:
            raise UsageError(f"splice needs a subword layer, and {self.recipe.init} has none")
        posteriors = self.recognizer.encoder_config.input != "hidden"
        return Splicer(subwords, self.recipe.splice, posteriors)

    def _inputs(self, example: Example) -> Floats:
        return head_input(self.config, self.encoder, example.frames(self.encoder))[0]

    def _fault(self, example: Example, frames: int) -> str | None:
        """Say why CTC cannot learn from an example, if it cannot."""
        head, words = self.module, words_of(example.text)
        if not head.has_room(frames, example.text):
            return "too short for their words"
        if head.rows.mode == "tied" and not all(word in head.lexicon.ids for word in words):
            return "with letters outside the model's alphabet"
        return None


def _read_speech(recipe: CtcRecipe, folder: Path) -> Splits:
    """Read the recipe's speech. If the alphabet is given, the texts are spelt out in it."""
    speech = Splits.read(recipe.train, recipe.dev, recipe.hold_out, recipe.noisy)
    if recipe.saved_model:
        start = load(recipe.saved_model, recipe.device)
        alphabet, encoder = start.head.added.alphabet, start.encoder
        if start.head.config.rows != "tied":  # stored rows can stand for words of any letters
            return speech
    elif recipe.lexicon == DEFAULT:
        config = (recipe.encoder or EncoderConfig()).pinned()
        alphabet, encoder = ENGLISH_LETTERS, config.open(recipe.device)
    else:
        return speech
    speech = speech.each(lambda examples: encoded(examples, encoder))
    return speech.as_said(alphabet, folder, encoder.subwords, lambda e: e.frames(encoder).log_probs)


def _require_spliceable(head: HeadConfig) -> None:
    fits = head.rows == "tied" and head.network.stride == 1
    require(fits, "splice needs tied rows and a head.network.stride of 1")
