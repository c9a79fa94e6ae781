"""Word discrimination on a manifest of word segments, for seen and unseen words apart."""

from collections import Counter
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.metrics.discrimination import Curve, Pairs
from wordctc.text.spelling import words_of


@dataclass(frozen=True)
class Scores:
    """The results for one kind of pair. A figure is None if there are no pairs to measure."""

    curves: dict[str, Curve | None]  # `all`, and `seen` and `unseen` if those are known
    edit_correlation: float | None

    @staticmethod
    def of(pairs: Pairs, seen: Set[str] | None) -> "Scores":
        """A pair of a seen and an unseen spoken word counts in both subsets."""
        curves = {"all": pairs.curve()}
        if seen is not None:
            known = np.array([word in seen for word in pairs.rows])
            curves |= {"seen": pairs.curve(known), "unseen": pairs.curve(~known)}
        return Scores(curves, pairs.edit_correlation())

    @property
    def ap(self) -> dict[str, float | None]:
        return {name: c.average_precision if c else None for name, c in self.curves.items()}


@dataclass(frozen=True)
class Evaluation:
    """How well an embedding tells words apart."""

    words: list[str]  # each segment's word
    seen: Set[str] | None
    views: dict[str, Scores]  # `acoustic`, and `cross_view` where there is a written view

    def fields(self) -> dict[str, object]:
        """Return the object that `--json` prints."""
        views = {
            view: {"ap": scores.ap, "edit_correlation": scores.edit_correlation}
            for view, scores in self.views.items()
        }
        return {"segments": self._counts(), **views}

    def __str__(self) -> str:
        counts = self._counts()
        rows = [["", *counts, "edit ρ"], ["segments", *map(str, counts.values())]]
        for view, scores in self.views.items():
            figures = [*scores.ap.values(), scores.edit_correlation]
            cells = ("-" if figure is None else f"{figure:.3f}" for figure in figures)
            rows.append([f"{view.replace('_', '-')} AP", *cells])
        return "\n".join(f"{name:14}" + "".join(f"{c:>8}" for c in row) for name, *row in rows)

    def _counts(self) -> dict[str, int]:
        if self.seen is None:
            return {"all": len(self.words)}
        known = sum(word in self.seen for word in self.words)
        return {"all": len(self.words), "seen": known, "unseen": len(self.words) - known}


def read_words(manifest: Path) -> tuple[list[Utterance], list[str]]:
    """Read word segments and each one's word. At least one word must occur twice."""
    segments = read_manifest(manifest)
    words = [word_of(segment, f"{manifest}: {segment.id}") for segment in segments]
    require_pair(words, str(manifest))
    return segments, words


def spoken_words(manifests: Iterable[Path]) -> set[str]:
    """Every word in these manifests' texts."""
    texts = (utterance.text or "" for path in manifests for utterance in read_manifest(path))
    return {word for text in texts for word in words_of(text)}


def word_of(segment: Utterance, where: str) -> str:
    """Return a segment's text as models spell it. `where` starts the error message."""
    word = " ".join(words_of(segment.text or ""))
    if not any(map(str.isalpha, word)):
        raise InputError(f"{where}: the word {segment.text or ''!r} has no letters")
    return word


def require_pair(words: Sequence[str], where: str) -> None:
    """Refuse a set of segments in which no word occurs twice."""
    if max(Counter(words).values(), default=0) < 2:
        raise InputError(f"{where}: no same-word pair among its {len(words)} segment(s)")
