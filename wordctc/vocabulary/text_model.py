"""A small pretrained language model, which says how likely each of a few similar texts is."""

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from wordctc.errors import InputError
from wordctc.runtime.concurrency import Lazy
from wordctc.runtime.session import cached_graph, open_graph

if TYPE_CHECKING:
    from wordctc.runtime.graph import Graph

log = logging.getLogger(__name__)

SOURCE, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
PREPARED = f"smollm2-{REVISION[:8]}-2"  # the last number changes whenever the graph does
COMMONEST_TOKENS = 1_000  # byte-pair tokens are numbered from the most frequent


class TextModel:
    """The model in int8. It is downloaded and prepared once, and threads may share it."""

    def __init__(self) -> None:
        from wordctc.runtime.hub import read_tokenizer

        self._tokenizer = read_tokenizer(SOURCE, REVISION)
        self._tokenizer.encode_special_tokens = True  # a user's text is only text
        graph = cached_graph(PREPARED, _build, precise=True)
        self._session = open_graph(graph, threads=1)  # the encoder has the other cores

    def is_commonest(self, word: str) -> bool:
        """Whether the word is among the very commonest, as "would" is and "night" is not."""
        first, *others = self._tokenizer.encode(f" {word}").ids
        return first < COMMONEST_TOKENS and not others

    def log_probabilities(self, start: str, ends: Sequence[str]) -> list[float]:
        """The log-probability of each of `ends` after `start`, which is not empty.

        The texts are read in one pass as a tree of tokens, so what they share is computed once.
        """
        nodes: dict[tuple[int, int], int] = {}  # by the parent's node and the token
        shared, scored = self._tokenizer.encode(start).ids, []
        for row, end in enumerate(ends):
            node = -1
            for position, token in enumerate(shared + self._tokenizer.encode(end).ids):
                if position >= len(shared):
                    scored.append((row, node, token))
                node = nodes.setdefault((node, token), len(nodes))
        sees = np.eye(len(nodes), dtype=bool)
        for (parent, _), node in nodes.items():
            sees[node] |= sees[parent] & (parent >= 0)
        rows, parents, targets = np.array(scored, np.int64).T
        inputs = {
            "tokens": np.array([token for _, token in nodes], np.int64),
            "positions": sees.sum(axis=1, dtype=np.int64) - 1,
            "mask": np.where(sees, 0, -np.inf).astype(np.float32),
            "parents": parents,
            "targets": targets[:, None],
        }
        return np.bincount(rows, self._session.run(None, inputs)[0][:, 0]).tolist()


def _build(op: "Graph") -> bytes:
    from wordctc.runtime.hub import locate
    from wordctc.vocabulary.llama import llama_graph  # ONNX is slow to import

    return llama_graph(op, locate(SOURCE, REVISION))


def _load() -> TextModel | None:
    try:
        return TextModel()
    except (InputError, OSError) as error:
        notice = "entries that are everyday words stay as heard, without the language model: %s"
        log.warning(notice, error)
        return None


text_model = Lazy(_load)  # gives None if the model cannot be had
