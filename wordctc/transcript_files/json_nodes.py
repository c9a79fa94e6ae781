"""JSON values with their positions in the file, which the standard parser does not give."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from wordctc.errors import InputError
from wordctc.transcript_files.lines import located
from wordctc.transcript_files.passage import Character, characters

_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[\[\]{}]|[^\s\[\]{},:"]+')
_ESCAPE = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.")
_GAP = re.compile(r"[\s\ufeff]*")


class Node(NamedTuple):
    """A JSON value and its position. `value` is a scalar, a list of nodes or a dict of nodes."""

    value: Any
    start: int
    end: int

    def get(self, key: str) -> "Node | None":
        """An object's member. A null counts as absent."""
        member = self.value.get(key) if isinstance(self.value, dict) else None
        return None if member is None or member.value is None else member

    def characters(self, content: str) -> Iterator[Character]:
        """Yield the characters of a string, given the text of its file."""
        return characters(
            content, self.start + 1, self.end - 1, _ESCAPE, lambda text: json.loads(f'"{text}"')
        )


def parse_nodes(name: str, content: str) -> list[Node]:
    """The one value of a JSON file, or each of JSON Lines."""
    nodes, end, decoder = [], 0, json.JSONDecoder()
    while (gap := _GAP.match(content, end)) and (start := gap.end()) < len(content):
        try:
            _, end = decoder.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", "a value that cannot be read").removesuffix(" at")
            where = located(name, content, getattr(error, "pos", start))
            raise InputError(f"{where}: not valid JSON ({cause})") from error
        nodes.append(_node(content, start, end))
    return nodes


def _node(content: str, start: int, end: int) -> Node:
    """Parse JSON that is known to be valid, so that commas and colons can be passed over."""
    opened: list[tuple[int, list[Node]]] = [(start, [])]
    for token in _TOKEN.finditer(content, start, end):
        if token[0] in "[{":
            opened.append((token.start(), []))
        elif token[0] in "]}":
            first, items = opened.pop()
            keys = (key.value for key in items[::2])
            value = items if token[0] == "]" else dict(zip(keys, items[1::2], strict=True))
            opened[-1][1].append(Node(value, first, token.end()))
        else:
            opened[-1][1].append(Node(json.loads(token[0]), *token.span()))
    return opened[0][1][0]
