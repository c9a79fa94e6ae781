"""Train and compare the five output layers: `python -m benchmarks.output_layers runs`.

With no folder, it measures the shipped head with rows for only its commonest words.
"""

import sys
from pathlib import Path
from typing import get_args

from benchmarks.held_out_words import aligned, missing_words, with_lexicon
from benchmarks.remembering import remembering
from benchmarks.runs import trained
from wordctc import Recognizer, load
from wordctc.corpus.manifest import read_manifest
from wordctc.metrics.wer import Step, count
from wordctc.nn.rows import Mode
from wordctc.vocabulary.lexicon import Lexicon

CUT_TO = 5000  # rows
DATA = Path("data")


def cells(model: Recognizer, manifest: Path, every: int = 1) -> str:
    """The WER with no list, and then with a list of all the manifest's words that have no row."""
    utterances, head = read_manifest(manifest)[::every], model.head
    missing = missing_words(head.lexicon.words[: head.config.trained_words], utterances)
    is_missing = set(missing).__contains__

    def rates(steps: list[Step]) -> str:
        theirs = [step for step in steps if is_missing(step[0])]
        return f"{count(steps).wer:.1f} | {count(theirs).wer:.1f}"

    before = rates(aligned(model, utterances, rescore=False))
    if head.config.rows == "random":
        return f"{len(missing)} | {before} | | "
    return f"{len(missing)} | {before} | {rates(aligned(model, utterances, False, missing))}"


def main(runs: str | None = None) -> None:
    print(f"| Rows | Missing words | WER | Their WER | Added: WER | Their WER |\n{'|---' * 6}|")
    if runs is None:
        whole = load().head.lexicon
        cut = with_lexicon(load(), Lexicon(whole.words[:CUT_TO], whole.zipf[:CUT_TO]))
        print(f"| shipped, {CUT_TO:,} | {cells(cut, DATA / 'dev-hard.jsonl')} |")
        return
    trained(Path("recipes/multiview.yaml"), start := Path(runs, "multiview"))
    for mode in reversed(get_args(Mode)):
        folder = Path(runs, mode)
        trained(Path("recipes/output-layers.yaml"), folder, [f"init={start}", f"head.rows={mode}"])
        model = remembering(load(folder))
        print(f"| {mode} | {cells(model, DATA / 'dev-quarter.jsonl', every=4)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
