"""What fine-tuning gains and forgets: `python -m benchmarks.adaptation CORPORA runs [PART...]`.

The parts are learners, an4, voices and safety; by default, all of them.
"""

import sys
from pathlib import Path

from benchmarks.runs import trained
from benchmarks.safety import Measures, ours
from benchmarks.systems import MODES, wers
from wordctc import Recognizer, load
from wordctc.recognition.recognizer import Options

DATA = Path("data")
TRAINING = {"learners": "train-learners-all", "an4": "an4-train", "voices": "train-voices"}


def models(part: str, runs: Path) -> tuple[Recognizer, Recognizer]:
    """The shipped model, and what the installed recipe makes of it."""
    trained(Path("fine-tune"), runs / part, [f"train={DATA / TRAINING[part]}.jsonl"])
    return load(), load(runs / part)


def accuracy(part: str, corpora: Path, runs: Path) -> None:
    measured = {
        "learners": [DATA / "dev-learners.jsonl", DATA / "dev-quarter.jsonl"],
        "an4": [DATA / "an4-test.jsonl"],
        "voices": [corpora / "common-voice/dev.jsonl"],
    }
    shipped, tuned = models(part, runs)
    print(f"\n| Trained on | WER on | {' | '.join(MODES)} | The encoder, greedy |\n{'|---' * 5}|")
    for manifest in measured[part]:
        pairs = zip(wers(shipped, manifest), wers(tuned, manifest), strict=True)
        cells = (f"{before:.2f} → {after:.2f} |" for before, after in pairs)
        print(f"| {TRAINING[part]} | {manifest.stem} |", *cells, flush=True)


def safety(corpora: Path, runs: Path) -> None:
    """Added words on other speech than the model was fine-tuned for."""
    columns = []
    for model in models("learners", runs):
        measures = Measures(corpora, model.encoder, ours(model, Options()))
        rows = measures.traps(), *map(measures.rare_words, (0, 100))
        columns.append(dict(row for some in rows for row in some))
    print("\n| | Shipped | Fine-tuned |\n|---|---|---|")
    for name in columns[0]:
        print(f"| {name} | {columns[0][name]} | {columns[1][name]} |")


if __name__ == "__main__":
    folders = Path(sys.argv[1]), Path(sys.argv[2])
    for wanted in sys.argv[3:] or [*TRAINING, "safety"]:
        if wanted == "safety":
            safety(*folders)
        else:
            accuracy(wanted, *folders)
