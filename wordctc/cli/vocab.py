"""`wordctc vocab`: a model's added words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from wordctc.cli.options import Model
from wordctc.errors import InputError
from wordctc.settings import require
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, parse_entry, read_word_list

if TYPE_CHECKING:
    from wordctc.recognition.recognizer import Recognizer
    from wordctc.vocabulary.compiled import AddReport

log = logging.getLogger(__name__)

NOTICES_AT_MOST = 20

app = Typer(help="Add, remove and look up words.", no_args_is_help=True)

Start = Annotated[
    str | None,
    Option(metavar="DIR|HUB_ID", help="By default, the model in --output, or wordctc's English."),
]
Words = Annotated[Path, Argument(metavar="WORDS", help="A word list: one entry a line.")]
Output = Annotated[Path, Option(metavar="DIR", help="The model folder to write.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the model that is there.")]


@app.command()
def add(words: Words, output: Output, model: Start = None, overwrite: Overwrite = False) -> None:
    """Save a model with a list's words added, and say what became of each."""
    entries = read_word_list(words)
    with _edited(model, output, overwrite) as recognizer:
        report = recognizer.add_words(entries)
    for outcome in ("added", "known", "refused"):
        for text in getattr(report, outcome):
            print(outcome, text, report.reasons.get(text, "a new word"), sep="\t")
    if report.refused:
        raise Exit(1)


@app.command()
def teach(
    text: Annotated[str, Argument(metavar="TEXT", help="The word, as it is to be written.")],
    clips: Annotated[list[str], Argument(metavar="CLIP...", help="Audio, folders or manifests.")],
    output: Output,
    start: Annotated[
        float | None, Option(metavar="S", help="Where it starts in one long clip.")
    ] = None,
    end: Annotated[float | None, Option(metavar="S", help="Where it ends.")] = None,
    model: Start = None,
    overwrite: Overwrite = False,
) -> None:
    """Save a model with a word added by saying it."""
    from wordctc.corpus.failures import Failures
    from wordctc.recognition.inputs import gather

    require((start is None) == (end is None), "--start and --end go together")
    utterances = gather(clips, failures := Failures())
    if failures:
        raise Exit(1)
    require(
        start is None or len(utterances) == 1,
        "--start and --end are for one clip; for more, use a manifest",
    )
    with _edited(model, output, overwrite) as recognizer:
        report = recognizer.teach(
            text, utterances if start is None or end is None else (utterances[0].path, start, end)
        )
    for taught in report.active:
        print("taught", taught, report.reasons[taught], sep="\t")


@app.command()
def remove(words: Words, output: Output, model: Start = None, overwrite: Overwrite = False) -> None:
    """Save a model without a list's words. Only added words can be removed."""
    texts = [entry.text for entry in read_word_list(words)]
    with _edited(model, output, overwrite) as recognizer:
        removed = recognizer.remove_words(map(Entry, texts))
    for text in removed:
        print("removed", text, sep="\t")
    gone = set(map(normalise, removed))
    if absent := [text for text in texts if normalise(text) not in gone]:
        raise InputError(
            f"{words}: not among the added words: {', '.join(absent[:NOTICES_AT_MOST])}"
        )


@app.command()
def check(words: Words, model: Model = None) -> None:
    """Name the entries that are refused, ignored, or said just like another word."""
    entries = read_word_list(words)
    from wordctc.recognition.loading import load
    from wordctc.vocabulary.checking import check_words

    compiled = load(model).compile_words(entries)
    for finding in check_words(compiled):
        print(*finding, sep="\t")
    summary = compiled.report
    log.info(
        "%s: %d in use, %d ignored, %d refused",
        words,
        *map(len, (summary.active, summary.ignored, summary.refused)),
    )
    if summary.refused:
        raise Exit(1)


@app.command()
def why(
    entry: Annotated[str, Argument(metavar="ENTRY", help="A word, or a whole line of a list.")],
    recording: Annotated[Path, Argument(metavar="RECORDING")],
    words: Annotated[Path | None, Option(metavar="FILE", help="The list that is in use.")] = None,
    at: Annotated[float | None, Option(metavar="S", help="When it is said, if you know.")] = None,
    model: Model = None,
) -> None:
    """Show where an entry fits a recording best, and the list line that writes it there."""
    line, listed = parse_entry(entry), read_word_list(words) if words else []
    from wordctc.corpus.utterance import Utterance
    from wordctc.glossary.why import explain_entry
    from wordctc.recognition.loading import load

    (recognizer := load(model)).add_words(listed)
    with recognizer.sparing_cores():
        explanation = explain_entry(recognizer, line, Utterance(str(recording), recording), at)
    print(*explanation.lines(), sep="\n")


@app.command("list")
def list_(
    model: Model = None,
    lexicon: Annotated[bool, Option("--lexicon", help="List the lexicon instead.")] = False,
) -> None:
    """Print the added words, as a word list."""
    from wordctc.recognition.loading import load

    head = load(model).head
    lines = head.lexicon.words if lexicon else [entry.line() for entry in head.added]
    if not lines:
        log.info("no added words; --lexicon lists the %d built in", len(head.lexicon.words))
    for line in lines:
        print(line)


@app.command()
def near(
    word: Annotated[str, Argument(metavar="WORD")],
    model: Model = None,
    top: Annotated[int, Option(metavar="K", min=1, max=100)] = 10,
) -> None:
    """Print the words most easily taken for WORD, with their cosines."""
    from wordctc.recognition.loading import load

    head = load(model).head
    for text, cosine in head.row_tables().nearest_words(word, head.added, top):
        print(f"{text}\t{cosine:.3f}")


@contextmanager
def _edited(model: str | None, output: Path, overwrite: bool) -> Iterator["Recognizer"]:
    """A model to change, which is then saved. Another run on the same folder waits its turn."""
    from wordctc.model.folder import editing, holds_model
    from wordctc.recognition.loading import load

    with editing(output):
        yield (recognizer := load(output if model is None and holds_model(output) else model))
        recognizer.save(output, overwrite)


def summarise(path: Path, report: "AddReport") -> None:
    """The counts, and the entries that were refused or that lose to another."""
    from wordctc.vocabulary.compiled import EVERYDAY, LISTED, ORDINARY

    ordinary = sum(reason == ORDINARY for reason in report.reasons.values())
    log.info(
        "%s: %d in use%s, %d ignored%s, %d refused%s",
        path,
        len(report.active),
        f" ({ordinary} of them ordinary words too, on which the sentence decides)"
        if ordinary
        else "",
        len(report.ignored),
        " as everyday words" if report.ignored else "",
        len(report.refused),
        "; `wordctc vocab check` names them" if ordinary or report.ignored else "",
    )
    refused = {text: f"refused: {report.reasons[text]}" for text in report.refused}
    counted = EVERYDAY, LISTED, ORDINARY
    others = {
        t: why for t, why in report.reasons.items() if why not in counted and t not in refused
    }
    for text, reason in islice((refused | others).items(), NOTICES_AT_MOST):
        log.warning("%s: %s: %s", path, text, reason)
    if (more := len(refused) + len(others) - NOTICES_AT_MOST) > 0:
        log.warning("%s: and %d more, which `wordctc vocab check` names", path, more)
