"""The values on a line of a corpus file. `where` is the `file:line` that an error names."""

import json
import math
import reprlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from wordctc.errors import InputError
from wordctc.files import numbered_lines

T = TypeVar("T")

MAX_TIMESTAMP_SECONDS = 1e9  # thirty years: anything more is a mistake, and would overflow a seek
KINDS = {str: "text", int: "a whole number", float: "a number", list: "a list", dict: "an object"}


def located_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield each stripped, non-empty line after its `file:line`."""
    return ((f"{path}:{number}", line) for number, line in numbered_lines(path))


def seconds(where: str, name: str, value: str | float) -> float:
    """Parse `value` as a time or a duration in seconds. An error calls it `name`."""
    try:
        time = float(value)
    except ValueError:
        time = math.nan
    if not 0 <= time < MAX_TIMESTAMP_SECONDS:
        raise InputError(
            f"{where}: {name} must be seconds from 0, such as 1.25, not {reprlib.repr(value)}"
        )
    return time


def span(where: str, start: str, end: str) -> tuple[float, float]:
    """Parse `start` and `end` as seconds, and check that they are in order."""
    first, last = seconds(where, "the start", start), seconds(where, "the end", end)
    if last < first:
        raise InputError(f"{where}: the end, {end}, lies before the start, {start}")
    return first, last


def stretch(
    where: str, start: str, end: str = "", duration: str = ""
) -> tuple[float, float | None]:
    """Parse an offset and a duration in seconds. With no `end` or `duration`, that is None."""
    if end:
        first, last = span(where, start, end)
        return first, round(last - first, 6)
    first = seconds(where, "the start", start)
    return first, seconds(where, "the duration", duration) if duration else None


def by_id(entries: Iterable[tuple[str, str, T]]) -> dict[str, T]:
    """A table of (where, id, value) entries, in their order. An id may come only once."""
    table: dict[str, T] = {}
    for where, id, value in entries:
        if id in table:
            raise InputError(f"{where}: the id {id!r} is already used on an earlier line")
        table[id] = value
    return table


def read_table(path: Path) -> dict[str, tuple[str, str]]:
    """A file of `id value` lines, as each id's (where, value). The value may be empty."""
    rows = ((where, *line.split(maxsplit=1), "") for where, line in located_lines(path))
    return by_id((where, id, (where, value)) for where, id, value, *_ in rows)


@dataclass(frozen=True)
class Record:
    """A JSON object whose fields are checked as they are read. A null counts as absent."""

    where: str
    fields: dict[str, Any]

    @classmethod
    def parse(cls, where: str, line: str) -> "Record":
        try:
            fields = json.loads(line)
            json.dumps(fields, ensure_ascii=False).encode()  # fails on a lone surrogate
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "a value that cannot be read")
            raise InputError(f"{where}: expected one JSON object a line ({cause})") from error
        if not isinstance(fields, dict):
            raise InputError(f"{where}: expected one JSON object a line")
        return cls(where, fields)

    def get(self, key: str, kind: type[T]) -> T | None:
        value = self.fields.get(key)
        return None if value is None else self._checked(key, value, kind)

    def require(self, key: str, kind: type[T]) -> T:
        value = self.get(key, kind)
        if value is None:
            raise InputError(f'{self.where}: no "{key}" on this line')
        return value

    def items(self, key: str, kind: type[T]) -> list[T]:
        return [self._checked(f"{key}[]", item, kind) for item in self.get(key, list) or []]

    def records(self, key: str) -> list["Record"]:
        return [Record(self.where, fields) for fields in self.items(key, dict)]

    def name(self, key: str) -> str | None:
        """The field `key` as text. An integer is accepted too, since many ids are numbers."""
        value = self.fields.get(key)
        return str(value) if type(value) is int else self.get(key, str) or None

    def seconds(self, key: str) -> float | None:
        value = self.get(key, float)
        return None if value is None else seconds(self.where, f'"{key}"', value)

    def _checked(self, key: str, value: Any, kind: type[T]) -> T:
        if kind is float and type(value) is int:
            value = float(str(value))  # via text, a huge integer does not overflow
        if type(value) is not kind:
            raise InputError(
                f'{self.where}: "{key}" must be {KINDS[kind]}, not {reprlib.repr(value)}'
            )
        return value
