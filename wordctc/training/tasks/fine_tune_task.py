"""The task that fine-tunes an encoder's top layers, its CTC layer and the word head together."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from wordctc.audio import SAMPLE_RATE
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.encoders.tunable import Tunable
from wordctc.errors import UsageError
from wordctc.metrics.wer import word_errors
from wordctc.model.folder import write_trained
from wordctc.nn.forward import Floats, as_floats
from wordctc.nn.losses import ctc_loss, frames_needed
from wordctc.progress import track
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.runtime.cache import cache_folder
from wordctc.training import distributed
from wordctc.training.data import (
    Example,
    check_disk,
    padded,
    readable,
    seconds_of,
    uncached_seconds,
    usable,
)
from wordctc.training.hard_negatives import HardNegatives
from wordctc.training.loop import DevReport
from wordctc.training.selection import BestWeights, chance_of_gain
from wordctc.training.speech import LONGEST_LINE_SECONDS, Splits
from wordctc.training.summary import RunSummary, TextPairs
from wordctc.training.taps import Taps
from wordctc.training.tasks.fine_tune_recipe import FineTuneRecipe, batched
from wordctc.training.tasks.starting_model import HeadRecipe, model_folder, starting_model

log = logging.getLogger(__name__)

MOST_MEASURED = 600  # the lines of dev that choose the best checkpoint
PROBE_SECONDS = 5  # of noise, on which this machine's speed is measured
DECODING_SECONDS = 0.2  # for all the searches of one line of dev
# A checkpoint has each weight, its best value and AdamW's two means, and is briefly there twice.
BYTES_PER_WEIGHT = 2 * 4 * 4
MODEL_BYTES = 100e6  # the saved model, and the word head's share of the checkpoints
ROWS_BYTES = 300e6  # in the cache, for a lexicon that has gained words

NOT_KEPT = (
    "The model keeps its old weights: the best checkpoint's WER of {wer:.2f}% is no gain beyond "
    "chance (p = {chance:.2f}). Try more speech, a larger dev set or a lower learning_rate. To "
    "keep that checkpoint anyway, run the same command with significance=1."
)


class FineTuneTask:
    """Fine-tunes a model. Its character RNN stays fixed, so no word's row changes."""

    def __init__(self, recipe: FineTuneRecipe, folder: Path) -> None:
        self.recipe, start = recipe, load(model_folder(recipe.init), recipe.device)
        encoder = start.encoder
        if not (isinstance(encoder, Tunable) and encoder.depth and encoder.subwords):
            raise UsageError(
                f"the encoder of {recipe.init} cannot be fine-tuned, as Parakeet CTC and wav2vec "
                "2.0 with a CTC layer can; `wordctc train adapt` trains its head alone"
            )
        self.updates = recipe.updates_for(encoder, start.updates).to(recipe.device)
        self.taps = Taps(encoder, self.updates.config.layers)
        self.top = encoder.top(self.taps.layers, recipe.dtype)
        self.speech = speech = self._read_speech(start.head.added.alphabet, folder)
        self.batches = recipe.batches_of(speech.train)
        self.steps = math.ceil(len(self.batches) / recipe.batches)
        augmented = [e for e in dict.fromkeys(chain(*self.batches)) if e.distortion]
        readable(augmented, self.taps)  # fills the cache, so that no step has to encode

        adapting = HeadRecipe(train=recipe.train, init=recipe.init, device=recipe.device)
        self.head, self.model = starting_model(adapting, speech.train, speech.dev, folder)
        head = self.head.requires_grad_(False)
        head.cache_rows_on_disk()  # they are the rows that the saved model will have
        self.negatives = HardNegatives(head)
        self.module = nn.ModuleDict({"updates": self.updates, "head": head.spoken.requires_grad_()})
        self.best = BestWeights(self.module, recipe.guard)
        self.memory = self.best.memory

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        batch = self.batches[number % len(self.batches)]
        log_probs, chunks = self._run(batch)
        frames, texts = list(map(Frames.join, chunks)), [example.text for example in batch]
        labels, lengths = list(map(self.top.labels, texts)), list(map(len, frames))
        by_utterance = pad_sequence(list(log_probs.split(lengths)), batch_first=True)
        loss = ctc_loss(by_utterance, torch.tensor(lengths), labels, self.top.blank)
        return loss + self._head_loss(frames, texts, random)

    def report(self) -> DevReport:
        wer = self.best.measure(self._quick_wer)
        return DevReport(f"{self.speech.dev_name} WER {wer:.2f}%", wer)

    def save(self, folder: Path) -> RunSummary:
        """Write the best checkpoint's model if it gains beyond chance, and otherwise `init`."""
        self.best.restore()
        recipe, dev = self.recipe, self.speech.dev
        del self.top, self.taps  # frees memory for the two whole encoders
        before = _transcribed(load(model_folder(recipe.init), recipe.device), dev)
        config, phones = self.model.encoder_config, self.model.phones
        updates = self.updates.stored()
        model = Recognizer(self.head.cpu(), config, recipe.device, phones=phones, updates=updates)
        after, note = _transcribed(model, dev), ""
        chance = chance_of_gain(before, after, math.ceil(self.steps / recipe.report_every))
        if chance > recipe.significance:
            note = NOT_KEPT.format(wer=word_errors(after).wer, chance=chance)
            model, after = load(model_folder(recipe.init)), before
        write_trained(folder, model.files())
        return RunSummary(after, self.speech.dev_name == "dev", word_errors(before).wer, note)

    def _read_speech(self, alphabet: str, folder: Path) -> Splits:
        """Say what the run costs, then encode the usable lines and spell their texts as said."""
        recipe, taps = self.recipe, self.taps
        speech = Splits.read(recipe.train, recipe.dev, recipe.hold_out)
        speech = replace(speech, train=usable(speech.train, _too_long))
        self._check_costs(speech, folder)
        speech = speech.each(lambda examples: readable(examples, taps))
        speech = speech.as_said(alphabet, folder, taps.encoder.subwords, self._subword_scores)
        return replace(speech, train=usable(speech.train, self._too_short))

    def _check_costs(self, speech: Splits, folder: Path) -> None:
        """Refuse a run that the disks have no room for, or else log how long it will take."""
        recipe, taps, updates = self.recipe, self.taps, self.updates
        encoder, layers, batches = taps.encoder, taps.layers, recipe.batches_of(speech.train)
        drawn, dev = list(chain(*batches)), _seconds(speech.dev)
        # The seconds left to encode. At the end, the old and the new model encode dev once more.
        plain = uncached_seconds(taps.name, speech.train + speech.dev)
        augmented = uncached_seconds(taps.name, (e for e in drawn if e.distortion))

        labels = len(encoder.subwords.pieces) if encoder.subwords else 0
        values = (plain + 2 * dev) * (labels + encoder.dim) + augmented * encoder.dim
        graph = 1.25 * sum(map(math.prod, encoder.shapes(layers).values()))
        in_cache = 2 * values / encoder.frame_seconds + graph + ROWS_BYTES
        in_folder = BYTES_PER_WEIGHT * sum(w.numel() for w in updates.parameters()) + MODEL_BYTES
        check_disk({cache_folder(): in_cache, folder: in_folder})

        noise = np.random.default_rng(0).normal(0, 0.1, PROBE_SECONDS * SAMPLE_RATE).astype("f4")
        encoding = _timed(lambda: encoder.tap(noise, layers))
        states = torch.randn(round(PROBE_SECONDS / encoder.frame_seconds), encoder.dim)
        training = _timed(lambda: self.top([states] * 2, updates)[1].sum().backward()) / 2
        shared = encoding * (plain + augmented * (1 - layers / encoder.depth))
        shared += training * _seconds(drawn)
        reports = 2 + len(batches) // recipe.batches // recipe.report_every
        measuring = reports * training / 2 * dev * min(1, MOST_MEASURED / len(speech.dev))
        ending = 2 * encoding * dev + DECODING_SECONDS * len(speech.dev)
        minutes = max(2, (shared / distributed.size() + measuring + ending) / 60)
        log.info(
            "fine-tuning %d of %d layers on %.1f minutes of speech; the whole run takes about %s",
            *(layers, encoder.depth, _seconds(speech.train) / 60),
            f"{minutes:.0f} minutes" if minutes < 120 else f"{minutes / 60:.0f} hours",
        )

    def _subword_scores(self, example: Example) -> Floats:
        scores = self.taps(example).log_probs
        return self.top.subword_scores(scores) if len(scores) else scores

    def _too_short(self, example: Example) -> str | None:
        frames, labels = len(self.taps(example).log_probs), self.top.labels(example.text)
        return "too short for their words" if frames < max(1, frames_needed(labels)) else None

    @torch.no_grad()
    def _quick_wer(self) -> float:
        """The dev WER from the cached states. It differs from `transcribe` only by rounding."""
        decoder, pairs = self.model.decoder(Options()), []
        sample = self.speech.dev[:: math.ceil(len(self.speech.dev) / MOST_MEASURED)]
        for batch in batched(sample, self.recipe.batch_seconds):
            for example, chunks in zip(batch, self._run(batch)[1], strict=True):
                pairs.append((example.text, " ".join(decoder(frames).text for frames in chunks)))
        return word_errors(pairs).wer

    def _run(self, batch: Sequence[Example]) -> tuple[Tensor, list[list[Frames]]]:
        """Return all the log-probabilities (frames, labels), and each example's chunks.

        The chunks are detached, so that the head's loss trains only the head.
        """
        tapped = [self.taps(example).chunks for example in batch]
        silence = torch.zeros(1, self.taps.encoder.dim)  # in case every line is silent
        chunks = list(chain(*tapped)) or [silence]
        hidden, log_probs = self.top(chunks, self.updates)
        sizes = list(map(len, chunks))
        frames = map(self._frames, hidden.split(sizes), log_probs.split(sizes))
        return log_probs, [list(islice(frames, len(each))) for each in tapped]

    def _frames(self, hidden: Tensor, log_probs: Tensor) -> Frames:
        scores = self.top.subword_scores(as_floats(log_probs))
        return Frames(as_floats(hidden), scores, np.arange(len(hidden), dtype=float))

    def _head_loss(
        self, utterances: Sequence[Frames], texts: Sequence[str], random: np.random.Generator
    ) -> Tensor | float:
        """The word head's loss, on the utterances that have enough frames for their words."""
        config, inputs, said = self.model.encoder_config, [], []
        for encoded, text in zip(utterances, texts, strict=True):
            frames, _ = head_input(config, self.taps.encoder, encoded)
            if self.head.has_room(len(frames), text):
                inputs.append(frames)
                said.append(text)
        return self.negatives.ctc_loss(*padded(inputs), said, random) if any(said) else 0.0


def _too_long(example: Example) -> str | None:
    reason = f"of over {LONGEST_LINE_SECONDS} s; give each part an offset and a duration"
    return reason if seconds_of(example.utterance) > LONGEST_LINE_SECONDS else None


def _transcribed(model: Recognizer, dev: Sequence[Example]) -> TextPairs:
    decoder = model.decoder(Options())
    return [(e.text, decoder(e.frames(model.encoder)).text) for e in track(dev, "transcribing")]


def _seconds(examples: Iterable[Example]) -> float:
    return sum(seconds_of(example.utterance) for example in examples)


def _timed(work: Callable[[], object]) -> float:
    """Seconds of work for a second of audio. The first call, which loads weights, is not timed."""
    work()
    started = time.monotonic()
    work()
    return (time.monotonic() - started) / PROBE_SECONDS
