"""Train and compare the five output layers: `python -m benchmarks.output_layers runs [SEEDS]`."""

import sys
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks import systems
from benchmarks.lists import Sample, read_samples
from benchmarks.runs import trained
from wordctc.metrics.wer import split_errors
from wordctc.nn.rows import Mode
from wordctc.recognition.loading import load
from wordctc.recognition.recognizer import Options
from wordctc.training.recipe import read_values

RECIPE = Path("recipes/output-layers.yaml")
LONGER = 3  # times the recipe's steps, to show whether its runs have converged


def rates(runs: Path, samples: list[Sample], mode: Mode, steps: int, seed: int) -> list[float]:
    """One run's WER: in all, of the words that have rows, and of the others."""
    folder = runs / f"{mode}-{steps}-{seed}"
    keys = f"init={runs / 'multiview'}", f"head.rows={mode}", f"steps={steps}", f"seed={seed}"
    trained(RECIPE, folder, keys)
    model = load(folder)
    said = (" ".join(sample.words) for sample in samples)
    texts = systems.plain(model, samples, Options(rescore=False))
    with_rows = set(model.head.lexicon.words[: model.head.config.trained_words])
    inside, outside = split_errors(zip(said, texts, strict=True), with_rows)
    return [(inside + outside).wer, inside.wer, outside.wer]


def main(runs: Path, seeds: int = 2) -> None:
    trained(Path("recipes/multiview.yaml"), runs / "multiview")
    samples = read_samples(load(runs / "multiview").encoder, Path("data/dev-quarter.jsonl"))
    steps = read_values(RECIPE)["steps"]
    print("| Rows | WER | Each seed | With rows | Others | Longer: WER | With rows | Others |")
    print("|---" * 8 + "|")
    for mode in reversed(get_args(Mode)):
        longer = " | ".join(f"{wer:.2f}" for wer in rates(runs, samples, mode, LONGER * steps, 0))
        results = np.array([rates(runs, samples, mode, steps, seed) for seed in range(seeds)])
        total, inside, outside = results.mean(axis=0)
        each = ", ".join(f"{wer:.2f}" for wer in results[:, 0])
        cells = f"{total:.2f} | {each} | {inside:.2f} | {outside:.2f} | {longer}"
        print(f"| {mode} | {cells} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
