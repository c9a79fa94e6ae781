"""The task that teaches speech its photo's soft labels, or for comparison its own words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.config import EncoderConfig
from wordctc.errors import InputError
from wordctc.grounding.keywords import choose_keywords, mentions
from wordctc.grounding.network import KEYWORDS, KeywordConfig, KeywordNetwork, ShapeConfig
from wordctc.grounding.table import Table
from wordctc.settings import OneOrMore, require, require_positive
from wordctc.training.data import Batches, Example, encoded, read_examples, report_left_out
from wordctc.training.recipe import Recipe
from wordctc.training.tasks.tagger_task import keyword_loss, start_at_prior

Labelled = tuple[tuple[str, ...], dict[Example, Tensor]]  # keywords, and (keywords,) for each


@dataclass(frozen=True, kw_only=True)
class KeywordRecipe(Recipe):
    """`docs/grounding.md` explains the keys."""

    train: OneOrMore
    labels: str | None = None  # without them, it learns from the texts
    keywords: str | None = None
    commonest: int | None = None
    features: str = "mfcc"
    network: ShapeConfig = field(default_factory=ShapeConfig)
    batch_size: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "batch_size")
        from_texts = self.keywords is not None or self.commonest is not None
        require(bool(self.labels) != from_texts, "give labels, or else keywords or commonest")


class KeywordTask:
    """Trains a `KeywordNetwork` on a frozen encoder's cached frames."""

    def __init__(self, recipe: KeywordRecipe, folder: Path) -> None:
        self.recipe, source = recipe, EncoderConfig(recipe.features, input="hidden").pinned()
        labelled = (
            _from_photos(recipe.train, recipe.labels) if recipe.labels else _from_texts(recipe)
        )
        keywords, self.labels = labelled
        encoder, silent = source.open(recipe.device), []
        self.batches = Batches(encoder, source, recipe.batch_size)
        for example, frames in encoded(list(self.labels), encoder):
            if len(frames):
                self.batches.add(example, len(frames))
            else:
                silent.append(example.utterance.id)
        self.batches.finish(silent, "with no sound")
        self.module = KeywordNetwork(KeywordConfig(source, encoder.dim, recipe.network, keywords))
        start_at_prior(self.module.output, torch.stack(list(self.labels.values())))
        self.module.to(recipe.device)

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        frames, lengths, examples = self.batches.draw(random)
        _, logits = self.module(frames.to(self.recipe.device), lengths)
        labels = torch.stack([self.labels[example] for example in examples])
        return keyword_loss(logits, labels.to(logits.device))

    @torch.no_grad()
    def report(self) -> str:
        frames, lengths, examples = self.batches.draw(np.random.default_rng(0))
        _, logits = self.module(frames.to(self.recipe.device), lengths)
        keywords = self.module.config.keywords
        taught, predicted = (
            " ".join(keywords[k] for k in scores.argsort(descending=True)[:5].tolist())
            for scores in (self.labels[examples[0]], logits[0])
        )
        return f"{examples[0].utterance.id}\n  taught: {taught}\n  heard:  {predicted}"

    def save(self, folder: Path) -> None:
        KEYWORDS.write(folder, self.module)


def _from_photos(manifests: Sequence[str], labels: str) -> Labelled:
    """No text is read. Labels go by the photo's path or name, or by the utterance's own id."""
    table = Table.read(Path(labels))
    scores = torch.from_numpy(table.scores).nan_to_num().float()
    if not ((scores >= 0) & (scores <= 1)).all():
        raise InputError(f"{labels}: soft labels lie between 0 and 1")
    rows, labelled, unlabelled = dict(zip(table.ids, scores, strict=True)), {}, []
    for line in (line for manifest in manifests for line in read_manifest(Path(manifest))):
        photo = line.image
        names = [str(photo.resolve()), str(photo), photo.name, photo.stem] if photo else []
        if name := next((name for name in [*names, line.id] if name in rows), None):
            labelled[Example(line, "")] = rows[name]
        else:
            unlabelled.append(f"{line.id} ({photo.name if photo else 'no image'})")
    report_left_out(unlabelled, f"whose photo has no labels in {labels}")
    return tuple(table.keywords), labelled


def _from_texts(recipe: KeywordRecipe) -> Labelled:
    examples = read_examples(recipe.train)
    texts = [example.text for example in examples]
    keywords = choose_keywords(recipe.keywords, recipe.commonest or 0, texts)
    return keywords, dict(zip(examples, mentions(texts, keywords), strict=True))
