"""Typed settings from parsed YAML or JSON, with mistakes named by their key."""

import dataclasses
import difflib
import math
import types
from collections.abc import Mapping
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

from wordctc.errors import UsageError

T = TypeVar("T")
Signed = Annotated[float, "may be negative"]  # no other number may

_KINDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def build(kind: type[T], values: object, prefix: str = "") -> T:
    """Make the dataclass `kind` from nested mappings, checking every key and type."""
    if not isinstance(values, Mapping):
        raise UsageError(f"{prefix.rstrip('.') or 'the file'} must hold `key: value` pairs")
    hints = get_type_hints(kind, include_extras=True)
    for key in values:
        if key not in hints:
            raise UsageError(
                f"unknown key {prefix}{key}; the nearest is {prefix}{_nearest(key, kind)}"
            )
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name not in values and field.default is field.default_factory:  # both MISSING
            raise UsageError(f"the key {prefix}{field.name} is required")
    return kind(**{key: _check(hints[key], value, prefix + key) for key, value in values.items()})


def require(condition: bool, message: str) -> None:
    """For a dataclass's own checks of its values."""
    if not condition:
        raise UsageError(message)


def require_positive(settings: object, *keys: str) -> None:
    """Refuse a size, count or rate that is zero."""
    for key in keys:
        require(getattr(settings, key) > 0, f"{key} must be above 0")


def _check(hint: Any, value: object, key: str) -> object:
    hint, least = (float, -math.inf) if hint == Signed else (hint, 0)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Union, types.UnionType):  # only ever `X | None`
        return None if value is None else _check(arguments[0], value, key)
    if origin is Literal:
        require(value in arguments, f"{key} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_check(arguments[0], item, key) for item in items)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return build(hint, value, f"{key}.")
    if hint is float and type(value) in (int, str):  # YAML reads 1e-3 as text
        try:
            value = float(str(value))
        except ValueError:
            raise UsageError(f"{key} must be a number, not {value!r}") from None
    require(type(value) is hint, f"{key} must be {_KINDS[hint]}, not {repr(value)[:60]}")
    if isinstance(value, int | float):
        require(abs(value) < math.inf, f"{key} must be finite")
        require(value >= least, f"{key} must not be negative")
    return value


def _nearest(key: object, kind: type) -> str:
    """The most similar key of `kind`, or of a section inside it."""
    names: dict[str, str] = {}
    for name, hint in get_type_hints(kind).items():
        for section in filter(dataclasses.is_dataclass, (hint, *get_args(hint))):
            names |= {inner: f"{name}.{inner}" for inner in get_type_hints(section)}
    names |= {name: name for name in get_type_hints(kind)}
    return names[difflib.get_close_matches(str(key).lower(), names, n=1, cutoff=0)[0]]
