"""From what earlier releases stored to what this one reads. `docs/formats.md` has the formats."""

from typing import Any

# The search's weights for added words, whose place the one judge took in format 5.
_JUDGED = ("added_", "boost", "crowding")


def model_config(stored: dict[str, Any]) -> dict[str, Any]:
    """A model's `config.json`. Its own verifier gives way to the judge, which spoils less."""
    return recipe({key: value for key, value in stored.items() if key != "verifier"})


def recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """A recipe's keys, of which a run's folder holds all."""
    match stored:
        case {"head": {"decoding": dict(modes)} as head}:
            kept = {
                mode: {key: value for key, value in weights.items() if not key.startswith(_JUDGED)}
                if isinstance(weights, dict)
                else weights
                for mode, weights in modes.items()
            }
            return stored | {"head": {**head, "decoding": kept}}
    return stored
