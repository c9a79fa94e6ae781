"""Reading a request's form and checking its audio, within the limits."""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from time import monotonic

import av
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartParser
from starlette.requests import Request
from starlette.types import Message, Receive, Scope

from wordctc import audio
from wordctc.audio.sources import InMemory
from wordctc.audio.timeline import BARE_FORMATS
from wordctc.server.limits import Limits
from wordctc.server.refusals import Refusal
from wordctc.server.service import Service

RESPONSE_FORMATS = ("json", "text", "srt", "verbose_json", "vtt")
MOST_FIELDS = 2_000  # each keyword takes one field
SLOWEST_UPLOAD = 1_000  # bytes a second; without a minimum, an upload could hold a slot for ever
BLOCKS_AT_ONCE = 60  # of a second each

MultiPartParser.spool_max_size = 0  # no limit, or it would move a large upload to the disk


@dataclass(frozen=True)
class Form:
    """The request's fields that have an effect. Others, including `model`, are ignored."""

    file: InMemory
    words: bytes
    prompt: str
    hotwords: str
    keywords: tuple[str, ...]
    language: str  # empty if the model is to choose
    response_format: str
    timestamp_granularities: tuple[str, ...]
    stream: bool


async def read_form(scope: Scope, receive: Receive, limits: Limits) -> Form:
    """Receive the whole of a request, or refuse one that is past the `limits`."""
    most = round(limits.upload_mb * 2**20)
    request = Request(scope, _guarded(receive, most, limits))
    _check_size(int(request.headers.get("content-length", 0)), most)
    async with request.form(max_files=2, max_fields=MOST_FIELDS, max_part_size=most) as fields:
        file, words = fields.get("file"), fields.get("words", "")
        if file is None or isinstance(file, str):
            message = "upload the audio itself as the part `file` of a multipart/form-data request"
            raise Refusal(400, "invalid_value", message, "file")
        possible = tuple(set(_texts(fields, "languages")))
        form = Form(
            InMemory("file", await file.read()),
            words.encode() if isinstance(words, str) else await words.read(),
            "\n".join(_texts(fields, "prompt")),
            "\n".join(_texts(fields, "hotwords")),
            _texts(fields, "keywords"),
            "".join(_texts(fields, "language")[-1:] or (possible if len(possible) == 1 else ())),
            ("json", *_texts(fields, "response_format", RESPONSE_FORMATS))[-1],
            _texts(fields, "timestamp_granularities", ("word", "segment")) or ("segment",),
            ("false", *_texts(fields, "stream", ("true", "false", "1", "0")))[-1] in ("true", "1"),
        )
    if len(fields.getlist("file")) > 1 or len(fields.getlist("words")) > 1:
        raise Refusal(400, "invalid_value", "send one `file`, and at most one `words`")
    if form.stream and form.response_format not in ("json", "text"):
        message = f"only json and text can be streamed, not {form.response_format}"
        raise Refusal(400, "invalid_value", message, "stream")
    return form


async def checked_audio(file: InMemory, service: Service) -> tuple[Iterable[audio.Samples], float]:
    """The blocks of `file` and its duration in seconds, if it is readable and not too long.

    It is decoded to its end, so that a damaged file is refused before any of it is transcribed.
    """
    blocks, seconds, minutes = audio.stream(file), 0.0, service.limits.audio_minutes

    def more() -> list[audio.Samples]:
        return list(islice(blocks, BLOCKS_AT_ONCE))

    first = batch = await service.run(service.side_pool, more)
    is_long = len(first) == BLOCKS_AT_ONCE
    stated = await service.run(service.side_pool, _stated_seconds, file) if is_long else 0.0
    while batch:
        seconds += sum(map(len, batch)) / audio.SAMPLE_RATE
        if max(seconds, stated) > 60 * minutes:
            message = f"the audio is longer than the limit of {minutes:g} minutes"
            raise Refusal(413, "audio_too_long", message, "file")
        batch = await service.run(service.side_pool, more)
    # A long recording is decoded again, since an hour of samples takes 230 MB.
    return audio.stream(file) if is_long else first, seconds


def _stated_seconds(file: InMemory) -> float:
    """The duration that `file` states, or 0 for a format in which FFmpeg can only guess it."""
    with audio.opened(file) as container:
        is_guessed = container.format.name in BARE_FORMATS
        return 0.0 if is_guessed else (container.duration or 0) / av.time_base


def _texts(fields: FormData, name: str, choices: tuple[str, ...] = ()) -> tuple[str, ...]:
    """A field's values. Clients write a list's name with or without brackets."""
    texts = []
    for value in filter(None, (*fields.getlist(name), *fields.getlist(f"{name}[]"))):
        if not isinstance(value, str):
            raise Refusal(400, "invalid_value", f"{name} is text, not a file", name)
        if choices and (value := value.lower()) not in choices:
            message = f"{name} is one of {', '.join(choices)}, not {value[:40]!r}"
            raise Refusal(400, "invalid_value", message, name)
        texts.append(value)
    return tuple(texts)


def _guarded(receive: Receive, most: int, limits: Limits) -> Receive:
    """Wrap `receive` to refuse an upload that stalls, or that has more than `most` bytes."""
    began, size = monotonic(), 0

    async def guarded() -> Message:
        nonlocal size
        earned = size / SLOWEST_UPLOAD - (monotonic() - began)
        try:
            async with asyncio.timeout(limits.stall_seconds + min(0.0, earned)):
                message = await receive()
        except TimeoutError:
            raise Refusal(408, "upload_stalled", "the upload stalled") from None
        _check_size(size := size + len(message.get("body", b"")), most)
        return message

    return guarded


def _check_size(size: int, most: int) -> None:
    if size > most:
        message = f"the request is larger than the limit of {most:,} bytes"
        raise Refusal(413, "upload_too_large", message, "file")
