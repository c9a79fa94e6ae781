"""`wordctc vocab extract`, `learn` and `score`: making a word list, and measuring it."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from wordctc.cli.console import check_output, results
from wordctc.cli.options import Device, Model, Output
from wordctc.cli.vocab import summarise
from wordctc.corpus.failures import Failures
from wordctc.errors import InputError
from wordctc.text.wordlist import Entry, read_word_list

if TYPE_CHECKING:
    from wordctc.corpus.utterance import Utterance

log = logging.getLogger(__name__)

app = Typer()

Manifest = Annotated[Path, Argument(metavar="MANIFEST", help="Recordings with their right text.")]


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
    if failures:
        raise Exit(1)


@app.command()
def learn(
    manifest: Manifest,
    words: Annotated[Path | None, Option(metavar="FILE", help="The list that you have.")] = None,
    model: Model = None,
    output: Output = None,
    device: Device = "cpu",
) -> None:
    """Print the entries that mend the model's mistakes, and spoil no right word."""
    check_output(output, [manifest, words])
    listed, utterances = read_word_list(words) if words else [], _corrected(manifest)
    from wordctc.glossary.learning import learn_entries
    from wordctc.recognition.loading import load

    transcribe = partial(load(model, device).transcribe_all, on_error=(failures := Failures()).add)
    learned = learn_entries(
        lambda some, lines: transcribe(some, add_words=lines), utterances, listed
    )
    _print_list(learned.entries, output)
    log.info("%d line(s), which mend %d word(s)", len(learned.entries), learned.mended)
    if learned.spoilers:
        log.info("left out, as they would spoil right words: %s", ", ".join(learned.spoilers))
    if failures:
        raise Exit(1)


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
    from wordctc.recognition.loading import load

    recognizer, failures = load(model, device), Failures()
    summarise(words, (compiled := recognizer.compile_words(entries)).report)
    transcribed = recognizer.transcribe_all(utterances, add_words=compiled, on_error=failures.add)
    scored = ListScore(entries, transcribed)
    with results(output) as file:
        file.write(scored.table())
    log.info("%s", scored.summary())
    if failures:
        raise Exit(1)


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
