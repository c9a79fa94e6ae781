"""What multi-view pretraining buys: `python -m benchmarks.pretraining CORPORA RUNS [SEED...]`.

The shipped recipe's first two stages are run beside as many steps of the second alone.
"""

import sys
from pathlib import Path

from benchmarks.lists import Lists, read_samples
from benchmarks.runs import trained
from benchmarks.systems import MODES, decode, decoders, plain
from wordctc import Recognizer, load
from wordctc.training.recipe import read_values

MULTIVIEW = Path("recipes/english/1-multiview.yaml")
SPELLING = MULTIVIEW.with_name("2-spelling.yaml")
DISTRACTORS = 100


def arm(runs: Path, seed: int, pretrained: bool) -> Recognizer:
    """Both arms use Muon, which gets further in a short run."""
    first, second = (read_values(recipe)["steps"] for recipe in (MULTIVIEW, SPELLING))
    shared = [f"seed={seed}", "muon=true", "bfloat16=true"]
    start, end = (runs / f"{'with' if pretrained else 'without'}-{seed}-{n}" for n in (1, 2))
    if pretrained:
        trained(MULTIVIEW, start, shared)
    own = [f"init={start}"] if pretrained else ["init=null", f"steps={first + second}"]
    trained(SPELLING, end, [*shared, *own, "lexicon=default"])
    return load(end)


def main(lists: Lists, runs: Path, seeds: list[int]) -> None:
    print("| dev-quarter | WER | U-WER | B-WER |\n|---|---|---|---|")
    for seed in seeds:
        for kind in ("with", "without"):
            model = arm(runs, seed, kind == "with")
            samples = read_samples(model.encoder, Path("data/dev-quarter.jsonl"))
            for mode, options in MODES.items():
                name = f"{kind} pretraining, seed {seed}, {mode}"
                print(lists.row(name, samples, plain(model, samples, options)))
                texts = decode(model, decoders(model, samples, options, lists, DISTRACTORS))
                print(lists.row(f"{name}, N = {DISTRACTORS}", samples, texts), flush=True)


if __name__ == "__main__":
    main(Lists(Path(sys.argv[1])), Path(sys.argv[2]), [*map(int, sys.argv[3:])] or [0, 1])
