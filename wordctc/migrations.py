"""From what earlier releases stored to what this one reads. `docs/formats.md` has the formats."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from torch import Tensor

# The search's weights for added words, whose place the one judge took in format 5.
_JUDGED = ("added_", "boost", "crowding")
_HEAD_INPUT = "spoken.context.input.weight"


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


def resumed(began: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Keys for a run that `began` before any speech was held out: it keeps all that it had."""
    return {} if "hold_out" in {*began, *given} else {"hold_out": 0.0}


def checkpoint(stored: dict[str, "Tensor"], now: Mapping[str, "Tensor"]) -> None:
    """A run may have begun from a shipped head that read no hidden states. Those get zeros."""
    if (narrow := stored.get(_HEAD_INPUT)) is not None and narrow.ndim == 2 and _HEAD_INPUT in now:
        width = max(narrow.shape[1], now[_HEAD_INPUT].shape[1])
        stored[_HEAD_INPUT] = narrow.new_zeros(len(narrow), width)
        stored[_HEAD_INPUT][:, : narrow.shape[1]] = narrow
