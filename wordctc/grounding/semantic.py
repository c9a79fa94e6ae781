"""Semantic retrieval against people's judgements, as in Kamper et al. 2019."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from wordctc.corpus.fields import by_id
from wordctc.corpus.folders import walk
from wordctc.corpus.spreadsheet import table_rows
from wordctc.errors import InputError
from wordctc.grounding.table import ScoreTable
from wordctc.metrics import retrieval
from wordctc.metrics.retrieval import Flags, Scores
from wordctc.text.spelling import normalise, words_of


class Figures(NamedTuple):
    """Percentages. The first three are means over the keywords, and the others pool all pairs."""

    p_at_10: float
    p_at_n: float
    eer: float
    ap: float
    spearman: float


@dataclass(frozen=True)
class Judgements:
    """People's judgements of which keywords fit which utterances. Each array is (ids, keywords)."""

    ids: list[str]
    keywords: list[str]
    relevant: Flags
    counts: Scores  # how many people chose the keyword
    said: Flags  # whether the keyword itself is in the transcription

    @staticmethod
    def read(folder: Path) -> "Judgements":
        """Read them from a folder that has a `…labels.csv` and a `…counts.csv`."""
        labels, counts = (by_id(_rows(folder, name)) for name in ("labels.csv", "counts.csv"))
        if labels.keys() != counts.keys():
            odd = min(labels.keys() ^ counts.keys())
            raise InputError(f"{folder}: {odd} is in only one of the labels and the counts")
        keywords = sorted({keyword for _, chosen in labels.values() for keyword in chosen})
        if not keywords:
            raise InputError(f"{folder}: no utterance has a relevant keyword")
        return Judgements(
            list(labels),
            keywords,
            np.array([[k in chosen for k in keywords] for _, chosen in labels.values()]),
            np.array([[counts[id][1].get(k, 0) for k in keywords] for id in labels], float),
            np.array([[k in words for k in keywords] for words, _ in labels.values()]),
        )

    def align(self, table: ScoreTable, where: str) -> Scores:
        """Return the table's scores in the order of the judgements. None may be missing."""
        # An audio file's id is its path, but the judgements use only the file name's stem.
        rows = {Path(id).stem: i for i, id in enumerate(table.ids)}
        rows |= {id: i for i, id in enumerate(table.ids)}
        columns = {keyword: k for k, keyword in enumerate(table.keywords)}
        padded = np.pad(table.scores, (0, 1), constant_values=np.nan)
        scores = padded[[rows.get(id, -1) for id in self.ids]]
        scores = scores[:, [columns.get(keyword, -1) for keyword in self.keywords]]
        if len(missing := np.argwhere(np.isnan(scores))):
            row, column = missing[0]
            raise InputError(
                f"{where}: no score for {len(missing)} of the {scores.size} judged pairs, such as "
                f"{self.ids[row]} with {self.keywords[column]}"
            )
        return scores

    def figures(self, scores: Scores) -> Figures:
        columns = list(zip(scores.T, self.relevant.T, strict=True))
        shares = (
            np.mean([retrieval.precision_at(s, r, 10) for s, r in columns]),
            np.mean([retrieval.precision_at(s, r, r.sum()) for s, r in columns]),
            np.mean([retrieval.equal_error_rate(s, r) for s, r in columns if not r.all()] or 0.0),
            retrieval.average_precision(scores.ravel(), self.relevant.ravel()),
            retrieval.spearman(scores.ravel(), self.counts.ravel()),
        )
        return Figures(*(100 * float(share) for share in shares))


def _rows(folder: Path, ending: str) -> Iterator[tuple[str, str, tuple[list[str], dict[str, int]]]]:
    """Yield each row's location, id, transcribed words and parsed `word=count|word=count` cell."""
    if len(found := [path for path in walk(folder) if path.name.lower().endswith(ending)]) != 1:
        raise InputError(f"{folder}: expected one file named …{ending}; it has {len(found)}")
    rows = table_rows(found[0])
    headings = [i for i, (_, cells) in enumerate(rows) if cells[0].lower() == "utt_key"]
    for where, cells in rows[max(headings, default=-1) + 1 :]:
        if len(cells) < 3 or any(cells[3:]):
            raise InputError(f"{where}: expected a key, a transcription and its keywords")
        items = [item.partition("=") for item in normalise(cells[2]).split("|") if item.strip()]
        if not all((count.strip() or "1").isdecimal() for _, _, count in items):
            raise InputError(f"{where}: expected whole numbers, as in beach=4|sand=2")
        chosen = {word.strip(): int(count.strip() or 1) for word, _, count in items}
        yield where, cells[0], (words_of(cells[1]), chosen)
