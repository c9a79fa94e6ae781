"""`POST /v1/audio/transcriptions`."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from wordctc.audio import Samples
from wordctc.audio.chunks import Chunk, speech_chunks
from wordctc.encoders.encoding import cutting_for
from wordctc.errors import UsageError
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.recognizer import Options
from wordctc.server.list_cache import ClientList
from wordctc.server.refusals import Refusal, own_work
from wordctc.server.responses import event, whole_response
from wordctc.server.service import Service, first_of
from wordctc.server.uploads import Form, checked_audio, read_form
from wordctc.text.languages import UNKNOWN, Language
from wordctc.text.transcript import Transcript

log = logging.getLogger(__name__)

UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # the second is for nginx


class Transcriptions:
    """The endpoint. It is an ASGI app, so that a request holds its slot until streaming ends."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._service.admitted("request"):
            form = await read_form(scope, receive, self._service.limits)
            language = self._language(form.language)
            # The list is compiled in the background, as it is not needed until a chunk is decoded.
            fields = form.words, form.prompt, form.hotwords, form.keywords
            listed = self._service.side_pool.submit(self._service.lists.for_request, *fields)
            try:
                answer = self._answer(form, language, listed)
                response = await first_of(answer, _failure_of(listed), _disconnection(receive))
            finally:
                listed.cancel()
            await response(scope, receive, send)

    def _language(self, tag: str) -> Language:
        """A model with no choice of language ignores the tag, since many clients always send it."""
        known = self._service.recognizer.languages
        language = Language.named(tag) if known and tag.lower() != "auto" else UNKNOWN
        try:
            language.check(known)
        except UsageError as error:
            raise Refusal(400, "invalid_value", str(error), "language") from None
        return language

    async def _answer(self, form: Form, language: Language, listed: Future[ClientList]) -> Response:
        blocks, seconds = await checked_audio(form.file, self._service)
        parts = self._parts(blocks, seconds, History(language), listed)
        if form.stream:
            events = _events(parts, (await asyncio.wrap_future(listed)).remarks())
            return StreamingResponse(events, headers=UNBUFFERED, media_type="text/event-stream")
        transcript = Transcript.join([part async for part in parts])
        spoken = transcript.language or language.code or self._service.language
        remarks = (await asyncio.wrap_future(listed)).remarks()
        return whole_response(replace(form, language=spoken), transcript, seconds, remarks)

    async def _parts(
        self,
        blocks: Iterable[Samples],
        seconds: float,
        history: History,
        listed: Future[ClientList],
    ) -> AsyncIterator[Transcript]:
        """Yield each chunk's transcript. Each is queued on demand, so a dropped request stops."""
        service, recognizer, began = self._service, self._service.recognizer, perf_counter()
        chunks = speech_chunks(blocks, cutting_for(recognizer.encoder))

        def work(chunk: Chunk, history: History) -> tuple[Transcript, History]:
            with own_work():
                heard, history = recognize_chunk(
                    recognizer.decoder(Options()).backend, chunk, history
                )
            words = listed.result().words  # not in `own_work`: a bad list is the client's fault
            with own_work():
                return recognizer.decoder(Options(), words).vocabulary.apply(*heard), history

        while chunk := await service.run(service.side_pool, lambda: next(chunks, None)):
            part, history = await service.run(service.chunk_pool, partial(work, chunk, history))
            yield part
        service.metrics.audio_seconds.labels("request").inc(seconds)
        service.metrics.request_seconds.observe(perf_counter() - began)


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


async def _failure_of(listed: Future[ClientList]) -> None:
    """Raise a bad list's refusal without waiting for the encoder. Otherwise wait for ever."""
    await asyncio.wrap_future(listed)
    await asyncio.Event().wait()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect
