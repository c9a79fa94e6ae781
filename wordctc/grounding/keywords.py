"""Choosing a model's keywords, and finding them in texts."""

import difflib
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from wordctc.errors import InputError
from wordctc.text.spelling import normalise, words_of
from wordctc.text.wordlist import read_word_list

# No photo can show these words, so they are not chosen as keywords.
FUNCTION_WORDS = frozenset(
    "a an the and or but of in on at to for with from by as into onto is are was were be being "  # noqa: SIM905
    "has have it its his her their he she they them him this that there who which while some "
    "other another each one very".split()
)


def choose_keywords(listed: str | None, commonest: int, texts: Iterable[str]) -> tuple[str, ...]:
    """Return the entries of the list `listed`, then the `commonest` content words of `texts`."""
    entries = read_word_list(Path(listed)) if listed else []
    counts = Counter(word for text in texts for word in words_of(text))
    common = [w for w, _ in counts.most_common() if w.isalpha() and w not in FUNCTION_WORDS]
    keywords = tuple(dict.fromkeys([*(normalise(e.text) for e in entries), *common[:commonest]]))
    if not keywords:
        raise InputError("no keywords: the list is empty, and so are the texts")
    return keywords


def mentions(texts: Sequence[str], keywords: Sequence[str]) -> Tensor:
    """Return a (texts, keywords) matrix that is 1 where the text contains the keyword."""
    padded = [f" {' '.join(words_of(text))} " for text in texts]
    wanted = [f" {keyword} " for keyword in keywords]
    return torch.tensor([[keyword in text for keyword in wanted] for text in padded]).float()


def column_of(keyword: str, keywords: Sequence[str]) -> int:
    """Return a keyword's index. If the model lacks it, the error suggests the nearest three."""
    if (spelling := normalise(keyword).strip()) in keywords:
        return keywords.index(spelling)
    nearest = ", ".join(difflib.get_close_matches(spelling[:100], keywords, n=3, cutoff=0))
    raise InputError(f"the model has no keyword {keyword[:100]!r}; the nearest are {nearest}")
