"""Train and compare the five output layers: `python -m benchmarks.output_layers runs [SEEDS]`.

With no folder, it measures the shipped head with rows for only its commonest words.
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.held_out_words import aligned, missing_words, with_lexicon
from benchmarks.remembering import remembering
from benchmarks.runs import trained
from wordctc import Recognizer, load
from wordctc.corpus.manifest import read_manifest
from wordctc.metrics.wer import split_count
from wordctc.nn.stored_rows import Mode
from wordctc.vocabulary.lexicon import Lexicon

RECIPE = Path("recipes/output-layers.yaml")
CUT_TO = 5000  # rows
HEADER = "| Rows | WER | With rows | Others | Others added: WER | With rows | Others |"


def rates(model: Recognizer, manifest: str) -> list[float]:
    """The WER in all, of the words that have rows, and of the others; then with those listed."""
    utterances, head, wers = read_manifest(Path(manifest)), model.head, []
    with_rows = set(head.lexicon.words[: head.config.trained_words])
    others = missing_words(with_rows, utterances)
    for listed in [[]] if head.config.rows == "random" else [[], others]:
        inside, outside = split_count(aligned(model, utterances, False, listed), with_rows)
        wers += [(inside + outside).wer, inside.wer, outside.wer]
    return wers


def one_run(runs: Path, mode: Mode, seed: int) -> list[float]:
    keys = f"init={runs / 'multiview'}", f"head.rows={mode}", f"seed={seed}"
    trained(RECIPE, folder := runs / f"{mode}-{seed}", keys)
    return rates(remembering(load(folder)), "data/dev-quarter.jsonl")


def show(name: str, wers: Sequence[float]) -> None:
    print(f"| {name} |", *(f"{wer:.2f} |" for wer in wers), flush=True)


def main(runs: str | None = None, seeds: str = "2") -> None:
    print(f"{HEADER}\n{'|---' * 7}|")
    if runs is None:
        whole = load().head.lexicon
        cut = with_lexicon(load(), Lexicon(whole.words[:CUT_TO], whole.zipf[:CUT_TO]))
        show(f"shipped, {CUT_TO:,}", rates(cut, "data/dev-hard.jsonl"))
        return
    trained(Path("recipes/multiview.yaml"), Path(runs, "multiview"))
    for mode in reversed(get_args(Mode)):
        results = [one_run(Path(runs), mode, seed) for seed in range(int(seeds))]
        show(mode, np.mean(results, axis=0).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
