"""`wordctc vocab`: a model's added words, and making and measuring a word list."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

import wordctc
from wordctc.cli.console import check_output, results
from wordctc.cli.options import Device, Model, Output, Words
from wordctc.corpus.failures import Failures
from wordctc.errors import InputError
from wordctc.settings import require
from wordctc.text.spelling import normalise
from wordctc.text.wordlist import Entry, parse_entry, read_word_list

if TYPE_CHECKING:
    from wordctc.corpus.utterance import Utterance
    from wordctc.vocabulary.compiled import AddReport

log = logging.getLogger(__name__)

NOTICES_AT_MOST = 20

app = Typer(help="Add, remove and look up words.", no_args_is_help=True)

Start = Annotated[
    str | None,
    Option(metavar="DIR|HUB_ID", help="By default, the model in --output, or wordctc's English."),
]
WordList = Annotated[Path, Argument(metavar="WORDS", help="A word list: one entry a line.")]
OutputModel = Annotated[Path, Option(metavar="DIR", help="The model folder to write.")]
Manifest = Annotated[Path, Argument(metavar="MANIFEST", help="Recordings with their right text.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the model that is there.")]


@app.command()
def add(
    words: WordList, output: OutputModel, model: Start = None, overwrite: Overwrite = False
) -> None:
    """Save a model with a list's words added, and say what became of each."""
    entries = read_word_list(words)
    with _edited(model, output, overwrite) as recognizer:
        report = recognizer.add_words(entries)
    for outcome in ("added", "known", "refused"):
        for text in getattr(report, outcome):
            print(outcome, text, report.reasons.get(text, "a new word"), sep="\t")
    raise Exit(1 if report.refused else 0)


@app.command()
def teach(
    text: Annotated[str, Argument(metavar="TEXT", help="The word, as it is to be written.")],
    clips: Annotated[list[str], Argument(metavar="CLIP...", help="Audio, folders or manifests.")],
    output: OutputModel,
    start: Annotated[
        float | None, Option(metavar="S", help="Where it starts in one long clip.")
    ] = None,
    end: Annotated[float | None, Option(metavar="S", help="Where it ends.")] = None,
    model: Start = None,
    overwrite: Overwrite = False,
) -> None:
    """Save a model with a word added by saying it."""
    from wordctc.recognition.inputs import gather

    require((start is None) == (end is None), "--start and --end go together")
    utterances = gather(clips, failures := Failures())
    if failures:
        raise Exit(1)
    problem = "--start and --end are for one clip; for more, use a manifest"
    require(start is None or len(utterances) == 1, problem)
    with _edited(model, output, overwrite) as recognizer:
        report = recognizer.teach(
            text, utterances if start is None or end is None else (utterances[0].path, start, end)
        )
    for taught in report.active:
        print("taught", taught, report.reasons[taught], sep="\t")


@app.command()
def remove(
    words: WordList, output: OutputModel, model: Start = None, overwrite: Overwrite = False
) -> None:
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
def check(words: WordList, model: Model = None) -> None:
    """Name the entries that are refused, ignored, or said just like another word."""
    entries = read_word_list(words)
    from wordctc.vocabulary.checking import check_words

    compiled = wordctc.load(model).compile_words(entries)
    for finding in check_words(compiled):
        print(*finding, sep="\t")
    report = compiled.report
    counts = map(len, (report.active, report.ignored, report.refused))
    log.info("%s: %d in use, %d ignored, %d refused", words, *counts)
    raise Exit(1 if report.refused else 0)


@app.command()
def why(
    entry: Annotated[str, Argument(metavar="ENTRY", help="A word, or a whole line of a list.")],
    recording: Annotated[Path, Argument(metavar="RECORDING")],
    words: Words = None,
    at: Annotated[float | None, Option(metavar="S", help="When it is said, if you know.")] = None,
    model: Model = None,
) -> None:
    """Show where an entry fits a recording best, and the list line that writes it there."""
    line, listed = parse_entry(entry), read_word_list(words) if words else []
    from wordctc.corpus.utterance import Utterance
    from wordctc.glossary.why import explain_entry

    (recognizer := wordctc.load(model)).add_words(listed)
    with recognizer.sparing_cores():
        explanation = explain_entry(recognizer, line, Utterance(str(recording), recording), at)
    print(*explanation.lines(), sep="\n")


@app.command("list")
def list_(
    model: Model = None,
    lexicon: Annotated[bool, Option("--lexicon", help="List the lexicon instead.")] = False,
) -> None:
    """Print the added words, as a word list."""
    head = wordctc.load(model).head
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
    head = wordctc.load(model).head
    for text, cosine in head.row_tables().nearest_words(word, head.added, top):
        print(f"{text}\t{cosine:.3f}")


