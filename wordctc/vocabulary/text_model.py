"""A small pretrained language model, which says how likely each of a few similar texts is."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock

from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.runtime.cache import cache_folder
from wordctc.runtime.concurrency import Lazy

log = logging.getLogger(__name__)

SOURCE, REVISION = "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2"
PREPARED = f"smollm2-{REVISION[:8]}-1"  # the last number changes whenever the graph does
COMMONEST_TOKENS = 1_000  # byte-pair tokens are numbered from the most frequent


class TextModel:
    """The model in int8. It is downloaded and prepared once, and threads may share it."""

    def __init__(self) -> None:
        import onnxruntime

        from wordctc.runtime.hub import read_tokenizer
        from wordctc.runtime.session import session_options

        self._tokenizer = read_tokenizer(SOURCE, REVISION)
        self._tokenizer.encode_special_tokens = True  # a user's text is only text
        path = cache_folder() / "encoders" / PREPARED / "model.onnx"
        options = session_options(threads=1)  # the encoder has the other cores
        # The first try takes no lock, which a read-only cache would refuse.
        for lock in (nullcontext(), FileLock(path.parent.with_suffix(".lock"))):
            with lock:
                with suppress(Exception):  # missing or damaged; its errors share no other base
                    self._session = onnxruntime.InferenceSession(path, options)
                    return
                if isinstance(lock, FileLock):
                    _prepare(path)
        self._session = onnxruntime.InferenceSession(path, options)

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


def _prepare(path: Path) -> None:
    from wordctc.runtime.hub import locate
    from wordctc.vocabulary.llama import write_graph  # ONNX is slow to import

    shutil.rmtree(path.parent, ignore_errors=True)
    with replacing(path.parent) as scratch:
        write_graph(locate(SOURCE, REVISION), scratch / path.name)


def _load() -> TextModel | None:
    try:
        return TextModel()
    except (InputError, OSError) as error:
        notice = "entries that are everyday words stay as heard, without the language model: %s"
        log.warning(notice, error)
        return None


text_model = Lazy(_load)  # gives None if the model cannot be had
