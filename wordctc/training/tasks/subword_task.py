"""The task that gives an encoder a small CTC layer, over units that sentencepiece chooses."""

import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import sentencepiece
from torch import Tensor

from wordctc.encoders.protocol import Encoder
from wordctc.encoders.subword_layer import LayerConfig, Layered, StoredLayer
from wordctc.encoders.subwords import WORD_START, Subwords
from wordctc.metrics.wer import word_errors
from wordctc.model.fingerprints import subword_stage_key
from wordctc.model.stored import weights_of
from wordctc.model.word_ctc import BLANK
from wordctc.nn.acoustic import SubwordNetwork
from wordctc.nn.losses import ctc_loss, frames_needed
from wordctc.nn.stored_acoustic import NetworkConfig
from wordctc.settings import Count, Positive
from wordctc.text.spelling import ENGLISH_LETTERS, words_of
from wordctc.training import loop
from wordctc.training.data import Batches, Example, encoded
from wordctc.training.recipe import Recipe

log = logging.getLogger(__name__)

FRAME_SECONDS = 0.04  # the length of an output frame, which sets the default stride
LONGEST_PIECE = 4  # letters: longer ones are too rare in a few hours of speech


@dataclass(frozen=True)
class SubwordsConfig:
    """The `subwords` section of a recipe."""

    units: Count = 128
    steps: Count = 1000
    batch_size: Count = 8
    learning_rate: Positive = 2e-3
    network: NetworkConfig | None = None  # by default, three convolutions at about 40 ms


def train_layer(
    encoder: Encoder,
    config: SubwordsConfig,
    run: Recipe,
    examples: Sequence[Example],
    dev: Sequence[Example],
    folder: Path,
) -> StoredLayer:
    """Train a layer as a first stage of `run`, with a checkpoint of its own inside `folder`."""
    log.info("training a subword layer, since the encoder has none")
    task = SubwordTask(encoder, config, run.device, examples, dev)
    stage = replace(run, steps=config.steps, learning_rate=config.learning_rate)
    key = subword_stage_key(encoder.name, config, task.config, run.seed, len(examples))
    loop.run(task, stage, folder / f".subwords-{key}{'-muon' if run.muon else ''}")
    return task.layer()


def choose_pieces(texts: Sequence[str], units: int) -> tuple[str, ...]:
    """The blank, then about `units` pieces that include each letter and the word-start mark."""
    letters = sorted(set(ENGLISH_LETTERS).union(*texts) - {" "})
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=(model := io.BytesIO()),
        vocab_size=max(units, len(letters) + 4),
        hard_vocab_limit=False,
        character_coverage=1.0,
        normalization_rule_name="identity",
        max_sentencepiece_length=LONGEST_PIECE + 1,
        num_threads=1,
        minloglevel=2,
    )
    chosen = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    pieces = [piece for piece in map(chosen.id_to_piece, range(len(chosen))) if piece[0] != "<"]
    return tuple(dict.fromkeys([BLANK, *pieces, WORD_START, *letters]))


class SubwordTask:
    """Trains a `SubwordNetwork` by CTC on a frozen encoder's cached frames."""

    def __init__(
        self,
        encoder: Encoder,
        config: SubwordsConfig,
        device: str,
        examples: Sequence[Example],
        dev: Sequence[Example],
    ) -> None:
        self.encoder, self.device, self.dev = encoder, device, encoded(dev, encoder)
        stride = max(1, round(FRAME_SECONDS / encoder.frame_seconds))
        network = config.network or NetworkConfig(layers=3, stride=stride, dropout=0.1)
        pieces = choose_pieces([_said(example) for example in examples], config.units)
        self.config, self.subwords = LayerConfig(encoder.dim, network, pieces), Subwords(pieces, 0)
        self.module = SubwordNetwork(encoder.dim, len(pieces), network).to(device)
        examples, size = encoded(examples, encoder), config.batch_size
        self.batches = Batches(examples, size, lambda e: e.frames(encoder).hidden, self._too_short)

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        frames, lengths, examples = self.batches.draw(random)
        states, log_probs = self.module(frames.to(self.device), lengths)
        return ctc_loss(log_probs, states.lengths, list(map(self._tokens, examples)))

    def report(self) -> str:
        layered, subwords = Layered(self.encoder, self.layer()), self.subwords
        scores = ((_said(e), layered.on(e.frames(self.encoder)).log_probs) for e in self.dev)
        pairs = [(said, subwords.greedy(log_probs)) for said, log_probs in scores]
        return f"the subword layer's own WER {word_errors(pairs).wer:.2f}%"

    def layer(self) -> StoredLayer:
        return StoredLayer(self.config, weights_of(self.module))

    def save(self, folder: Path) -> None:
        """Write nothing, since the layer is saved later with the word head."""

    def _too_short(self, example: Example, frames: int) -> str | None:
        needed = self.config.network.stride * max(1, frames_needed(self._tokens(example)))
        return "too short for their words" if frames < needed else None

    def _tokens(self, example: Example) -> list[int]:
        return self.subwords.split(_said(example))


def _said(example: Example) -> str:
    return " ".join(words_of(example.text))
