"""The task that matches a word head's spellings to the audio of words in their context."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.corpus.failures import Failures
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings.evaluation import word_of
from wordctc.encoders.head_input import head_input
from wordctc.encoders.protocol import Frames
from wordctc.errors import UsageError
from wordctc.metrics.discrimination import Pairs, cosine_distances
from wordctc.model.folder import write_trained
from wordctc.nn.forward import Ints
from wordctc.nn.losses import LossConfig, multiview_loss
from wordctc.settings import OneOrMore, require
from wordctc.text.spelling import words_of
from wordctc.training.data import Batches, Example, encoded, read_examples
from wordctc.training.segments import timed_segments, word_frames
from wordctc.training.tasks.starting_model import HeadRecipe, starting_model

REPORTED_BATCHES = 8


@dataclass(frozen=True, kw_only=True)
class MultiviewRecipe(HeadRecipe):
    """`docs/embeddings.md` explains the keys."""

    times: OneOrMore = ()  # CTMs or tables of word times, in place of forced alignment
    loss: LossConfig = field(default_factory=LossConfig)
    start_weight: float = 0.2  # of a loss on where words start, which lets the model transcribe


class Span(NamedTuple):
    """A word, and the head's frames from `first` up to `stop`."""

    word: str
    first: int
    stop: int


class MultiviewTask:
    """Trains both views of a `WordCTC`, for CTC training to start from (Settle et al. 2019)."""

    def __init__(self, recipe: MultiviewRecipe, folder: Path) -> None:
        self.recipe = recipe
        examples, dev = read_examples(recipe.train), read_examples(recipe.dev)
        self.module, self.recognizer = starting_model(recipe, examples, dev, folder)
        require(self.module.rows.mode == "tied", "multi-view training needs head.rows: tied")
        self.timed = _timed_words(recipe.times, examples + dev)
        self.spans: dict[Example, list[Span]] = {}
        self.batches = self._batches(examples)
        self.dev = self._batches(dev) if dev else self.batches

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        recipe, head = self.recipe, self.module
        spoken, said, timing = self._embed(self.batches, random)
        words, places = np.unique(said, return_inverse=True)
        labels, written = torch.tensor(places, device=recipe.device), head.rows(words.tolist())
        progress = number // recipe.batches / recipe.steps
        grounding = multiview_loss(spoken, written, labels, words.tolist(), recipe.loss, progress)
        return grounding + recipe.start_weight * timing

    @torch.no_grad()
    def report(self) -> str:
        """The cross-view average precision, over the same few batches each time."""
        random = np.random.default_rng(0)
        batches = [self._embed(self.dev, random) for _ in range(REPORTED_BATCHES)]
        spoken = torch.cat([vectors for vectors, _, _ in batches]).cpu().numpy()
        said = [word for _, words, _ in batches for word in words]
        words = sorted(set(said))
        written = self.module.rows(words).cpu().numpy()
        curve = Pairs(cosine_distances(spoken, written), said, words).curve()
        assert curve
        name = "dev" if self.recipe.dev else "training"
        return f"{name} cross-view AP {curve.average_precision:.3f}"

    def save(self, folder: Path) -> None:
        write_trained(folder, self.recognizer.files())

    def _embed(
        self, batches: Batches, random: np.random.Generator
    ) -> tuple[Tensor, list[str], Tensor]:
        """A batch's spoken words (words, dim), their spellings, and the loss on their starts."""
        frames, lengths, examples = batches.draw(random)
        output = self.module.embed_frames(frames.to(self.recipe.device), lengths)
        spans = [(i, span) for i, example in enumerate(examples) for span in self.spans[example]]
        row, first, stop = torch.tensor([(i, span.first, span.stop) for i, span in spans]).T
        totals = nn.functional.pad(output.parts.cumsum(dim=1), (0, 0, 1, 0))
        spoken = nn.functional.normalize(totals[row, stop] - totals[row, first], dim=1)

        starts = torch.zeros_like(output.start_logits)
        starts[row, first] = 1
        real = torch.arange(starts.shape[1], device=starts.device) < output.lengths[:, None]
        timing = nn.functional.binary_cross_entropy_with_logits(
            output.start_logits[real], starts[real], reduction="sum"
        )
        return spoken, [span.word for _, span in spans], timing / len(spans)

    def _batches(self, examples: list[Example]) -> Batches:
        """Encode the speech and find its words."""
        config, encoder = self.recognizer.encoder_config, self.recognizer.encoder
        find = self._timed_spans if self.recipe.times else self._aligned_spans
        examples, can_spell = encoded(examples, encoder), self.module.rows.spelling.can_spell
        for example in examples:
            _, kept = head_input(config, encoder, frames := example.frames(encoder))
            spans = find(example, frames, kept[:: self.module.spoken.stride])
            self.spans[example] = [s for s in spans if s.first < s.stop and can_spell(s.word)]
        return Batches(
            examples,
            self.recipe.batch_size,
            lambda e: head_input(config, encoder, e.frames(encoder))[0],
            lambda e, _: None if self.spans[e] else "in which no word could be placed",
        )

    def _aligned_spans(self, example: Example, frames: Frames, steps: Ints) -> list[Span]:
        """Each word lasts until the next one starts. `steps` are the frames that the head keeps."""
        words, subwords = words_of(example.text), self.recognizer.encoder.subwords
        if subwords is None:
            raise UsageError("this encoder has no CTC layer to align with; set the key times")
        if (aligned := word_frames(frames.log_probs, words, subwords)) is None:
            return []
        edges = steps.searchsorted(aligned[:, 0]).tolist()
        return list(map(Span, words, edges, [*edges[1:], len(steps)]))

    def _timed_spans(self, example: Example, frames: Frames, steps: Ints) -> list[Span]:
        """Each word has the frames whose middles lie between its start and its end."""
        step_seconds = self.module.spoken.stride * self.recognizer.encoder.frame_seconds
        middles = (example.utterance.offset + frames.times[steps] + step_seconds / 2).tolist()
        return [
            Span(
                word_of(word, word.id),
                bisect_left(middles, word.offset),
                bisect_left(middles, word.offset + (word.duration or 0)),
            )
            for word in self.timed[example.utterance]
        ]


def _timed_words(files: Sequence[str], examples: list[Example]) -> dict[Utterance, list[Utterance]]:
    """Each utterance's word segments."""
    utterances, timed = list(dict.fromkeys(e.utterance for e in examples)), defaultdict(list)
    for file in files:
        for utterance, segment in timed_segments(utterances, Path(file), Failures()):
            timed[utterance].append(segment)
    return timed
