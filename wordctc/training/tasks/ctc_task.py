"""The task that trains a recogniser: CTC on real speech, and spliced words between."""

import logging
import random as stdlib_random
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wordctc.encoders.head_input import head_input
from wordctc.errors import UsageError
from wordctc.metrics.wer import word_errors
from wordctc.model.folder import HeadConfig, write_trained
from wordctc.model.word_ctc import frames_needed
from wordctc.recognition.recognizer import Options
from wordctc.settings import OneOrMore, require, require_positive
from wordctc.text.spelling import words_of
from wordctc.training.data import Batches, Example, encoded, report_left_out
from wordctc.training.hard_negatives import HardNegatives
from wordctc.training.loop import DevReport
from wordctc.training.splicing import SpliceConfig, Splicer
from wordctc.training.summary import RunSummary
from wordctc.training.tasks.starting_model import HeadRecipe, read_speech, starting_model

log = logging.getLogger(__name__)

REGULARISATION = 0.25
FRAMES_MULTIPLE = 8  # so that a CPU compiles its kernels for only a few shapes
SHOWN_TRANSCRIPTS = 2


@dataclass(frozen=True, kw_only=True)
class CtcRecipe(HeadRecipe):
    """`docs/training.md` explains the keys."""

    noisy: OneOrMore = ()
    splice: SpliceConfig | None = None
    regularisation: float | None = None  # λ, for regularised rows
    negatives_every: int = 500  # steps between finding each word's nearest again

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "negatives_every")
        require((self.regularisation or 0) < 1, "regularisation must be below 1")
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
        self.recipe = recipe
        speech = read_speech(recipe, folder, recipe.noisy)
        examples, self.dev, self.dev_name = speech.train, speech.dev, speech.dev_name
        self.module, self.recognizer = starting_model(recipe, examples, self.dev, folder)
        self.splicer = self._splicer()
        self.negatives = HardNegatives(self.module) if self.module.rows.mode == "tied" else None
        self.memory = self.negatives.memory if self.negatives else {}
        self.batches = self._batches(examples)
        self._pairs: list[tuple[str, str]] = []  # of the last report

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        head, splice = self.module, self.recipe.splice
        if self.negatives and step % self.recipe.negatives_every == 0:
            self.negatives.refresh()
        if self.splicer and self.negatives and splice and random.random() < splice.share:
            words = self.negatives.around(self.negatives.draw(splice.words, random), random)
            return self.splicer.splice(words, stdlib_random.Random(random.random())).loss(head)

        frames, lengths, examples = self.batches.draw(random)
        texts = [example.text for example in examples]
        said = words_of(" ".join(texts))
        negatives = self.negatives.around(said, random) if self.negatives else ()
        frames = torch.nn.functional.pad(frames, (0, 0, 0, -frames.shape[1] % FRAMES_MULTIPLE))
        loss = head.loss(frames.to(self.recipe.device), lengths, texts, negatives)
        if head.rows.mode != "regularised":
            return loss
        weight = (
            REGULARISATION if self.recipe.regularisation is None else self.recipe.regularisation
        )
        return (1 - weight) * loss + weight * head.rows.drift(said)

    def report(self) -> DevReport:
        """The word head's own WER, without rescoring."""
        recognizer = self.recognizer
        decoder = recognizer.decoder(Options(rescore=False))
        pairs, words, steps = [], 0, 0.0
        for example, frames in encoded(self.dev, recognizer.encoder):
            result = decoder(frames)
            pairs.append((" ".join(words_of(example.text)), result.text))
            words += len(result.words)
            steps += len(frames) / self.module.spoken.stride
        self._pairs = pairs
        if not words:
            log.warning(
                "the output is all blank; that is usual for the first few hundred steps. If it "
                "lasts, lower learning_rate and check that the texts match the audio"
            )
        shown = "".join(
            f"\n  said:  {ref}\n  heard: {hyp}" for ref, hyp in pairs[:SHOWN_TRANSCRIPTS]
        )
        wer, blank = word_errors(pairs).wer, 1 - words / max(1, steps)
        return DevReport(f"{self.dev_name} WER {wer:.2f}%, blank {blank:.0%}{shown}", wer)

    def save(self, folder: Path) -> RunSummary:
        write_trained(folder, self.recognizer.files())
        if not self._pairs:  # the steps had all been taken before this process began
            self.report()
        return RunSummary(self._pairs, self.dev_name == "dev")

    def _splicer(self) -> Splicer | None:
        if self.recipe.splice is None:
            return None
        _require_spliceable(self.module.config)
        if (subwords := self.recognizer.encoder.subwords) is None:
            raise UsageError(f"splice needs a subword layer, and {self.recipe.init} has none")
        posteriors = self.recognizer.encoder_config.input != "hidden"
        return Splicer(subwords, self.recipe.splice, posteriors)

    def _batches(self, examples: list[Example]) -> Batches:
        """Encode the speech, leaving out what CTC cannot learn from, and feed the splicer."""
        encoder, config, head = self.recognizer.encoder, self.recognizer.encoder_config, self.module
        batches = Batches(encoder, config, self.recipe.batch_size)
        too_short, unspellable = [], []
        for example, frames in encoded(examples, encoder):
            inputs, kept = head_input(config, encoder, frames)
            words = head.targets(example.text)
            if head.spoken.lengths(torch.tensor(len(kept))) < max(1, frames_needed(words)):
                too_short.append(example.utterance.id)
            elif self.negatives and not all(word in head.lexicon.ids for word in words):
                unspellable.append(example.utterance.id)
            else:
                batches.add(example, len(kept))
                if self.splicer:
                    self.splicer.collect(
                        " ".join(words), frames.log_probs, torch.from_numpy(inputs), kept
                    )
        report_left_out(too_short, "too short for their words")
        batches.finish(unspellable, "with letters outside the model's alphabet")
        return batches


def _require_spliceable(head: HeadConfig) -> None:
    fits = head.rows == "tied" and head.network.stride == 1
    require(fits, "splice needs tied rows and a head.network.stride of 1")
