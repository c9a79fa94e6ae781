"""Converting what earlier releases stored. `docs/formats.md` describes the formats."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

# Prefixes of the search's weights for added words. From format 5 on, the judge does their job.
_JUDGED = ("added_", "boost", "crowding")
_HEAD_INPUT = "spoken.context.input.weight"


def model_config(stored: dict[str, Any]) -> dict[str, Any]:
    """Update a model's `config.json`. Its `verifier` is dropped, because the judge replaces it."""
    return recipe({key: value for key, value in stored.items() if key != "verifier"})


def recipe(stored: dict[str, Any]) -> dict[str, Any]:
    """Drop obsolete decoding weights from the recipe that a run stored in its folder."""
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


def resumed(began: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keys that let a run from before `hold_out` existed keep all its training data."""
    return {} if "hold_out" in {*began, *given} else {"hold_out": 0.0}


def checkpoint(stored: dict[str, "Tensor"], now: Mapping[str, "Tensor"]) -> None:
    """Pad the head's input weights with zeros, if they were stored without the hidden states."""
    if (narrow := stored.get(_HEAD_INPUT)) is not None and narrow.ndim == 2 and _HEAD_INPUT in now:
        width = max(narrow.shape[1], now[_HEAD_INPUT].shape[1])
        stored[_HEAD_INPUT] = narrow.new_zeros(len(narrow), width)
        stored[_HEAD_INPUT][:, : narrow.shape[1]] = narrow
