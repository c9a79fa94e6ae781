"""Photos as vectors, from a frozen pretrained image model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor

from wordctc.corpus.failures import Failures
from wordctc.errors import InputError
from wordctc.files import fingerprint
from wordctc.progress import track
from wordctc.runtime.cache import cached
from wordctc.runtime.hub import load_network, pin, read_settings, weights_key
from wordctc.settings import require

IMAGE_MODELS = ("dinov2", "resnet")
# Only these are accepted, because Pillow runs other programs to read some formats.
PHOTO_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
VECTOR_VERSION = 1  # part of the cache key, so raise it whenever the vectors change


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


def require_pillow() -> None:
    """Raise an error that says how to install Pillow, if it is missing."""
    if not find_spec("PIL"):
        raise InputError("photos need Pillow: pip install 'wordctc[image]'")


class ImageEncoder:
    """Computes each photo's vector once, and then reads it from the cache."""

    def __init__(self, config: ImageConfig, device: str) -> None:
        require_pillow()
        self.config, self.device = config, device
        self._origin = config.source, config.revision
        if (kind := read_settings(*self._origin).get("model_type")) not in IMAGE_MODELS:
            expected = " or a ".join(IMAGE_MODELS)
            raise InputError(f"the image model {config.source} is a {kind}; expected a {expected}")
        settings = read_settings(*self._origin, "preprocessor_config.json")
        self._mean, self._spread = (torch.tensor(settings[f"image_{k}"]) for k in ("mean", "std"))
        self._key = weights_key(*self._origin, config.size, VECTOR_VERSION)

    def vectors(self, photos: Iterable[Path], failures: Failures) -> dict[Path, Tensor]:
        """Return each photo's vector (dim,). A missing or broken photo is reported and skipped."""
        vectors = {}
        for photo in track(dict.fromkeys(photos), "encoding photos"):
            with failures.caught():
                vectors[photo] = self._cached(photo)
        if not vectors:
            raise InputError("no photo could be read")
        return vectors

    def _cached(self, photo: Path) -> Tensor:
        if not photo.is_file():
            raise InputError(f"{photo}: no such photo")
        return cached(
            f"photos/{self._key}/{fingerprint(photo)}.safetensors",
            lambda: self._encode(self._pixels(photo)),
            write=lambda vector, path: path.write_bytes(save({"vector": vector})),
            read=lambda path: load(path.read_bytes())["vector"],
        )

    def _pixels(self, photo: Path) -> Tensor:
        """Return (3, size, size). It is not cropped, as a caption may name something at an edge."""
        from PIL import Image, ImageOps

        size = self.config.size, self.config.size
        try:
            with Image.open(photo, formats=PHOTO_FORMATS) as image:
                image.draft("RGB", size)
                small = ImageOps.exif_transpose(image).convert("RGB").resize(size)
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise InputError(f"{photo}: cannot read the photo: {error}") from error
        pixels = torch.from_numpy(np.array(small)) / 255
        return ((pixels - self._mean) / self._spread).permute(2, 0, 1)

    @torch.no_grad()
    def _encode(self, pixels: Tensor) -> Tensor:
        output = self._network(pixels[None].to(self.device, self._network.dtype))
        parts = [output.pooler_output.flatten()]
        if output.last_hidden_state.ndim == 3:  # a transformer's class token omits much detail
            parts.append(output.last_hidden_state[0, 1:].mean(dim=0))
        return torch.cat(parts).float().cpu()

    @cached_property
    def _network(self) -> Any:
        return load_network("AutoModel", *self._origin, self.device)
