"""`wordctc transcribe --live`: feeding a pipe's audio to a session until it ends or is stopped."""

import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from wordctc.audio.pipes import LiveInput
from wordctc.corpus.utterance import Utterance
from wordctc.errors import AudioError, in_one_line
from wordctc.recognition.parts import PartWriter
from wordctc.recognition.streaming import Session, Update
from wordctc.writing.readable import Style
from wordctc.writing.writers import Result

SIGNALS = (signal.SIGINT, signal.SIGTERM)


def follow(
    audio: LiveInput,
    session: Session,
    utterance: Utterance,
    style: Style,
    writer: PartWriter,
    on_error: Callable[[str], object],
) -> bool:
    """Feed `audio` to `session` and write each update. Return whether there were any words."""
    any_words, shown = False, writer.format == "jsonl" or sys.stderr.isatty()

    def updates() -> Iterator[Update]:
        try:
            try:
                for block in audio:
                    yield from session.feed(block, provisional=shown and not audio.is_behind)
            except AudioError as error:
                on_error(str(error))
            yield from session.finish()
        except Exception as error:  # the words so far are still written
            on_error(in_one_line(utterance.id, error))

    # On a terminal, a line under the results shows the provisional words.
    console, shared = Console(stderr=True, force_terminal=sys.stderr.isatty()), sys.stdout.isatty()
    status = Live(console=console, auto_refresh=False, transient=True, redirect_stdout=shared)
    with _stopping(audio), status:
        status.update(Text("listening", style="dim"), refresh=True)
        for update in map(style, updates()):
            status.update(Text("" if update.final else update.text, style="dim"), refresh=True)
            writer.update(utterance, update)
            any_words |= update.final and bool(update.words)
    if not any_words and writer.format == "vtt":  # even an empty one has a header
        writer.end(Result(utterance, Update()))
    return any_words


@contextmanager
def _stopping(audio: LiveInput) -> Iterator[None]:
    """Ctrl-C is how a user ends a recording, so the first one only stops the reading."""
    with ExitStack() as handlers:

        def stop(*_: object) -> None:
            audio.stop()
            handlers.close()

        for number in SIGNALS:
            handlers.callback(signal.signal, number, signal.signal(number, stop))
        yield
