"""The fingerprints that users' folders hold, which must never change.

An index records that of its model, and a run names its subword stage's folder by one. Each hashes
settings as text. That text is spelt out here, from the keys of the stored settings alone, so that
renaming a class or giving it another field orphans nothing.
"""

from dataclasses import asdict
from typing import Any

from wordctc.files import fingerprint

_ENCODER = "EncoderConfig(source={source!r}, revision={revision!r}, input={input!r})"
_NETWORK = (
    "NetworkConfig(kind={kind!r}, width={width!r}, layers={layers!r}, stride={stride!r}, "
    "dropout={dropout!r}, spec_augment={spec_augment!r})"
)
_EMBEDDER = (
    "EmbedderConfig(dim={dim!r}, letter_width={letter_width!r}, templates={templates!r}, "
    "network={network})"
)
_ISOLATED = (
    "IsolatedConfig(encoder={encoder}, input_dim={input_dim!r}, embedder={embedder}, "
    "alphabet={alphabet!r})"
)
_LAYER = "LayerConfig(input_dim={input_dim!r}, network={network}, pieces={pieces!r})"
_STAGE = (
    "SubwordsConfig(units={units!r}, steps={steps!r}, batch_size={batch_size!r}, "
    "learning_rate={learning_rate!r}, network={network})"
)
_SECTIONS = {"encoder": _ENCODER, "network": _NETWORK, "embedder": _EMBEDDER}


def recogniser_key(
    head: bytes, encoder: Any, layer: bytes | None, updates: bytes | None = None
) -> str:
    """Hash a head's weights, its `encoder` settings, any subword `layer` and any `updates`."""
    tuned = [updates] if updates else []
    return fingerprint(head, _text(_ENCODER, asdict(encoder)).encode(), layer, *tuned)


def embedder_key(weights: bytes, config: Any) -> str:
    """Hash the weights of an embedder of isolated words, and its settings."""
    return fingerprint(weights, _text(_ISOLATED, asdict(config)).encode())


def subword_stage_key(encoder: str, stage: Any, layer: Any, seed: int, examples: int) -> str:
    """Hash the encoder's name, a recipe's `subwords` section and the layer's own settings."""
    texts = _text(_STAGE, asdict(stage)), _text(_LAYER, asdict(layer))
    return fingerprint(encoder, *map(str.encode, texts), seed, examples)


def _text(template: str, settings: dict[str, Any]) -> str:
    sections = {k: _text(_SECTIONS[k], v) for k, v in settings.items() if k in _SECTIONS and v}
    return template.format_map(settings | sections)
