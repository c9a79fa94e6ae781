"""`wordctc score`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from wordctc.cli.options import AsJson
from wordctc.corpus.failures import Failures
from wordctc.errors import UsageError


def score(
    reference: Annotated[
        Path, Argument(metavar="REF", help="A manifest, `id text` lines, subtitles, TRN or STM.")
    ],
    hypothesis: Annotated[
        Path, Argument(metavar="HYP", help="A recogniser's JSON or any of those; a CTM for an STM.")
    ],
    common_words: Annotated[
        Path | None, Option(metavar="FILE", help="Add U-WER for these words, B-WER for the rest.")
    ] = None,
    ignore_punctuation: Annotated[
        bool, Option("--ignore-punctuation", help="Read punctuation as spaces.")
    ] = False,
    normalise: Annotated[
        bool,
        Option("--normalise", "--normalize", help="Score written and spoken English as the same."),
    ] = False,
    no_ids: Annotated[
        bool, Option("--no-ids", help="The lines are bare text: pair them by line.")
    ] = False,
    glm: Annotated[
        Path | None,
        Option(metavar="FILE", help="Score as for Hub5, with this GLM and NIST's SCTK."),
    ] = None,
    no_cleanup: Annotated[
        bool, Option("--no-cleanup", help="With --glm: leave out Kaldi's clean-up of both files.")
    ] = False,
    alignments: Annotated[
        bool, Option("--alignments", help="Show each utterance's alignment too.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Count the word errors of hypotheses against references.

    --json has words, substitutions, deletions, insertions, and wer and cer in percent. Other
    options add u_wer, b_wer, subsets and alignments.
    """
    from wordctc.metrics import hub5, normalising, scoring
    from wordctc.metrics.report import Report, Score

    if no_cleanup and not glm:
        raise UsageError("--no-cleanup has no effect without --glm")
    others = {
        "--ignore-punctuation": ignore_punctuation,
        "--normalise": normalise,
        "--no-ids": no_ids,
    }
    if glm and (option := next(filter(others.get, others), None)):
        raise UsageError(f"{option} cannot go with --glm, whose rules decide what counts")
    if ignore_punctuation and normalise:
        raise UsageError("--ignore-punctuation has no effect with --normalise, which removes it")
    common = scoring.read_common_words(common_words) if common_words else None
    if common and normalise:
        common = normalising.normalised_words(common)
    failures, subsets = Failures(), None
    if glm:
        aligned = scoring.align_hub5_files(reference, hypothesis, glm, failures, not no_cleanup)
        subsets = {name: Score.of(part, common) for name, part in hub5.subsets(aligned).items()}
    else:
        aligned = scoring.align_files(
            reference, hypothesis, failures, ignore_punctuation, normalise, no_ids
        )
    report = Report(Score.of(aligned, common), subsets, aligned if alignments else None)
    print(json.dumps(report.fields(), ensure_ascii=False) if as_json else "\n".join(report.lines()))
    raise typer.Exit(1 if failures else 0)
