"""A t-SNE map of spoken and written words, beside precision-recall curves."""

from collections import Counter
from collections.abc import Callable
from importlib.util import find_spec
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from wordctc.embeddings.evaluation import Evaluation
from wordctc.errors import InputError
from wordctc.files import replacing
from wordctc.nn.forward import Floats
from wordctc.settings import require

SUFFIXES = (".png", ".svg", ".pdf")
SEGMENTS_PER_WORD = 10
PERPLEXITY = 30
LINES = {"all": "-", "seen": "--", "unseen": ":"}

Written = Callable[[list[str]], Floats]


def check_picture(path: Path) -> None:
    """Refuse a picture that `draw` could not write, before any time is spent on encoding."""
    require(path.suffix.lower() in SUFFIXES, f"{path}: the name must end in {', '.join(SUFFIXES)}")
    if not (find_spec("matplotlib") and find_spec("sklearn")):
        raise InputError("plots need matplotlib and scikit-learn: pip install 'wordctc[plot]'")


def draw(
    path: Path, evaluation: Evaluation, spoken: Floats, written: Written | None, count: int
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


def _shown_words(evaluation: Evaluation, count: int) -> list[str]:
    """Return the `count` most frequent words, taking seen and unseen ones in turn."""
    ranked, seen = [w for w, _ in Counter(evaluation.words).most_common()], evaluation.seen or ()
    turns = zip_longest((w for w in ranked if w in seen), (w for w in ranked if w not in seen))
    return [word for turn in turns for word in turn if word][:count]


def _draw_map(
    axes: Any, evaluation: Evaluation, spoken: Floats, written: Written | None, words: list[str]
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


def _draw_curves(axes: Any, evaluation: Evaluation) -> None:
    for i, (view, scores) in enumerate(evaluation.views.items()):
        for subset, curve in scores.curves.items():
            if curve:
                label = f"{view.replace('_', '-')}, {subset}: AP {curve.average_precision:.3f}"
                precision = np.r_[curve.precision[0], curve.precision]
                axes.step(np.r_[0, curve.recall], precision, f"C{i}{LINES[subset]}", label=label)
    axes.legend(loc="lower left")
    axes.set(title="Same word or not", xlabel="recall", ylabel="precision")
    axes.set(xlim=(0, 1.01), ylim=(0, 1.01))
