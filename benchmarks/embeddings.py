"""Train and compare the word embedders: `python -m benchmarks.embeddings CORPORA runs [ROW...]`."""

import shlex
import sys
from pathlib import Path

from benchmarks.runs import trained
from wordctc.corpus.failures import Failures
from wordctc.corpus.manifest import read_manifest, write_manifest
from wordctc.embeddings.embedder import evaluate_dtw, load_embedder
from wordctc.embeddings.evaluation import Discrimination
from wordctc.encoders.config import PARAKEET, EncoderConfig
from wordctc.training.segments import aligned_segments, long_enough, timed_segments

DATA, RECIPES = Path("data"), Path("recipes/words")
TRAINING = [DATA / f"train-{name}.jsonl" for name in ("other", "clean-half", "voices")]
MEASURED = DATA / "words-dev-clean.jsonl"

TRIPLET = "objective=triplet batch_size=96 recordings=2"  # as many segments a step
HINGE = "'loss={margin: 0.5, hardest_at_first: 20, hardest: 3}'"
DTW = {"dtw-mfcc": "mfcc", "dtw-parakeet": PARAKEET}
RUNS = {  # the recipe and its overrides
    "templates": ("templates", ""),
    "multiview": ("cnn", ""),
    "triplet": ("cnn", TRIPLET),
    "multiview-hinge": ("cnn", HINGE),
    "triplet-hinge": ("cnn", f"{TRIPLET} {HINGE}"),
    "no-phrases": ("cnn", "phrases=0"),
    "classifier": ("cnn", "objective=classifier phrases=0"),
    "bilstm": ("cnn", "embedder.network.kind=bilstm embedder.network.width=64"),
    "l0": ("cnn", "loss.l2=0"),
    "l1": ("cnn", "loss.l0=0 loss.l2=0 loss.l1=1"),
    "l2": ("cnn", "loss.l0=0"),
    "l3": ("cnn", "loss.l0=0 loss.l2=0 loss.l3=1"),
    "cost-sensitive": ("cnn", "loss.margin=0.7 loss.max_edits=9"),
}


def write_segments(corpora: Path) -> None:
    """The words to measure on, to tune on and to train on."""
    for name, speech, table in (
        ("dev-clean", "dev-clean", "dev-clean"),
        ("dev-hard", "dev-hard", "dev-other"),
        ("timed", "train-other", "dev-other"),
    ):
        utterances = read_manifest(DATA / f"{speech}.jsonl")
        found = timed_segments(utterances, corpora / f"word-times/{table}.csv", Failures())
        write_manifest(DATA / f"words-{name}.jsonl", (segment for _, segment in found))
    utterances = [utterance for path in TRAINING for utterance in read_manifest(path)]
    found = aligned_segments(utterances, EncoderConfig().open(), Failures())
    write_manifest(DATA / "words-aligned.jsonl", long_enough(found, letters=1, seconds=0))


def measure(name: str, runs: Path) -> tuple[Discrimination, float]:
    """A row's figures, and the seconds of its training."""
    if name in DTW:
        return evaluate_dtw(MEASURED, DTW[name], TRAINING), 0
    recipe, overrides = RUNS[name]
    seconds = trained(RECIPES / f"{recipe}.yaml", runs / name, shlex.split(overrides))
    return load_embedder(runs / name).evaluate(MEASURED, TRAINING), seconds


def main(corpora: Path, runs: Path, names: list[str]) -> None:
    if not (DATA / "words-aligned.jsonl").exists():
        write_segments(corpora)
    print("| Run | Acoustic AP | seen | unseen | Cross-view AP | seen | unseen | ρ | Training, s |")
    print("|---" * 9 + "|")
    for name in names or [*DTW, *RUNS]:
        evaluation, seconds = measure(name, runs)
        acoustic, across = evaluation.views["acoustic"], evaluation.views.get("cross_view")
        crossed = across.ap.values() if across else [None] * 3
        figures = [*acoustic.ap.values(), *crossed, acoustic.edit_correlation]
        cells = ("" if figure is None else f"{figure:.3f}" for figure in figures)
        print("|", " | ".join([name, *cells, f"{seconds:.0f}"]), "|", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
