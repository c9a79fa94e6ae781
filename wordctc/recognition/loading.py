"""`load`: from a model's name to its `Recognizer`."""

import re
from pathlib import Path

from wordctc.encoders import plugins
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.plugins import OwnEncoder
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.model import folder as folders
from wordctc.model.folder import DEFAULT_MODEL, ModelFolder
from wordctc.model.head import StoredHead
from wordctc.recognition.recognizer import Recognizer
from wordctc.recognizers.published import backend_for
from wordctc.runtime import hub
from wordctc.runtime.devices import check_device

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# The files that only some models have, by the key of their settings.
OPTIONAL = {"subwords": folders.LAYER, "phones": folders.PHONE_LAYER, "updates": folders.UPDATES}


def load(
    model: AnyPath | None = None,
    device: str = "cpu",
    *,
    encoder: OwnEncoder | None = None,
) -> Recognizer:
    """Load a recogniser. By default it is wordctc's English model.

    Args:
        model: A folder, or an id on the Hugging Face hub. It may hold a model of wordctc's, or a
            published recogniser: Parakeet TDT, Whisper or a CTC model.
        device: Where the encoder runs: `cpu`, `cuda` or `cuda:1`.
        encoder: Your own encoder, for a word head that was trained on one.
    """
    check_device(device)
    place = DEFAULT_MODEL if model is None else _find(Path(model))
    if isinstance(place, EncoderConfig):
        return Recognizer(StoredHead(), place, device, own=encoder, published=True)
    folder = ModelFolder(place)
    config, published = folder.config.encoder, folder.config.published
    if encoder is not None and not published:
        source = plugins.offer(encoder)
        config = config or EncoderConfig(source, input="hidden")
        if config.source != source:
            raise InputError(f"expected the model's own encoder, {config.source}; got {source}")
    if config is None:
        raise InputError(f"{model}: a head with no encoder; use WordCTC.load, or give encoder=")
    parts = folder.layer(), folder.phones(), encoder, folder.updates(), published
    return Recognizer(StoredHead(folder), config, device, *parts)


def _find(model: Path) -> Path | EncoderConfig:
    """The folder of a model of wordctc's, downloaded if need be; or a published recogniser."""
    name = model.as_posix()
    if model.exists() or not HUB_ID.fullmatch(name):
        if (model / folders.HEAD).exists() or not hub.is_network(model):
            return model
        return _checked(EncoderConfig(name, input="hidden"))
    config = EncoderConfig(name, input="hidden")
    try:
        settings = hub.read_settings(name, config.revision)
    except hub.MissingFileError:
        settings = {}
    if "format" not in settings or "head" not in settings:
        return _checked(config)
    needed = [folders.CONFIG, folders.HEAD, folders.LEXICON, folders.ADDED]
    needed += [file for key, file in OPTIONAL.items() if settings.get(key)]
    return hub.locate(*hub.pin(name, None), needed)


def _checked(config: EncoderConfig) -> EncoderConfig:
    backend_for(config)
    return config.pinned()
