"""The tasks that train an image tagger, and then a speech model on the tagger's soft labels."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest
from wordctc.encoders.config import EncoderConfig
from wordctc.errors import InputError
from wordctc.grounding.keywords import choose_keywords, mentions
from wordctc.grounding.network import KEYWORDS, KeywordConfig, KeywordNetwork, ShapeConfig
from wordctc.grounding.table import ScoreTable
from wordctc.grounding.tagger import (
    TAGGER,
    ImageConfig,
    Tagger,
    TaggerConfig,
    photo_vectors,
    read_photos,
)
from wordctc.settings import Count, OneOrMore, require
from wordctc.training.data import Batches, Example, encoded, read_examples, report_left_out, silent
from wordctc.training.recipe import Recipe

Labelled = tuple[tuple[str, ...], dict[Example, Tensor]]  # keywords, and (keywords,) for each


@dataclass(frozen=True, kw_only=True)
class TaggerRecipe(Recipe):
    """`docs/grounding.md` explains the keys."""

    train: OneOrMore
    keywords: str | None = None
    commonest: int = 1000
    image: ImageConfig = field(default_factory=ImageConfig)
    batch_size: Count = 128


class TaggerTask:
    """A photo's label for a word is 1 if any of its captions has that word."""

    def __init__(self, recipe: TaggerRecipe, folder: Path) -> None:
        self.recipe, image = recipe, recipe.image.pinned()
        captions = {p: t for name in recipe.train for p, t in read_photos(Path(name)).items()}
        texts = (text for texts in captions.values() for text in texts)
        keywords = choose_keywords(recipe.keywords, recipe.commonest, texts)
        vectors = photo_vectors(captions, image, recipe.device, Failures())
        self.vectors = torch.stack(list(vectors.values())).to(recipe.device)
        joined = [" | ".join(captions[photo]) for photo in vectors]
        self.labels = mentions(joined, keywords).to(self.vectors)
        seen = tuple(photo.name for photo in vectors)
        self.module = Tagger(TaggerConfig(image, self.vectors.shape[1], keywords, seen))
        _start_at_prior(self.module.to(recipe.device).output, self.labels)

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        batch = random.integers(len(self.vectors), size=max(2, self.recipe.batch_size))
        return _keyword_loss(self.module(self.vectors[batch]), self.labels[batch])

    def report(self) -> str:
        return f"{len(self.vectors):,} photos, {self.labels.shape[1]:,} keywords"

    def save(self, folder: Path) -> None:
        TAGGER.write(folder, self.module)


@dataclass(frozen=True, kw_only=True)
class KeywordRecipe(Recipe):
    """`docs/grounding.md` explains the keys."""

    train: OneOrMore
    labels: str | None = None  # without them, it learns from the texts
    keywords: str | None = None
    commonest: int | None = None
    features: str = "mfcc"
    network: ShapeConfig = field(default_factory=ShapeConfig)
    batch_size: Count = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        from_texts = self.keywords is not None or self.commonest is not None
        require(bool(self.labels) != from_texts, "give labels, or else keywords or commonest")


class KeywordTask:
    """Trains a `KeywordNetwork` on a frozen encoder's cached frames."""

    def __init__(self, recipe: KeywordRecipe, folder: Path) -> None:
        self.recipe, source = recipe, EncoderConfig(recipe.features, input="hidden").pinned()
        keywords, self.labels = _from_photos(recipe) if recipe.labels else _from_texts(recipe)
        encoder = source.open(recipe.device)
        examples, size = encoded(list(self.labels), encoder), recipe.batch_size
        self.batches = Batches(examples, size, lambda e: e.frames(encoder).hidden, silent)
        self.module = KeywordNetwork(KeywordConfig(source, encoder.dim, recipe.network, keywords))
        _start_at_prior(self.module.output, torch.stack(list(self.labels.values())))
        self.module.to(recipe.device)

    def loss(self, number: int, random: np.random.Generator) -> Tensor:
        frames, lengths, examples = self.batches.draw(random)
        _, logits = self.module(frames.to(self.recipe.device), lengths)
        labels = torch.stack([self.labels[example] for example in examples])
        return _keyword_loss(logits, labels.to(logits.device))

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


def _from_photos(recipe: KeywordRecipe) -> Labelled:
    """No text is read. Labels go by the photo's path or name, or by the utterance's own id."""
    table = ScoreTable.read(labels := Path(recipe.labels or ""))
    scores = torch.from_numpy(table.scores).nan_to_num().float()
    if not ((scores >= 0) & (scores <= 1)).all():
        raise InputError(f"{labels}: soft labels lie between 0 and 1")
    rows, labelled, unlabelled = dict(zip(table.ids, scores, strict=True)), {}, []
    for line in (line for manifest in recipe.train for line in read_manifest(Path(manifest))):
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


def _keyword_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy for each of a batch (N, keywords), summed over the keywords."""
    return nn.functional.binary_cross_entropy_with_logits(logits.float(), labels) * labels.shape[1]


@torch.no_grad()
def _start_at_prior(output: nn.Linear, labels: Tensor) -> None:
    """Start each bias at its keyword's frequency, which a short run would spend its steps on."""
    output.weight.mul_(0.1)
    output.bias.copy_(labels.mean(dim=0).logit(eps=1e-4))