@app.command()
def extract(
    documents: Annotated[
        list[Path], Argument(metavar="DOCUMENT...", help="Text, Markdown, HTML, PDF or DOCX.")
    ],
    output: Output = None,
) -> None:
    """Print a word list of the documents' names, acronyms and rare terms."""
    from wordctc.glossary.documents import read_document
    from wordctc.glossary.terms import extract_terms

    check_output(output, documents)
    paragraphs, failures = list[str](), Failures()
    for document in documents:
        with failures.caught():
            paragraphs += read_document(document)
    if paragraphs:
        _print_list(entries := extract_terms(paragraphs), output)
        log.info("%d term(s), the most used first", len(entries))
    raise Exit(1 if failures else 0)


@app.command()
def learn(
    manifest: Manifest,
    words: Words = None,
    model: Model = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Print the entries that mend the model's mistakes, and spoil no right word."""
    check_output(output, [manifest, words])
    listed, utterances = read_word_list(words) if words else [], _corrected(manifest)
    from wordctc.glossary.learning import learn_entries

    recognizer, failures = wordctc.load(model, device), Failures()
    learned = learn_entries(
        lambda some, lines: recognizer.transcribe_all(some, add_words=lines, on_error=failures.add),
        utterances,
        listed,
    )
    _print_list(learned.entries, output)
    log.info("%d line(s), which mend %d word(s)", len(learned.entries), learned.mended)
    if learned.spoilers:
        log.info("left out, as they would spoil right words: %s", ", ".join(learned.spoilers))
    raise Exit(1 if failures else 0)


@app.command()
def score(
    manifest: Manifest,
    words: Annotated[Path, Option(metavar="FILE", help="The list to measure.")],
    model: Model = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Print how often each entry was said, found without and with the list, and falsely written."""
    check_output(output, [manifest, words])
    entries, utterances = read_word_list(words), _corrected(manifest)
    from wordctc.glossary.scoring import ListScore

    recognizer, failures = wordctc.load(model, device), Failures()
    summarise(words, (compiled := recognizer.compile_words(entries)).report)
    transcribed = recognizer.transcribe_all(utterances, add_words=compiled, on_error=failures.add)
    scored = ListScore(entries, transcribed)
    with results(output) as file:
        file.write(scored.table())
    log.info("%s", scored.summary())
    raise Exit(1 if failures else 0)


def _corrected(manifest: Path) -> list["Utterance"]:
    from wordctc.corpus.manifest import read_manifest

    if not (utterances := read_manifest(manifest)):
        raise InputError(f"{manifest}: no lines in this manifest")
    if lacking := next((each for each in utterances if each.text is None), None):
        raise InputError(f'{manifest}: {lacking.id} has no "text" to compare with')
    return utterances


def _print_list(entries: Sequence[Entry], output: Path | None) -> None:
    with results(output) as file:
        file.writelines(f"{entry.line()}\n" for entry in entries)


@contextmanager
def _edited(model: str | None, output: Path, overwrite: bool) -> Iterator["wordctc.Recognizer"]:
    """Yield a model to change, and then save it. Another run on the same folder waits its turn."""
    from wordctc.model.folder import editing, holds_model

    with editing(output):
        recognizer = wordctc.load(output if model is None and holds_model(output) else model)
        yield recognizer
        recognizer.save(output, overwrite)


def summarise(path: Path, report: "AddReport") -> None:
    """Log the counts in the `report` on the list `path`, and name the entries that need care."""
    from wordctc.vocabulary.compiled import EVERYDAY, LISTED, ORDINARY

    ordinary = sum(reason == ORDINARY for reason in report.reasons.values())
    in_use, ignored = f"{len(report.active)} in use", f"{len(report.ignored)} ignored"
    if ordinary:
        in_use += f" ({ordinary} of them ordinary words too, on which the sentence decides)"
    if report.ignored:
        ignored += " as everyday words"
    advice = "; `wordctc vocab check` names them" if ordinary or report.ignored else ""
    log.info("%s: %s, %s, %d refused%s", path, in_use, ignored, len(report.refused), advice)
    notices = {text: f"refused: {report.reasons[text]}" for text in report.refused}
    for text, reason in report.reasons.items():
        if reason not in (EVERYDAY, LISTED, ORDINARY):
            notices.setdefault(text, reason)
    for text, reason in islice(notices.items(), NOTICES_AT_MOST):
        log.warning("%s: %s: %s", path, text, reason)
    if (more := len(notices) - NOTICES_AT_MOST) > 0:
        log.warning("%s: and %d more, which `wordctc vocab check` names", path, more)
