"""Indexed rows for lists of words, computed again only when the words or the weights change."""

from collections.abc import Sequence

import torch
from filelock import FileLock
from safetensors.torch import load_file, save, save_file

from wordctc.decoding.candidates import Listed
from wordctc.decoding.index import EXACT_UP_TO, RowIndex
from wordctc.files import cache_folder, fingerprint, replacing
from wordctc.model.rows import Rows

VERSION = 1  # raise it whenever `RowIndex` changes


class RowCache:
    """Holds the latest `Listed` for each purpose, such as the lexicon or the added words."""

    def __init__(self) -> None:
        self.on_disk = False  # for a saved model; one in training would only litter the disk
        self._checksum: list[float] = []
        self._lists: dict[str, Listed] = {}

    def listed(self, purpose: str, rows: Rows, words: Sequence[str]) -> Listed:
        """`words` with their rows."""
        checksum = [float(weights.detach().double().sum()) for weights in rows.parameters()]
        if checksum != self._checksum:
            self.on_disk &= not self._checksum
            self._checksum, self._lists = checksum, {}
        before = self._lists.get(purpose)
        if before is None or (before.words is not words and before.words != words):
            stored = self.on_disk and len(words) > EXACT_UP_TO
            self._lists[purpose] = Listed(
                words, (_stored if stored else _compute)(rows, words, before)
            )
        return self._lists[purpose]


def _stored(rows: Rows, words: Sequence[str], before: Listed | None) -> RowIndex:
    weights = save({name: tensor.cpu() for name, tensor in rows.state_dict().items()})
    key = fingerprint(VERSION, weights, rows.spelling.alphabet, "\n".join(words).encode())
    path = cache_folder() / "rows" / f"{key}.safetensors"
    path.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            with replacing(path) as scratch:
                save_file(vars(_compute(rows, words, before)), scratch)
    return RowIndex(**load_file(path))


@torch.no_grad()
def _compute(rows: Rows, words: Sequence[str], before: Listed | None) -> RowIndex:
    """Only the rows that `before` lacks are computed."""
    if before is None:
        return RowIndex.build(rows(words))
    places = {before.words[i]: place for place, i in enumerate(before.index.ids.tolist())}
    new = [word for word in words if word not in places]
    places |= {word: place for place, word in enumerate(new, len(before.words))}
    table = torch.cat([before.index.rows, rows(new).float().cpu()])
    return RowIndex.build(table[torch.tensor([places[word] for word in words], dtype=torch.long)])
