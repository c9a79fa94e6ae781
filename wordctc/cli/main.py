"""The `wordctc` command: its subcommands, and how a failure becomes a line and an exit status."""

import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

import wordctc
from wordctc.cli import embed, ground, mend, prepare, score, search, serve, train, transcribe, vocab
from wordctc.cli.console import ESCAPED, Notices
from wordctc.errors import InputError, UsageError, needing_pytorch
from wordctc.settings import require

log = logging.getLogger("wordctc")

app = typer.Typer(
    help="Whole-word speech recognition that learns a new word from its spelling alone.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(transcribe.transcribe)
app.command()(mend.mend)
app.command()(serve.serve)
app.add_typer(vocab.app, name="vocab")
app.add_typer(prepare.app, name="prepare")
app.command()(train.train)
app.command()(score.score)
app.add_typer(embed.app, name="embed")
app.command()(search.index)
app.command()(search.search)
app.command()(search.discover)
app.add_typer(ground.app, name="ground")


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False,
) -> None:
    if version:
        print("wordctc", getattr(wordctc, "__version__", "(not installed)"))
        raise typer.Exit
    require(bool(context.invoked_subcommand), "give a command; `wordctc --help` lists them")


def main() -> None:
    """Exit with 0, with 1 when some input failed, or with 2 for a wrong call."""
    log.handlers = [Notices()]
    log.setLevel(logging.INFO)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # output is UTF-8, whatever the locale
            stream.reconfigure(encoding="utf-8", errors=ESCAPED)
    # SIGTERM becomes an exception, so that scratch files are removed on the way out.
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with needing_pytorch("this command"):
            app(prog_name="wordctc")
    except InputError as error:
        log.error("%s", error)
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:  # such as a full disk, or a folder that cannot be written
        log.error("%s%s", f"{error.filename}: " if error.filename else "", error.strerror or error)
        # Python would try the same output again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        sys.exit(1)
    finally:
        signal.signal(signal.SIGTERM, before)
