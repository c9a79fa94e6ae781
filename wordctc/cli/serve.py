"""`wordctc serve`."""

import os
import re
from itertools import filterfalse
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import wordctc
from wordctc.cli.options import Device, Model, Words
from wordctc.cli.vocab import summarise
from wordctc.errors import InputError, UsageError
from wordctc.server.limits import VOSK_RATE, Limits
from wordctc.settings import require
from wordctc.text.wordlist import read_word_list

KEY_VARIABLE = "WORDCTC_API_KEY"
ORIGIN = re.compile(r"\*|null|[a-z][a-z\d+.-]*://[^/*?#\s,]+")


def serve(
    model: Model = None,
    words: Words = None,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 8000,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="ORIGIN", help="Let pages of this origin call it; * for any. Repeatable."),
    ] = None,
    sample_rate: Annotated[
        int, Option(metavar="HZ", help="Of a stream that states none.")
    ] = VOSK_RATE,
    max_upload_mb: Annotated[
        float, Option(metavar="X", help="MiB in a request.")
    ] = Limits.upload_mb,
    max_audio_minutes: Annotated[
        float, Option(metavar="X", help="In an uploaded recording.")
    ] = Limits.audio_minutes,
    max_words: Annotated[
        int, Option(metavar="N", min=1, help="Entries in a client's list.")
    ] = Limits.words,
    max_requests: Annotated[
        int, Option(metavar="N", min=1, help="Requests under way or waiting.")
    ] = Limits.requests,
    max_streams: Annotated[
        int, Option(metavar="N", min=0, help="Open WebSockets.")
    ] = Limits.streams,
    max_stall_seconds: Annotated[
        float, Option(metavar="X", help="Before a silent client is dropped.")
    ] = Limits.stall_seconds,
    device: Device = "cpu",
) -> None:
    """Serve OpenAI's transcription API, and vosk-server's WebSocket for live audio.

    If WORDCTC_API_KEY is set, clients must give that key.
    """
    from wordctc.audio.conversion import HIGHEST_RATE, LOWEST_RATE

    amounts = max_upload_mb, max_audio_minutes, max_stall_seconds
    require(all(0 < amount < float("inf") for amount in amounts), "a limit is a number above 0")
    limits = Limits(
        max_upload_mb, max_audio_minutes, max_words, max_requests, max_streams, max_stall_seconds
    )
    key = os.environ[KEY_VARIABLE].strip() if KEY_VARIABLE in os.environ else None
    require(key != "", f"{KEY_VARIABLE} is empty; give it a key, or unset it")
    require(bool(host), "--host is empty; give 0.0.0.0 to listen on every address")
    rates = f"{LOWEST_RATE:,} to {HIGHEST_RATE:,}"
    require(LOWEST_RATE <= sample_rate <= HIGHEST_RATE, f"--sample-rate is in Hz, from {rates}")
    origins = [origin.lower().removesuffix("/") for origin in allow_origin or ()]
    for origin in filterfalse(ORIGIN.fullmatch, origins):
        raise UsageError(f"an origin is as https://example.com:8443, with no path; got {origin}")
    entries = read_word_list(words) if words else []
    try:
        from wordctc.server import serving
        from wordctc.server.service import Service
    except ModuleNotFoundError as error:
        raise InputError(f"serving needs {error.name}: pip install 'wordctc[serve]'") from error

    recognizer = wordctc.load(model, device)
    if words:
        summarise(words, recognizer.add_words(entries))
    name = Path(model).resolve().name if model and os.path.isdir(model) else model
    with recognizer.sparing_cores():
        service = Service(recognizer, name, limits, sample_rate)
        raise Exit(0 if serving.serve(service, host, port, key, origins) else 130)
