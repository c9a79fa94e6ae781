"""A run's final report: its WER, the words that are most often wrong, and how to use it."""

import logging
import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wordctc.files import write_text
from wordctc.metrics.wer import align_texts, word_errors

log = logging.getLogger(__name__)

TextPairs = Sequence[tuple[str, str]]  # each utterance's reference and hypothesis

REPORT = "report.txt"  # written after the model, so it also marks a run as finished
WRONG_WORDS, SUBSTITUTES = 10, 3
TRANSCRIBE = "transcribe RECORDING"
COMMANDS = {
    "isolated": "embed audio WORDS.jsonl --output VECTORS.npy",
    "tagger": "ground tag MANIFEST --output LABELS.tsv",
    "keywords": "ground predict MANIFEST",
}


@dataclass(frozen=True)
class RunSummary:
    """A trained recogniser's results on the dev set."""

    pairs: TextPairs
    held_out: bool
    wer_before: float | None = None
    note: str = ""  # a further line for the report

    def lines(self) -> Iterator[str]:
        errors = word_errors(self.pairs)
        words, wer = errors.words, errors.wer
        speech = "held-out speech" if self.held_out else "speech that it trained on"
        yield f"Measured on {words:,} words of {speech}:"
        if self.wer_before is None:
            yield f"  WER is {wer:.2f}%"
        else:
            yield f"  WER was {self.wer_before:.2f}% before, and is {wer:.2f}% after"
            if round(wer, 2) > round(self.wer_before, 2):
                yield "  The model is worse than it was; try a lower learning_rate, or more speech."
        if self.note:
            yield f"  {self.note}"
        if not self.held_out:
            yield "  New speech will have more errors; give dev=MANIFEST to measure on some."
        if wrong := list(_wrong_words(self.pairs)):
            yield "Most often wrong (put names and terms in a word list, for --words):"
            yield from wrong


def write(folder: Path, summary: RunSummary | None) -> None:
    """Store the report. It is empty for a model with no WER, whose last step logs a measure."""
    lines = summary.lines() if summary else ()
    write_text(folder / REPORT, "".join(f"{line}\n" for line in lines))


def show(folder: Path, task: str) -> None:
    """Log the stored report, and the command that uses the model where it is now."""
    command = f"wordctc {COMMANDS.get(task, TRANSCRIBE)} --model {shlex.quote(str(folder))}"
    report = (folder / REPORT).read_text("utf-8", "replace")
    log.info("%sThe model is in %s. To use it:\n  %s", report, folder, command)


def _wrong_words(pairs: TextPairs) -> Iterator[str]:
    """Rank by errors times error rate, since errors alone would give the commonest words."""
    said, written = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for reference, hypothesis in (step for pair in pairs for step in align_texts(*pair)):
        if reference:
            said[reference] += 1
            if hypothesis != reference:
                written[reference][hypothesis or "(nothing)"] += 1
    worst = sorted(written, key=lambda word: -(written[word].total() ** 2) / said[word])
    width = max(map(len, worst[:WRONG_WORDS]), default=0)
    for word in worst[:WRONG_WORDS]:
        substitutes = ", ".join(text for text, _ in written[word].most_common(SUBSTITUTES))
        yield f"  {word:{width}}  {written[word].total()} of {said[word]}, as {substitutes}"
