"""Measuring and plotting word discrimination, with seen and unseen words scored separately."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from wordctc.corpus.manifest import read_manifest
from wordctc.corpus.utterance import Utterance
from wordctc.errors import InputError
from wordctc.files import AnyPath, replacing
from wordctc.metrics.discrimination import Curve, Pairs
from wordctc.nn.forward import Floats
from wordctc.settings import require
from wordctc.text.spelling import words_of

PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
SEGMENTS_PER_WORD = 10
PERPLEXITY = 30
LINE_STYLES = {"all": "-", "seen": "--", "unseen": ":"}

Written = Callable[[list[str]], Floats]  # embeds spellings as (words, dim)


@dataclass(frozen=True)
class PairScores:
    """The results for one kind of pair. A figure is None if there are no pairs to measure."""

    curves: dict[str, Curve | None]  # `all`, and `seen` and `unseen` if those are known
    edit_correlation: float | None

    @staticmethod
    def of(pairs: Pairs, seen: Set[str] | None) -> "PairScores":
        """A pair of a seen and an unseen spoken word counts in both subsets."""
        curves = {"all": pairs.curve()}
        if seen is not None:
            known = np.array([word in seen for word in pairs.rows])
            curves |= {"seen": pairs.curve(known), "unseen": pairs.curve(~known)}
        return PairScores(curves, pairs.edit_correlation())

    @property
    def ap(self) -> dict[str, float | None]:
        return {name: c.average_precision if c else None for name, c in self.curves.items()}


@dataclass(frozen=True)
class Discrimination:
    """How well an embedding tells words apart."""

    words: list[str]  # each segment's word
    seen: Set[str] | None
    views: dict[str, PairScores]  # `acoustic`, and `cross_view` where there is a written view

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


def seen_words(manifests: Iterable[AnyPath]) -> set[str] | None:
    """Return every word in these manifests' texts, or None if there are no manifests."""
    paths = [manifests] if isinstance(manifests, str | os.PathLike) else list(manifests)
    texts = (utterance.text or "" for path in paths for utterance in read_manifest(Path(path)))
    return {word for text in texts for word in words_of(text)} if paths else None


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


def check_picture(path: Path) -> None:
    """Refuse a picture that `draw` could not write, before any time is spent on encoding."""
    message = f"{path}: the name must end in {', '.join(PICTURE_SUFFIXES)}"
    require(path.suffix.lower() in PICTURE_SUFFIXES, message)
    if not (find_spec("matplotlib") and find_spec("sklearn")):
        raise InputError("plots need matplotlib and scikit-learn: pip install 'wordctc[plot]'")


def draw(
    path: Path, evaluation: Discrimination, spoken: Floats, written: Written | None, count: int
) -> None:
    """Plot `count` words to `path`. `spoken` (segments, dim) has the vectors that were measured."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(12, 6), layout="constrained")
    left = figure.add_subplot(1, 5, (1, 3 if evaluation.views else 5))
    _draw_map(left, evaluation, spoken, written, _shown_words(evaluation, count))
    if evaluation.views:
        _draw_curves(figure.add_subplot(1, 5, (4, 5)), evaluation)
    with replacing(path) as scratch:
        figure.savefig(scratch, format=path.suffix[1:].lower(), dpi=100)


def _shown_words(evaluation: Discrimination, count: int) -> list[str]:
    """Return the `count` most frequent words, taking seen and unseen ones in turn."""
    ranked, seen = [w for w, _ in Counter(evaluation.words).most_common()], evaluation.seen or ()
    turns = zip_longest((w for w in ranked if w in seen), (w for w in ranked if w not in seen))
    return [word for turn in turns for word in turn if word][:count]


def _draw_map(
    axes: Any, evaluation: Discrimination, spoken: Floats, written: Written | None, words: list[str]
) -> None:
    from sklearn.manifold import TSNE

    said = np.array(evaluation.words)
    groups = [spoken[said == word][:SEGMENTS_PER_WORD] for word in words]
    vectors = np.concatenate([*groups, *([written(words)] if written else [])])
    perplexity = min(PERPLEXITY, len(vectors) / 2)
    points = TSNE(perplexity=perplexity, metric="cosine", random_state=0).fit_transform(vectors)
    *clouds, spellings = np.split(points, np.cumsum([len(group) for group in groups]))
    for i, (word, cloud) in enumerate(zip(words, clouds, strict=True)):
        unseen = evaluation.seen is not None and word not in evaluation.seen
        colour, style = f"C{i % 10}", "italic" if unseen else "normal"
        axes.scatter(*cloud.T, s=22, c=colour, marker="^" if unseen else "o", alpha=0.6, lw=0)
        anchor = spellings[i] if written else np.median(cloud, axis=0)
        if written:
            axes.scatter(*anchor, s=45, c="black", marker="+", lw=1)
        above = {"xytext": (0, 9), "textcoords": "offset points", "ha": "center"}
        axes.annotate(word, anchor, color=colour, style=style, size=9, **above)

    keys = {"o": "spoken"} if evaluation.seen is None else {"o": "seen", "^": "unseen"}
    for marker, label in (keys | ({"+": "written"} if written else {})).items():
        axes.scatter([], [], c="black", marker=marker, label=label)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    axes.margins(0.08)
    axes.set(title="Words by t-SNE", xticks=[], yticks=[])


def _draw_curves(axes: Any, evaluation: Discrimination) -> None:
    for i, (view, scores) in enumerate(evaluation.views.items()):
        for subset, curve in scores.curves.items():
            if curve:
                label = f"{view.replace('_', '-')}, {subset}: AP {curve.average_precision:.3f}"
                points = np.r_[0, curve.recall], np.r_[curve.precision[0], curve.precision]
                axes.step(*points, f"C{i}{LINE_STYLES[subset]}", label=label)
    axes.legend(loc="lower left")
    axes.set(title="Same word or not", xlabel="recall", ylabel="precision")
    axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
