"""Typed settings from parsed YAML or JSON, with mistakes named by their key."""

import dataclasses
import difflib
import json
import math
from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from wordctc.errors import UsageError

T = TypeVar("T")
Signed = Annotated[float, "may be negative"]  # other numbers in settings must be 0 or more
Count = Annotated[int, Field(gt=0)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Share = Annotated[float, Field(lt=1)]
Slight = Annotated[float, Field(le=0.5)]  # the strength of an augmentation
OneOrMore = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: tuple(v) if isinstance(v, list) else (v,))
]

_EXPECTED = {
    "int_type": "a whole number",
    "float_type": "a number",
    "bool_type": "true or false",
    "string_type": "text",
    "tuple_type": "a list",
    "dataclass_type": "`key: value` pairs",
    "finite_number": "finite",
    "greater_than": "above {gt:g}",
    "less_than": "below {lt:g}",
    "less_than_equal": "at most {le:g}",
}
_adapter: Any = cache(TypeAdapter)


def build(kind: type[T], values: object) -> T:
    """Make the dataclass `kind` from nested mappings, checking every key and type."""
    try:
        # Strict validation accepts a list for a tuple and a mapping for a section only in JSON.
        text = json.dumps(values, default=str)
        settings: T = _adapter(kind).validate_json(text, strict=True, extra="forbid")
    except ValidationError as error:
        first = min(error.errors(), key=lambda fault: fault["type"] == "missing")
        raise UsageError(_message(kind, first)) from None
    _check_numbers(settings)
    return settings


def require(condition: bool, message: str) -> None:
    """Raise a `UsageError` with `message` unless `condition` holds."""
    if not condition:
        raise UsageError(message)


def _message(kind: type, fault: Mapping[str, Any]) -> str:
    path = [part for part in fault["loc"] if isinstance(part, str)]
    key, given = ".".join(path) or "the file", repr(fault["input"])[:60]
    match fault["type"]:
        case "missing":
            return f"the key {key} is required"
        case "unexpected_keyword_argument":
            return f"unknown key {key}; the nearest is {_nearest(kind, path)}"
        case "value_error":
            return str(fault["ctx"]["error"])
        case "literal_error":
            choices = fault["ctx"]["expected"].replace("'", "").replace(" or ", ", ")
            return f"{key} must be one of {choices}, not {given}"
    expected = _EXPECTED.get(fault["type"], "another value").format_map(fault.get("ctx", {}))
    return f"{key} must be {expected}, not {given}"


def _check_numbers(settings: Any, prefix: str = "") -> None:
    for field in dataclasses.fields(settings):
        key, value = prefix + field.name, getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            _check_numbers(value, f"{key}.")
        elif isinstance(value, int | float):
            require(abs(value) < math.inf, f"{key} must be finite")
            require(value >= 0 or field.type == Signed, f"{key} must not be negative")


def _nearest(kind: type, path: list[str]) -> str:
    """The most similar key in the same section, or in a section inside it."""
    *sections, wrong = path
    for section in sections:
        kind = _sections(kind)[section]
    keys = {
        field.name: [name, field.name]
        for name, inner in _sections(kind).items()
        for field in dataclasses.fields(inner)
    } | {field.name: [field.name] for field in dataclasses.fields(kind)}
    return ".".join(sections + keys[difflib.get_close_matches(wrong.lower(), keys, 1, 0)[0]])


def _sections(kind: type) -> dict[str, type]:
    return {
        field.name: hint
        for field in dataclasses.fields(kind)
        for hint in (field.type, *get_args(field.type))
        if isinstance(hint, type) and dataclasses.is_dataclass(hint)
    }
