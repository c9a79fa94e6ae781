"""The task that trains an embedder of isolated words, by any of the three objectives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.embeddings import isolated
from wordctc.embeddings.context import cut_frames
from wordctc.embeddings.evaluation import require_pair, word_of
from wordctc.embeddings.isolated import ISOLATED, EmbedderConfig, IsolatedConfig, IsolatedModel
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.protocol import Encoder
from wordctc.errors import InputError
from wordctc.metrics.discrimination import Pairs, cosine_distances
from wordctc.nn.losses import LossConfig, classifier_loss, multiview_loss, triplet_loss
from wordctc.settings import OneOrMore, Share, require
from wordctc.text.spelling import ENGLISH_LETTERS
from wordctc.training.data import report_left_out
from wordctc.training.recipe import Recipe
from wordctc.training.word_batches import Spoken, WordBatches, phrases

WARPS = 25  # the number of formant shifts, which are evenly spaced
DEV_SEGMENTS_FROM_TRAIN = 1000  # segments, when the recipe names no dev set


@dataclass(frozen=True, kw_only=True)
class IsolatedRecipe(Recipe):
    """`docs/embeddings.md` explains the keys."""

    train: OneOrMore
    dev: OneOrMore = ()
    objective: Literal["classifier", "triplet", "multiview"] = "multiview"
    features: str = "mfcc"
    batch_size: int = 64  # words
    recordings: int = 2  # of each word in a batch, at most
    phrases: Share = 0.0  # the share of a batch that is runs of neighbouring words
    min_seconds: float = 0.0  # a shorter word is trained on only within phrases
    warp: float = 0.0  # how far formants are shifted at most, as if others were speaking
    init: str | None = None
    embedder: EmbedderConfig = field(default_factory=EmbedderConfig)
    loss: LossConfig = field(default_factory=LossConfig)

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.batch_size > 1, "batch_size must be at least 2")
        fewest = 2 if self.objective == "triplet" else 1
        require(self.recordings >= fewest, f"recordings must be at least {fewest}")
        require(not (self.phrases and self.embedder.templates), "templates cannot take phrases")
        on_mfccs = self.features == "mfcc" and not self.embedder.templates
        require(on_mfccs or not self.warp, "warp has no effect but on a network that reads mfcc")


class EncodedWord(NamedTuple):
    """A manifest's line, with its word as models spell it."""

    line: Utterance
    said: str
    frames: Tensor  # (T, input_dim)


