"""From a reference file and a hypothesis file to their alignments."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from wordctc.corpus.failures import Failures
from wordctc.errors import InputError, UsageError
from wordctc.files import numbered_lines
from wordctc.metrics import hub5, sctk
from wordctc.metrics.glm import Glm
from wordctc.metrics.normalising import is_written, normalised, unpunctuated
from wordctc.metrics.pairing import Pair, pair_by_time, pair_texts
from wordctc.metrics.wer import WordAlignment, align_texts, count

log = logging.getLogger(__name__)

UNTIMED = ("jsonl", "json", "trn", "csv", "tsv", "srt", "vtt")
NOTICED_SHARE = 0.1  # the user is told if normalising would remove this share of the errors


def align_files(
    reference: Path,
    hypothesis: Path,
    failures: Failures,
    ignore_punctuation: bool = False,
    normalise: bool = False,
    no_ids: bool = False,
) -> list[WordAlignment]:
    """Align an STM with a CTM by time, and any other two files by id or by line."""
    if _format(reference) in ("stm", "ctm") or _format(hypothesis) in ("stm", "ctm"):
        _check_timed(reference, hypothesis)
        if no_ids:
            raise UsageError("--no-ids cannot go with an STM, which is paired with a CTM by time")
        sides = pair_by_time(reference, hypothesis, failures)
        pairs = [pair for side in sides for pair in side.pairs()]
    else:
        pairs = pair_texts(reference, hypothesis, failures, no_ids)
    if not any(pair.reference for pair in pairs):
        log.warning("%s: no words in any reference, so the rates mean nothing", reference)
    if normalise:
        return align_pairs(list(map(normalised, pairs)))
    alignments = align_pairs(list(map(unpunctuated, pairs)) if ignore_punctuation else pairs)
    _note_written_forms(pairs, alignments)
    return alignments


def align_hub5_files(
    stm: Path, ctm: Path, glm: Path, failures: Failures, cleanup: bool = True
) -> list[WordAlignment]:
    """Align as Hub5 results are published, or without `cleanup` as `hubscr` alone would."""
    if _format(stm) != "stm" and _format(ctm) != "ctm":
        raise UsageError(f"--glm needs an STM and a CTM, named .stm and .ctm, not {stm} and {ctm}")
    _check_timed(stm, ctm)
    rules, sides = Glm(glm), pair_by_time(stm, ctm, failures)
    return hub5.align_hub5(sides, rules, cleanup)


def align_pairs(pairs: Sequence[Pair]) -> list[WordAlignment]:
    """Align each pair. Only references with alternatives or optional words need sclite."""
    steps = {}
    if choices := [pair for pair in pairs if pair.has_choices]:
        for pair in choices:
            sctk.check_brackets(f"the reference for {pair.id}", pair.reference)
            sctk.check_brackets(f"the hypothesis for {pair.id}", pair.hypothesis)
        purpose = f"{choices[0].id} has {{ alternatives }} or (optional) words, which"
        texts = [(pair.reference, pair.hypothesis) for pair in choices]
        steps = dict(zip(choices, sctk.align(sctk.require_sclite(purpose), texts), strict=True))
    aligned = (steps[p] if p.has_choices else align_texts(p.reference, p.hypothesis) for p in pairs)
    return [WordAlignment(pair.id, each) for pair, each in zip(pairs, aligned, strict=True)]


def read_common_words(path: Path) -> frozenset[str]:
    """The words of a list. What stands beside each, such as its count, is ignored."""
    lines = (line for _, line in numbered_lines(path) if not line.startswith("#"))
    words = frozenset(word for line in lines for word in re.findall(r'[^\s,;"]+', line)[:1])
    if not words:
        raise InputError(f"{path}: no words in this file")
    return words


def _format(path: Path) -> str:
    """The suffix, or the whole name where there is none: Kaldi calls its file `stm`."""
    return path.name.lower().rpartition(".")[2]


def _check_timed(reference: Path, hypothesis: Path) -> None:
    if _format(reference) in ("ctm", *UNTIMED):
        raise UsageError(f"{reference}: the reference must be an STM to score a CTM")
    if _format(hypothesis) in ("stm", *UNTIMED):
        raise UsageError(f"{hypothesis}: an STM scores a CTM; transcribe with --format ctm")


def _note_written_forms(pairs: Sequence[Pair], alignments: Sequence[WordAlignment]) -> None:
    """Log a notice if normalising would remove many errors, as when digits are written out."""
    errors = [count(alignment.steps).total for alignment in alignments]
    written = [
        number
        for number, alignment in enumerate(alignments)
        if any(is_written(f"{a or ''}{b or ''}") for a, b in alignment.steps if a != b)
    ]
    before, least = sum(errors[number] for number in written), NOTICED_SHARE * sum(errors)
    if not written or before < least:
        return
    try:
        again = align_pairs([normalised(pairs[number]) for number in written])
    except InputError:
        return  # the score is still valid without this notice
    if (saved := before - sum(count(alignment.steps).total for alignment in again)) >= least:
        log.warning(
            "digits, punctuation and other written forms account for %d of the %d errors; "
            "--normalise scores written and spoken English as the same",
            saved,
            sum(errors),
        )
