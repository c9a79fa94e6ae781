"""The task that fine-tunes an encoder's top layers, its CTC layer and the word head together."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise, starmap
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
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.training.best_weights import BestWeights
from wordctc.training.data import Example, encoded
from wordctc.training.hard_negatives import HardNegatives
from wordctc.training.loop import Report
from wordctc.training.preparation import Preparation, sample_of
from wordctc.training.summary import Evaluation
from wordctc.training.taps import Draw, Tapped, Taps, batched
from wordctc.training.tasks.ctc_task import FRAMES_MULTIPLE
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe
from wordctc.training.tasks.starting_model import HeadRecipe, model_folder, starting_model


class FineTuneTask:
    """The character RNN stays as it is, and with it every word's row, added words' too."""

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
        loss = nn.functional.ctc_loss(
            pad_sequence(list(log_probs.split(lengths))),
            torch.tensor(list(chain(*labels)), dtype=torch.long, device=log_probs.device),
            torch.tensor(lengths),
            torch.tensor(list(map(len, labels))),
            self.top.blank,
            reduction="sum",
            zero_infinity=True,  # faster speech may no longer have room for its text
        )
        frames = self._frames(tapped, hidden, log_probs)
        return loss / max(1, sum(map(len, labels))) + self._head_loss(frames, texts, random)

    def report(self) -> Report:
        wer = self.best.judge(self._quick_wer)
        return Report(f"{self.speech.dev_name} WER {wer:.2f}%", wer)

    def save(self, folder: Path) -> Evaluation:
        """The best weights, with WER before and after as the two models' folders give it."""
        self.best.restore()
        head, config, device = self.head.cpu(), self.model.encoder_config, self.recipe.device
        del self.top, self.taps  # their memory is wanted for the whole encoders
        before = _transcribed(load(model_folder(self.recipe.init), device), self.speech.dev)
        model = Recognizer(
            head, config, device, phones=self.model.phones, updates=self.updates.stored()
        )
        after = _transcribed(model, self.speech.dev)
        held_out = self.speech.dev_name == "dev"
        write_trained(folder, model.files())
        return Evaluation(word_errors(after).wer, after, held_out, word_errors(before).wer)

    @torch.no_grad()
    def _quick_wer(self) -> float:
        """From the cached states: as `transcribe` would have it, but for rounding."""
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
        silence = torch.zeros(1, self.taps.encoder.dim)  # stands in where no line has any sound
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
        """On the utterances for whose words the encoder gave enough frames."""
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