class IsolatedTask:
    """Trains an `IsolatedModel` on segments whose frames are held in memory."""

    def __init__(self, recipe: IsolatedRecipe, folder: Path) -> None:
        self.recipe = recipe
        source = EncoderConfig(recipe.features, input="hidden").pinned()
        encoder = source.open(recipe.device)
        saved = _saved_model(recipe, source)
        train = _read_words(recipe.train, encoder)
        self.batches = self._batches(train, encoder.frame_seconds)

        self.model = self._model(source, [word.frames for word in train], saved)
        if recipe.warp and isinstance(network := self.model.spoken, isolated.SegmentNetwork):
            network.warps = isolated.mfcc_warps(torch.linspace(-recipe.warp, recipe.warp, WARPS))
        classes = len(self.batches.words) if recipe.objective == "classifier" else 0
        self.classes = nn.Embedding(classes, recipe.embedder.dim)
        nn.init.normal_(self.classes.weight, std=0.05)
        self.module = nn.ModuleList([self.model, self.classes]).to(recipe.device)
        self.inputs = self.model.spoken.prepare([word.frames for word in train])
        dev = _read_words(recipe.dev, encoder) if recipe.dev else train[:DEV_SEGMENTS_FROM_TRAIN]
        self.dev = self.model.spoken.prepare([w.frames for w in dev]), [w.said for w in dev]
        if recipe.dev:
            require_pair(self.dev[1], ", ".join(recipe.dev))

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        recipe, progress = self.recipe, number // self.recipe.batches / self.recipe.steps
        batch = self.batches.draw(recipe.batch_size, recipe.recordings, random)
        runs = (self.inputs[one.first : one.stop] for one in batch.spoken)
        spoken = self.model.spoken([torch.cat([part.float() for part in run]) for run in runs])
        labels = torch.tensor(batch.labels, device=recipe.device)
        if recipe.objective == "classifier":
            classes = labels.new_tensor(batch.words[batch.labels])
            return classifier_loss(spoken, self.classes.weight, classes)
        if self.model.written is None:
            return triplet_loss(spoken, labels, recipe.loss, progress)
        words = [self.batches.words[word] for word in batch.words]
        written = self.model.written(words)
        return multiview_loss(spoken, written, labels, words, recipe.loss, progress)

    @torch.no_grad()
    def report(self) -> str:
        inputs, said = self.dev
        spoken = self.model.spoken(inputs).cpu().numpy()
        curves = {"acoustic": Pairs(cosine_distances(spoken, spoken), said).curve()}
        if (rnn := self.model.written) and (words := sorted(filter(rnn.can_spell, set(said)))):
            distances = cosine_distances(spoken, rnn(words).cpu().numpy())
            curves["cross-view"] = Pairs(distances, said, words).curve()
        scores = [f"{view} AP {c.average_precision:.3f}" for view, c in curves.items() if c]
        name = "dev" if self.recipe.dev else "training"
        return f"{name} {', '.join(scores)}" if scores else "no pair to score"

    def save(self, folder: Path) -> None:
        ISOLATED.write(folder, self.model)

    def _batches(self, train: list[EncodedWord], frame_seconds: float) -> WordBatches:
        recipe, where = self.recipe, ", ".join(self.recipe.train)
        lines, words, segments = zip(*train, strict=True)
        seconds = [frame_seconds * len(frames) for frames in segments]
        spoken = [Spoken(word, place, place + 1) for place, word in enumerate(words)]
        if recipe.phrases:
            if not (joined := list(phrases(lines, words, seconds))):
                raise InputError(f"{where}: no segment touches the next line's; set phrases to 0")
            spoken += joined
        spoken = [s for s in spoken if sum(seconds[s.first : s.stop]) >= recipe.min_seconds]
        said = [one.text for one in spoken]
        if len(set(said)) < 2:
            long = f" of at least {recipe.min_seconds:g} s" if recipe.min_seconds else ""
            count = "only one word" if said else "no word"
            raise InputError(f"{where}: {count}{long}, so nothing to tell apart")
        if recipe.objective == "triplet":
            require_pair(said, where)
        return WordBatches(spoken, recipe.phrases, in_pairs=recipe.objective == "triplet")

    def _model(
        self, source: EncoderConfig, segments: list[Tensor], saved: IsolatedModel | None
    ) -> IsolatedModel:
        recipe, alphabet = self.recipe, None
        if recipe.objective == "multiview":
            letters = "".join(sorted(set(ENGLISH_LETTERS).union(*self.batches.words) - {" "}))
            alphabet = (saved and saved.config.alphabet) or letters
        config = IsolatedConfig(source, segments[0].shape[1], recipe.embedder, alphabet)
        model = IsolatedModel(config)
        if saved:  # either model may lack the network for written words
            model.load_state_dict(saved.state_dict(), strict=False)
        elif isinstance(model.spoken, isolated.Templates):
            count = recipe.embedder.templates
            require(count <= len(segments), f"{count} templates, but {len(segments)} segments")
            model.spoken.refer_to([segments[i] for i in torch.randperm(len(segments))[:count]])
        return model


def _read_words(manifests: Sequence[str], encoder: Encoder) -> list[EncodedWord]:
    """Encode the lines of some manifests, and leave out those that are silent."""
    named = [(name, line) for name in manifests for line in read_manifest(Path(name))]
    lines, said = [line for _, line in named], [word_of(u, f"{n}: {u.id}") for n, u in named]
    words = list(map(EncodedWord, lines, said, cut_frames(encoder, lines)))
    report_left_out([word.line.id for word in words if not len(word.frames)], "that are silent")
    if not (words := [word for word in words if len(word.frames)]):
        raise InputError(f"no segments to train on in {', '.join(manifests)}")
    return words


def _saved_model(recipe: IsolatedRecipe, source: EncoderConfig) -> IsolatedModel | None:
    """The model that `init` names, if it has the recipe's shape."""
    if recipe.init is None:
        return None
    saved = ISOLATED.read(Path(recipe.init))
    theirs = saved.config
    require(source == theirs.encoder, f"{recipe.init} is for {theirs.encoder.source} features")
    require(
        _shape(recipe.embedder) == _shape(theirs.embedder),
        f"embedder must be as in {recipe.init}: {theirs.embedder}",
    )
    return saved


def _shape(config: EmbedderConfig) -> EmbedderConfig:
    return replace(config, network=replace(config.network, dropout=0.0, spec_augment=0.0))
