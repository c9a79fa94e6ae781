"""The fingerprints that users' folders hold, which must never change.

An index records that of its model, and a run names its subword stage's folder by one. Each hashes
settings as text. That text is spelt out here, from the keys of the stored settings alone, so that
renaming a class or giving it another field orphans nothing.
"""

from wordctc.files import fingerprint

# For each section of settings, the name that its text begins with and the keys that it lists.
_SECTIONS = {
    "encoder": ("EncoderConfig", "source revision input"),
    "network": ("NetworkConfig", "kind width layers stride dropout spec_augment"),
    "embedder": ("EmbedderConfig", "dim letter_width templates network"),
    "isolated": ("IsolatedConfig", "encoder input_dim embedder alphabet"),
    "layer": ("LayerConfig", "input_dim network pieces"),
    "stage": ("SubwordsConfig", "units steps batch_size learning_rate network"),
}


def recogniser_key(
    head: bytes, encoder: object, layer: bytes | None, updates: bytes | None = None
) -> str:
    """Hash a head's weights, its `encoder` settings, any subword `layer` and any `updates`."""
    tuned = [updates] if updates else []
    return fingerprint(head, _text("encoder", encoder).encode(), layer, *tuned)


def embedder_key(weights: bytes, config: object) -> str:
    """Hash the weights of an embedder of isolated words, and its settings."""
    return fingerprint(weights, _text("isolated", config).encode())


def subword_stage_key(encoder: str, stage: object, layer: object, seed: int, examples: int) -> str:
    """Hash the encoder's name, a recipe's `subwords` section and the layer's own settings."""
    texts = _text("stage", stage), _text("layer", layer)
    return fingerprint(encoder, *map(str.encode, texts), seed, examples)


def _text(key: str, value: object) -> str:
    if key not in _SECTIONS or value is None:
        return repr(value)
    name, keys = _SECTIONS[key]
    return f"{name}({', '.join(f'{k}={_text(k, getattr(value, k))}' for k in keys.split())})"
