"""`load`: from a model's name to its `Recognizer`."""

import re
from pathlib import Path

from wordctc.devices import check_device
from wordctc.encoders import hub, plugins
from wordctc.encoders.config import EncoderConfig
from wordctc.encoders.plugins import OwnEncoder
from wordctc.errors import InputError
from wordctc.files import AnyPath
from wordctc.model import folder as folders
from wordctc.model.folder import DEFAULT_MODEL, ModelFolder
from wordctc.model.head import WordCTC
from wordctc.recognition.recognizer import Recognizer
from wordctc.settings import require

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
# The files that only some models have, by the key of their settings.
OPTIONAL = {"subwords": folders.LAYER, "verifier": folders.VERIFIER, "updates": folders.UPDATES}


def load(
    model: AnyPath | None = None,
    device: str = "cpu",
    *,
    encoder: OwnEncoder | None = None,
) -> Recognizer:
    """The default English model, or one by its folder or its id on the Hugging Face hub.

    That is a model of wordctc's, which may need your own `encoder`, or a published recogniser:
    Parakeet TDT, Whisper or a CTC model.
    """
    check_device(device)
    place = DEFAULT_MODEL if model is None else _find(Path(model))
    if isinstance(place, EncoderConfig):
        return _published(WordCTC.load(), place, device, encoder)
    folder = ModelFolder(place)
    config = folder.config.encoder
    if config and folder.config.published:
        return _published(WordCTC.read(folder), config, device, encoder)
    if encoder is not None:
        source = plugins.offer(encoder)
        config = config or EncoderConfig(source, input="hidden")
        if config.source != source:
            raise InputError(f"expected the model's own encoder, {config.source}; got {source}")
    if config is None:
        raise InputError(f"{model}: a head with no encoder; use WordCTC.load, or give encoder=")
    parts = folder.layer(), folder.verifier(), encoder, folder.updates()
    return Recognizer(WordCTC.read(folder), config, device, *parts)


def _find(model: Path) -> Path | EncoderConfig:
    """The folder of a model of wordctc's, downloaded if need be; or a published recogniser."""
    name = model.as_posix()
    if model.exists() or not HUB_ID.fullmatch(name):
        if (model / folders.WEIGHTS).exists() or not hub.is_network(model):
            return model
        return _checked(EncoderConfig(name, input="hidden"))
    config = EncoderConfig(name, input="hidden")
    try:
        settings = hub.read_settings(name, config.revision)
    except hub.MissingFileError:
        settings = {}
    if "format" not in settings or "head" not in settings:
        return _checked(config)
    needed = [folders.CONFIG, folders.WEIGHTS, folders.LEXICON, folders.ADDED]
    needed += [file for key, file in OPTIONAL.items() if settings.get(key)]
    return hub.locate(*hub.pin(name, None), needed)


def _checked(config: EncoderConfig) -> EncoderConfig:
    from wordctc.recognition.published import kind_of  # late: the default model needs none of it

    kind_of(config.source, config.revision)
    return config.pinned()


def _published(
    head: WordCTC, config: EncoderConfig, device: str, encoder: OwnEncoder | None
) -> Recognizer:
    from wordctc.recognition.published import PublishedRecognizer

    require(encoder is None, f"encoder= has no effect: {config.source} has its own")
    return PublishedRecognizer(head, config, device)
