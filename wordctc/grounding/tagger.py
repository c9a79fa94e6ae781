"""The image tagger: one layer on a pretrained image model, trained on captioned photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from wordctc.corpus.failures import Failures
from wordctc.corpus.fields import Record, located_lines
from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.grounding.keywords import column_of
from wordctc.grounding.table import ScoreTable
from wordctc.model.stored import Stored
from wordctc.progress import track
from wordctc.runtime.cache import Arrays, cached_arrays
from wordctc.runtime.hub import load_network, pin, read_settings, weights_key
from wordctc.settings import require

log = logging.getLogger(__name__)

IMAGE_MODELS = ("dinov2", "resnet")
# Only these are accepted, because Pillow runs other programs to read some formats.
PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
VECTOR_VERSION = 1  # part of the cache key, so raise it whenever the vectors change
DROPOUT = 0.3


@dataclass(frozen=True)
class ImageConfig:
    """The `image` section of a recipe. `source` is a hub id or a folder."""

    source: str = "facebook/dinov2-small"
    revision: str | None = None
    size: int = 224  # the width and height in pixels

    def __post_init__(self) -> None:
        require(28 <= self.size <= 1024, "image.size is 28 to 1,024 pixels")

    def pinned(self) -> "ImageConfig":
        source, revision = pin(self.source, self.revision)
        return replace(self, source=source, revision=revision)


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
) -> ScoreTable:
    """Score the photos for `keywords`, or else for all the tagger's. Ids are the photos' names."""
    require_pillow()
    tagger = TAGGER.read(folder)
    config = tagger.config
    columns = [column_of(keyword, config.keywords) for keyword in keywords or config.keywords]
    if seen := {photo.name for photo in photos}.intersection(config.seen):
        log.warning("the tagger was trained on %d of these photos, as %s", len(seen), min(seen))
    vectors = photo_vectors(photos, config.image, device, failures)
    scores = tagger(torch.stack(list(vectors.values())))[:, columns].sigmoid().numpy()
    names = Counter(photo.name for photo in photos)
    ids = [photo.name if names[photo.name] == 1 else str(photo.resolve()) for photo in vectors]
    return ScoreTable(ids, [config.keywords[column] for column in columns], scores)


def require_pillow() -> None:
    """Raise an error that says how to install Pillow, if it is missing."""
    if not find_spec("PIL"):
        raise InputError("photos need Pillow: pip install 'wordctc[image]'")


@torch.no_grad()
def photo_vectors(
    photos: Iterable[Path], config: ImageConfig, device: str, failures: Failures
) -> dict[Path, Tensor]:
    """Return each photo's cached vector (dim,). A broken photo is reported and skipped."""
    require_pillow()
    origin = config.source, config.revision
    if (kind := read_settings(*origin).get("model_type")) not in IMAGE_MODELS:
        expected = " or a ".join(IMAGE_MODELS)
        raise InputError(f"the image model {config.source} is a {kind}; expected a {expected}")
    settings = read_settings(*origin, "preprocessor_config.json")
    mean, spread = torch.tensor(settings["image_mean"]), torch.tensor(settings["image_std"])
    network = cache(partial(load_network, "AutoModel", *origin, device))  # loaded only if needed

    def encode(photo: Path) -> Arrays:
        pixels = ((_pixels(photo, config.size) - mean) / spread).permute(2, 0, 1)
        output = network()(pixels[None].to(device, network().dtype))
        parts = [output.pooler_output.flatten()]
        if output.last_hidden_state.ndim == 3:  # a transformer's class token omits much detail
            parts.append(output.last_hidden_state[0, 1:].mean(dim=0))
        return {"vector": torch.cat(parts).float().cpu().numpy()}

    key, vectors = weights_key(*origin, config.size, VECTOR_VERSION), {}
    for photo in track(dict.fromkeys(photos), "encoding photos"):
        with failures.caught():
            if not photo.is_file():
                raise InputError(f"{photo}: no such photo")
            name = f"photos/{key}/{fingerprint(photo)}.safetensors"
            vectors[photo] = torch.tensor(cached_arrays(name, partial(encode, photo))["vector"])
    if not vectors:
        raise InputError("no photo could be read")
    return vectors


def _pixels(photo: Path, size: int) -> Tensor:
    """Return (size, size, 3). It is not cropped, as a caption may name something at an edge."""
    from PIL import Image, ImageOps

    try:
        with Image.open(photo, formats=PHOTO_FORMATS) as image:
            image.draft("RGB", (size, size))
            small = ImageOps.exif_transpose(image).convert("RGB").resize((size, size))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{photo}: cannot read the photo: {error}") from error
    return torch.from_numpy(np.array(small)) / 255
