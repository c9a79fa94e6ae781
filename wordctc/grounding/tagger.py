"""The image tagger: one layer on a pretrained image model, trained on captioned photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn

from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import Record, located_lines
from wordctc.grounding.keywords import column_of
from wordctc.grounding.photos import ImageConfig, ImageEncoder, require_pillow
from wordctc.grounding.table import Table
from wordctc.model.stored import Stored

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
    """Maps photos' vectors (N, input_dim) to logits (N, keywords)."""

    def __init__(self, config: TaggerConfig) -> None:
        super().__init__()
        self.config = config
        self.standardise = nn.BatchNorm1d(config.input_dim, affine=False)
        self.output = nn.Linear(config.input_dim, len(config.keywords))

    def forward(self, vectors: Tensor) -> Tensor:
        return self.output(nn.functional.dropout(self.standardise(vectors), DROPOUT, self.training))


TAGGER = Stored("tagger", 1, TaggerConfig, Tagger)


def read_photos(manifest: Path) -> dict[Path, list[str]]:
    """Return each `image` of a manifest with its captions. The lines need no audio."""
    captions: dict[Path, list[str]] = defaultdict(list)
    for record in (Record.parse(where, line) for where, line in located_lines(manifest)):
        photo = manifest.parent / record.require("image", str)
        captions[photo] += filter(None, [record.get("text", str)])
    return captions


@torch.no_grad()
def tag(
    folder: Path, photos: Sequence[Path], keywords: Sequence[str], device: str, failures: Failures
) -> Table:
    """Score the photos for `keywords`, or else for all the tagger's. Ids are the photos' names."""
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
