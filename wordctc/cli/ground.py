"""`wordctc ground`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from wordctc.cli.console import results
from wordctc.cli.options import AsJson, Device, Inputs, Output
from wordctc.corpus.failures import Failures
from wordctc.files import one_cell
from wordctc.settings import require

app = Typer(help="Learn keywords from speech paired with photos.", no_args_is_help=True)

LEAST_LABEL = 0.002  # smaller scores are not written, since a missing label counts as 0


@app.command()
def tag(
    manifest: Annotated[Path, Argument(metavar="MANIFEST", help="Lines with an `image`.")],
    model: Annotated[Path, Option(metavar="DIR", help="From a `task: tagger` recipe.")],
    keywords: Annotated[
        Path | None, Option(metavar="FILE", help="By default, all that the tagger has.")
    ] = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Give each photo soft labels, as `photo<TAB>keyword<TAB>score` lines."""
    from wordctc.grounding import tagger
    from wordctc.runtime.devices import check_device
    from wordctc.text.wordlist import read_word_list

    check_device(device)
    wanted = [entry.text for entry in read_word_list(keywords)] if keywords else []
    photos, failures = list(tagger.read_photos(manifest)), Failures()
    table = tagger.tag(model, photos, wanted, device, failures)
    with results(output, [manifest, keywords]) as file:
        file.writelines(table.lines(0.0 if wanted else LEAST_LABEL))
    raise Exit(1 if failures else 0)


@app.command()
def predict(
    inputs: Inputs,
    model: Annotated[Path, Option(metavar="DIR", help="From a `task: keywords` recipe.")],
    threshold: Annotated[
        float | None, Option(metavar="X", min=0, max=1, help="The least score; 0.4 by default.")
    ] = None,
    keyword: Annotated[str | None, Option(metavar="WORD", help="Rank the inputs for it.")] = None,
    top: Annotated[int | None, Option(metavar="K", min=1, help="How many to rank: 10.")] = None,
    scores: Annotated[bool, Option("--scores", help="Write every score.")] = False,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Give each utterance's keywords, rank the utterances for one, or write every score."""
    modes = [threshold is not None, keyword is not None, scores]
    require(sum(modes) <= 1, "give only one of --threshold, --keyword and --scores")
    require(top is None or keyword is not None, "--top has no effect without --keyword")

    from wordctc.grounding.keywords import column_of
    from wordctc.grounding.model import THRESHOLD, KeywordModel, above
    from wordctc.recognition.inputs import gather

    opened, failures = KeywordModel(model, device), Failures()
    column = None if keyword is None else column_of(keyword, opened.keywords)
    with results(output, [*map(Path, inputs)]) as file:
        table = opened.table(gather(inputs, failures), failures)
        if not table.ids:
            raise Exit(1 if failures else 0)
        if scores:
            file.writelines(table.lines())
        elif column is not None:
            ranked = list(above(table.ids, table.scores[:, column].tolist()).items())[: top or 10]
            file.writelines(f"{one_cell(id)}\t{score:.3f}\n" for id, score in ranked)
        else:
            least = THRESHOLD if threshold is None else threshold
            for id, row in zip(table.ids, table.scores.tolist(), strict=True):
                file.write(f"{one_cell(id)}\t{' '.join(above(table.keywords, row, least))}\n")
    raise Exit(1 if failures else 0)


@app.command()
def score(
    scores: Annotated[Path, Argument(metavar="SCORES", help="From `predict --scores`.")],
    labels: Annotated[Path, Argument(metavar="LABELS", help="The folder of judgements.")],
    as_json: AsJson = False,
) -> None:
    """Measure semantic retrieval against people's judgements.

    LABELS holds Kamper et al.'s two files, whose names end in labels.csv and counts.csv. Every
    judged pair needs a score. It prints, each times 100: the precision of the first 10 and the
    first N results, where N are relevant; the equal error rate; the average precision; and
    Spearman's correlation with how many people chose the keyword.
    """
    from wordctc.grounding.semantic import Judgements
    from wordctc.grounding.table import ScoreTable

    judgements = Judgements.read(labels)
    figures = judgements.figures(judgements.align(ScoreTable.read(scores), str(scores)))._asdict()
    plain = "\n".join(f"{name:9}{figure:6.2f}" for name, figure in figures.items())
    print(json.dumps(figures) if as_json else plain)
