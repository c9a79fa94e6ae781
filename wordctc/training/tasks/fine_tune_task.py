"""The task that fine-tunes an encoder's top layers, its CTC layer and the word head together."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, pairwise, starmap
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.encoders.tunable import Tunable
from wordctc.errors import UsageError
from wordctc.metrics.wer import word_errors
from wordctc.model.folder import write_trained
from wordctc.model.word_ctc import frames_needed
from wordctc.nn.forward import as_floats
from wordctc.nn.losses import ctc_loss
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.training.best_weights import BestWeights
from wordctc.training.data import Example, encoded
from wordctc.training.hard_negatives import HardNegatives
from wordctc.training.loop import DevReport
from wordctc.training.preparation import Preparation, sample_of
from wordctc.training.significance import chance_of_gain
from wordctc.training.summary import RunSummary
from wordctc.training.taps import Draw, Tapped, Taps, batched
from wordctc.training.tasks.ctc_task import FRAMES_MULTIPLE
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.starting_model import HeadRecipe, model_folder, starting_model

NOT_KEPT = (
    "The model keeps its old weights: the best checkpoint's WER of {wer:.2f}% is no gain beyond "
    "chance (p = {chance:.2f}). Try more speech, a larger dev set or a lower learning_rate. To "
    "keep that checkpoint anyway, run the same command with significance=1."
)


class FineTuneTask:
    """Fine-tunes a model. Its character RNN stays fixed, so no word's row changes."""

    def __init__(self, recipe: FineTuneRecipe, folder: Path) -> None:
        self.recipe, start = recipe, load(model_folder(recipe.init), recipe.device)
        encoder = _tunable(start, recipe.init)
        self.updates = recipe.updates_for(encoder, start.updates).to(recipe.device)
        self.taps = Taps(encoder, self.updates.config.layers)
        self.top = encoder.top(self.taps.layers, recipe.dtype)
        preparation = Preparation(recipe, self.taps, self.top, folder)
        self.speech = speech = preparation.speech(self.updates, start.head)
        self.batches = preparation.batches(speech)
        self.steps = math.ceil(len(self.batches) / recipe.batches)

        adapting = HeadRecipe(train=recipe.train, init=recipe.init, device=recipe.device)
        self.head, self.model = starting_model(adapting, speech.train, speech.dev, folder)
        head = self.head.requires_grad_(False)
        head.row_tables().on_disk = True  # they are the rows that the saved model will have
        self.negatives = HardNegatives(head) if head.rows.mode == "tied" else None
        self.module = nn.ModuleDict({"updates": self.updates, "head": head.spoken.requires_grad_()})
        self.best = BestWeights(self.module, recipe.guard)
        self.memory = self.best.memory

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        draws = self.batches[number % len(self.batches)]
        tapped, texts = list(map(self.taps, draws)), [draw.example.text for draw in draws]
        hidden, log_probs = self._run(tapped)
        labels = [self.top.labels(text) for text in texts]
        lengths = [len(each.states) for each in tapped]
        padded = pad_sequence(list(log_probs.split(lengths)), batch_first=True)
        loss = ctc_loss(padded, torch.tensor(lengths), labels, self.top.blank)
        return loss + self._head_loss(self._frames(tapped, hidden, log_probs), texts, random)

    def report(self) -> DevReport:
        wer = self.best.measure(self._quick_wer)
        return DevReport(f"{self.speech.dev_name} WER {wer:.2f}%", wer)

    def save(self, folder: Path) -> RunSummary:
        """Write the best checkpoint's model if it gains beyond chance, and otherwise `init`."""
        self.best.restore()
        recipe, dev = self.recipe, self.speech.dev
        del self.top, self.taps  # the whole encoders need their memory
        start = partial(load, model_folder(recipe.init), recipe.device)
        before = _transcribed(start(), dev)
        config, phones, updates = (
            self.model.encoder_config,
            self.model.phones,
            self.updates.stored(),
        )
        model = Recognizer(self.head.cpu(), config, recipe.device, phones=phones, updates=updates)
        after, note = _transcribed(model, dev), ""
        chance = chance_of_gain(before, after, math.ceil(self.steps / recipe.report_every))
        if chance > recipe.significance:
            note = NOT_KEPT.format(wer=word_errors(after).wer, chance=chance)
            model, after = start(), before
        write_trained(folder, model.files())
        return RunSummary(after, self.speech.dev_name == "dev", word_errors(before).wer, note)

    @torch.no_grad()
    def _quick_wer(self) -> float:
        """The dev WER from the cached states. It differs from `transcribe` only by rounding."""
        decoder, pairs = self.model.decoder(Options()), []
        for draws in batched(map(Draw, sample_of(self.speech.dev)), self.recipe.batch_seconds):
            tapped = list(map(self.taps, draws))
            for draw, chunks in zip(draws, self._frames(tapped, *self._run(tapped)), strict=True):
                parts = (decoder(frames).text for frames in chunks)
                pairs.append((draw.example.text, " ".join(parts)))
        return word_errors(pairs).wer

    def _run(self, tapped: Sequence[Tapped]) -> tuple[Tensor, Tensor]:
        """Hidden states (frames, dim) and log-probabilities (frames, labels)."""
        chunks = [chunk for each in tapped for chunk in each.chunks]
        silence = torch.zeros(1, self.taps.encoder.dim)  # in case every line is silent
        hidden, log_probs = self.top(chunks or [silence], self.updates)
        return (hidden, log_probs) if chunks else (hidden[:0], log_probs[:0])

    def _frames(
        self, tapped: Sequence[Tapped], hidden: Tensor, log_probs: Tensor
    ) -> Iterator[list[Frames]]:
        """Yield each utterance's chunks. The head follows the encoder, and sends it no gradient."""
        states, scores = as_floats(hidden), as_floats(log_probs)
        times, first = np.arange(len(states), dtype=float), 0
        for each in tapped:
            edges = list(accumulate(each.sizes.tolist(), initial=first))
            spans, first = starmap(slice, pairwise(edges)), edges[-1]
            yield [Frames(states[s], self.top.subword_scores(scores[s]), times[s]) for s in spans]

    def _head_loss(
        self, utterances: Iterable[list[Frames]], texts: Sequence[str], random: np.random.Generator
    ) -> Tensor | float:
        """The word head's loss, on the utterances that have enough frames for their words."""
        head, config, inputs, said = self.head, self.model.encoder_config, [], []
        for chunks, text in zip(utterances, texts, strict=True):
            frames, _ = head_input(config, self.taps.encoder, Frames.join(chunks))
            room = head.spoken.lengths(torch.tensor(len(frames)))
            if room >= max(1, frames_needed(head.targets(text))):
                inputs.append(torch.from_numpy(frames))
                said.append(text)
        if not (words := " ".join(said).split()):
            return 0.0
        padded, lengths = pad_sequence(inputs, batch_first=True), torch.tensor([*map(len, inputs)])
        padded = nn.functional.pad(padded, (0, 0, 0, -padded.shape[1] % FRAMES_MULTIPLE))
        negatives = self.negatives.around(words, random) if self.negatives else ()
        return head.loss(padded.to(self.recipe.device), lengths, said, negatives)


def _tunable(start: Recognizer, name: str) -> Tunable:
    encoder = start.encoder
    if not (isinstance(encoder, Tunable) and encoder.depth and encoder.subwords):
        raise UsageError(
            f"the encoder of {name} cannot be fine-tuned, as Parakeet CTC and wav2vec 2.0 with a "
            "CTC layer can; `wordctc train adapt` trains its head alone"
        )
    return encoder


def _transcribed(model: Recognizer, dev: Sequence[Example]) -> list[tuple[str, str]]:
    """Each utterance's reference and hypothesis."""
    decoder = model.decoder(Options())
    return [(e.text, decoder(frames).text) for e, frames in encoded(dev, model.encoder)]
