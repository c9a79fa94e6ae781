"""`wordctc score`."""

import json
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from wordctc.cli.options import AsJson
from wordctc.corpus.failures import Failures
from wordctc.settings import require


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
    from wordctc.metrics import hub5, normalising, report, scoring

    require(bool(glm) or not no_cleanup, "--no-cleanup has no effect without --glm")
    flags = {"ignore-punctuation": ignore_punctuation, "normalise": normalise, "no-ids": no_ids}
    for flag in filter(flags.get, flags):
        require(not glm, f"--{flag} cannot go with --glm, whose rules decide what counts")
    problem = "--ignore-punctuation has no effect with --normalise, which removes it"
    require(not (ignore_punctuation and normalise), problem)
    common = scoring.read_common_words(common_words) if common_words else None
    if common and normalise:
        common = normalising.normalised_words(common)
    failures = Failures()
    if glm:
        aligned = scoring.align_hub5_files(reference, hypothesis, glm, failures, not no_cleanup)
    else:
        options = ignore_punctuation, normalise, no_ids
        aligned = scoring.align_files(reference, hypothesis, failures, *options)
    parts = hub5.subsets(aligned) if glm else {}
    subsets = {name: report.error_rates(part, common) for name, part in parts.items()}
    total: dict[str, Any] = report.error_rates(aligned, common)
    if as_json:
        if glm:
            total["subsets"] = {name.lower(): rates for name, rates in subsets.items()}
        if alignments:
            total["alignments"] = list(map(vars, aligned))
        print(json.dumps(total, ensure_ascii=False))
    else:
        for alignment in aligned if alignments else ():
            print(alignment.id, *report.side_by_side(alignment.steps), "", sep="\n")
        print(*report.rate_table(subsets | {"Total": total}), sep="\n")
    raise Exit(1 if failures else 0)
