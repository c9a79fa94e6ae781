"""`POST /v1/audio/transcriptions`."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from wordctc.audio.chunks import Chunk, speech_chunks
from wordctc.encoders.encoding import cutting_for
from wordctc.errors import UsageError
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.recognizer import Options
from wordctc.server.refusals import Refusal, own_work
from wordctc.server.responses import event, whole_response
from wordctc.server.service import Service, first_of
from wordctc.server.uploads import Form, checked_audio, read_form
from wordctc.text.languages import ANY_LANGUAGE, Language
from wordctc.text.transcript import Transcript

log = logging.getLogger(__name__)

UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # the second is for nginx


@dataclass
class Transcriptions:
    """The endpoint. It is an ASGI app, so that a request holds its slot until streaming ends."""

    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self.service.admitted("request"):
            form = await read_form(scope, receive, self.service.limits)
            response = await first_of(_answer(self.service, form), _disconnection(receive))
            await response(scope, receive, send)


async def _answer(service: Service, form: Form) -> Response:
    language = _language(form.language, service.recognizer.languages)
    terms = form.words, form.prompt, form.hotwords, form.keywords
    # The list and the audio are checked side by side, so that neither delays the other's refusal.
    compiling = service.run(service.side_pool, service.lists.for_request, *terms)
    checking = asyncio.create_task(checked_audio(form.file, service))
    try:
        listed, (blocks, seconds) = await asyncio.gather(compiling, checking)
    finally:
        checking.cancel()

    def work(chunk: Chunk, history: History) -> tuple[Transcript, History]:
        with own_work():
            decoder = service.recognizer.decoder(Options(), listed.words)
            recognised, history = recognize_chunk(decoder.backend, chunk, history)
            return decoder.vocabulary.apply(*recognised), history

    async def parts() -> AsyncIterator[Transcript]:
        """Yield each chunk's transcript. Each is queued on demand, so a dropped request stops."""
        chunks = speech_chunks(blocks, cutting_for(service.recognizer.encoder))
        history, began = History(language), perf_counter()
        while chunk := await service.run(service.side_pool, next, chunks, None):
            part, history = await service.run(service.chunk_pool, work, chunk, history)
            yield part
        service.metrics.audio_seconds.labels("request").inc(seconds)
        service.metrics.request_seconds.observe(perf_counter() - began)

    if form.stream:
        events = _events(parts(), listed.remarks())
        return StreamingResponse(events, headers=UNBUFFERED, media_type="text/event-stream")
    transcript = Transcript.join([part async for part in parts()])
    spoken = transcript.language or language.code or service.language
    return whole_response(replace(form, language=spoken), transcript, seconds, listed.remarks())


def _language(tag: str, known: Collection[str]) -> Language:
    """A model with no choice of language ignores the `tag`, since many clients always send it."""
    language = Language.named(tag) if known and tag.lower() != "auto" else ANY_LANGUAGE
    try:
        language.check(known)
    except UsageError as error:
        raise Refusal(400, "invalid_value", str(error), "language") from None
    return language


async def _events(parts: AsyncIterator[Transcript], remarks: dict[str, Any]) -> AsyncIterator[str]:
    text = ""
    try:
        async for part in parts:
            if part.words:
                delta = f" {part.text}" if text else part.text
                text += delta
                yield event({"type": "transcript.text.delta", "delta": delta})
    except Exception as error:  # the HTTP status has already been sent
        log.exception("a streamed transcription failed")
        yield event(Refusal.of(error).body())
    else:
        yield event({"type": "transcript.text.done", "text": text} | remarks)
        yield "data: [DONE]\n\n"


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect
