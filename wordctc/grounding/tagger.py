"""The image tagger: one layer on a pretrained image model, trained on captioned photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import Record, located_lines
from wordctc.grounding.keywords import choose_keywords, column_of, mentions
from wordctc.grounding.photos import ImageConfig, ImageEncoder, require_pillow
from wordctc.grounding.table import Table
from wordctc.model.stored import Stored
from wordctc.settings import require_positive
from wordctc.training.recipe import Recipe

log = logging.getLogger(__name__)

DROPOUT = 0.3


@dataclass(frozen=True)
class TaggerConfig:
    """All that is needed to build a `Tagger`."""

    image: ImageConfig
    input_dim: int
    keywords: tuple[str, ...]
    seen: tuple[str, ...]  # the file names of its training photos


class Tagger(nn.Module):
    """From photos' vectors (N, input_dim) to logits (N, keywords)."""

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__()
        self.config = config
        self.standardise = nn.BatchNorm1d(config.input_dim, affine=False)
        self.output = nn.Linear(config.input_dim, len(config.keywords))

    def forward(self, vectors: Tensor) -> Tensor:
        return self.output(nn.functional.dropout(self.standardise(vectors), DROPOUT, self.training))


TAGGER = Stored("tagger", 1, TaggerConfig, Tagger)


def read_photos(manifest: Path) -> dict[Path, list[str]]:
    """Each `image` of a manifest with its texts. The lines need no audio."""
    captions: dict[Path, list[str]] = defaultdict(list)
    for record in (Record.parse(where, line) for where, line in located_lines(manifest)):
        photo = manifest.parent / record.require("image", str)
        captions[photo] += filter(None, [record.get("text", str)])
    return captions


@torch.no_grad()
def tag(
    folder: Path, photos: Sequence[Path], keywords: Sequence[str], device: str, failures: Failures
) -> Table:
    """Soft labels for these keywords, or else for all the tagger's. An id is a photo's name."""
    require_pillow()
    tagger = TAGGER.read(folder)
    config = tagger.config
    columns = [column_of(keyword, config.keywords) for keyword in keywords or config.keywords]
    if seen := {photo.name for photo in photos}.intersection(config.seen):
        log.warning("the tagger was trained on %d of these photos, as %s", len(seen), min(seen))
    vectors = ImageEncoder(config.image, device).vectors(photos, failures)
    scores = tagger(torch.stack(list(vectors.values())))[:, columns].sigmoid().numpy()
    names = Counter(photo.name for photo in photos)
    ids = [photo.name if names[photo.name] == 1 else str(photo.resolve()) for photo in vectors]
    return Table(ids, [config.keywords[column] for column in columns], scores)


@dataclass(frozen=True, kw_only=True)
class TaggerRecipe(Recipe):
    """`docs/grounding.md` explains the keys."""

    train: tuple[str, ...]
    keywords: str | None = None
    commonest: int = 1000
    image: ImageConfig = field(default_factory=ImageConfig)
    batch_size: int = 128

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive(self, "batch_size")


class TaggerTask:
    """A photo's label for a word is 1 if any of its captions has that word."""

    def __init__(self, recipe: TaggerRecipe, folder: Path) -> None:
        require_pillow()
        self.recipe, image = recipe, recipe.image.pinned()
        captions = {p: t for name in recipe.train for p, t in read_photos(Path(name)).items()}
        texts = (text for texts in captions.values() for text in texts)
        keywords = choose_keywords(recipe.keywords, recipe.commonest, texts)
        vectors = ImageEncoder(image, recipe.device).vectors(captions, Failures())
        self.vectors = torch.stack(list(vectors.values())).to(recipe.device)
        self.labels = mentions([" | ".join(captions[p]) for p in vectors], keywords).to(
            self.vectors
        )
        seen = tuple(photo.name for photo in vectors)
        self.module = Tagger(TaggerConfig(image, self.vectors.shape[1], keywords, seen))
        start_at_prior(self.module.to(recipe.device).output, self.labels)

    def loss(self, step: int, random: np.random.Generator) -> Tensor:
        batch = random.integers(len(self.vectors), size=max(2, self.recipe.batch_size))
        return keyword_loss(self.module(self.vectors[batch]), self.labels[batch])

    def report(self) -> str:
        return f"{len(self.vectors):,} photos, {self.labels.shape[1]:,} keywords"

    def save(self, folder: Path) -> None:
        TAGGER.write(folder, self.module)


def keyword_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Binary cross-entropy for each of a batch (N, keywords), summed over the keywords."""
    return nn.functional.binary_cross_entropy_with_logits(logits.float(), labels) * labels.shape[1]


@torch.no_grad()
def start_at_prior(output: nn.Linear, labels: Tensor) -> None:
    """Most keywords are rare, and learning that would take a short run's every step."""
    output.weight.mul_(0.1)
    output.bias.copy_(labels.mean(dim=0).logit(eps=1e-4))
