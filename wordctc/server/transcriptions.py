"""`POST /v1/audio/transcriptions`."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Iterable
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from time import perf_counter, sleep
from typing import NamedTuple

from starlette.requests import ClientDisconnect
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from wordctc.audio import Samples
from wordctc.audio.chunks import Chunk, speech_chunks
from wordctc.encoders.encoding import cutting_for, encode_chunk
from wordctc.errors import UsageError
from wordctc.recognition.chunk import History, recognize_chunk
from wordctc.recognition.decoder import Decoder
from wordctc.recognition.recognizer import Options
from wordctc.server.refusals import Refusal, own_work
from wordctc.server.responses import event, refused_words, whole_response
from wordctc.server.service import Service, first_of
from wordctc.server.uploads import Form, checked_audio, read_form
from wordctc.text.languages import UNKNOWN, Language
from wordctc.text.transcript import Transcript
from wordctc.vocabulary.compiled import AddReport

log = logging.getLogger(__name__)

UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # the second is for nginx
# A new list holds the GIL, for which each small step on the audio would wait. The encoder needs
# none, so the list is put off until that has begun, or for at most so long.
HEAD_START_SECONDS = 0.1
FEATURES_SECONDS = 0.005  # the encoder's own steps in NumPy, for a short clip


class Search(NamedTuple):
    """What a request's words come to."""

    decoder: Decoder
    report: AddReport


class Transcriptions:
    """An ASGI app, since a request keeps its place until a streamed response has ended."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with self._service.admitted("request"):
            form = await read_form(scope, receive, self._service.limits)
            language = self._language(form.language)
            # The list is compiled while the encoder works on the first chunk.
            search = self._service.side_pool.submit(self._search, form, due := threading.Event())
            try:
                answer = self._answer(form, language, search, due)
                response = await first_of(answer, _failure_of(search), _disconnection(receive))
            finally:
                search.cancel()
            await response(scope, receive, send)

    def _language(self, tag: str) -> Language:
        """A model with no choice ignores it, since many clients always send one."""
        known = self._service.recognizer.languages
        language = Language.named(tag) if known and tag.lower() != "auto" else UNKNOWN
        try:
            language.check(known)
        except UsageError as error:
            raise Refusal(400, "invalid_value", str(error), "language") from None
        return language

    def _search(self, form: Form, due: threading.Event) -> Search:
        if form.words and not form.stream and due.wait(HEAD_START_SECONDS):
            sleep(FEATURES_SECONDS)
        words = self._service.lists.for_request(
            form.words, form.prompt, form.hotwords, form.keywords
        )
        return Search(self._service.recognizer.chunk_decoder(Options(), words), words.report)

    async def _answer(
        self, form: Form, language: Language, search: Future[Search], due: threading.Event
    ) -> Response:
        blocks, seconds = await checked_audio(form.file, self._service)
        parts = self._parts(blocks, seconds, History(language), search, due)
        if form.stream:
            events = _events(parts, (await asyncio.wrap_future(search)).report)
            return StreamingResponse(events, headers=UNBUFFERED, media_type="text/event-stream")
        transcript = Transcript.join([part async for part in parts])
        form = replace(
            form, language=transcript.language or form.language or self._service.language
        )
        return whole_response(form, transcript, seconds, (await asyncio.wrap_future(search)).report)

    async def _parts(
        self,
        blocks: Iterable[Samples],
        seconds: float,
        history: History,
        search: Future[Search],
        due: threading.Event,
    ) -> AsyncIterator[Transcript]:
        """Each chunk's words. It is queued only when asked for, so an abandoned request stops."""
        service, began = self._service, perf_counter()
        encoder = service.recognizer.encoder
        chunks = speech_chunks(blocks, cutting_for(encoder))

        def work(chunk: Chunk, history: History) -> tuple[Transcript, History]:
            due.set()
            with own_work():
                frames = encode_chunk(encoder, chunk)
            decoder = search.result().decoder
            with own_work():
                heard, history = recognize_chunk(decoder.backend, chunk, history, frames)
                return decoder.vocabulary.apply(*heard), history

        while chunk := await service.run(service.side_pool, lambda: next(chunks, None)):
            part, history = await service.run(service.chunk_pool, partial(work, chunk, history))
            yield part
        due.set()  # if there was no speech
        service.metrics.audio_seconds.labels("request").inc(seconds)
        service.metrics.request_seconds.observe(perf_counter() - began)


async def _events(parts: AsyncIterator[Transcript], report: AddReport) -> AsyncIterator[str]:
    text = ""
    try:
        async for part in parts:
            if part.words:
                delta = f" {part.text}" if text else part.text
                text += delta
                yield event({"type": "transcript.text.delta", "delta": delta})
    except Exception as error:  # too late for a status
        log.exception("a streamed transcription failed")
        yield event(Refusal.of(error).body())
    else:
        yield event({"type": "transcript.text.done", "text": text} | refused_words(report))
        yield "data: [DONE]\n\n"


async def _failure_of(search: Future[Search]) -> None:
    """So that a bad list is refused without waiting for the encoder. A good one never returns."""
    await asyncio.wrap_future(search)
    await asyncio.Event().wait()


async def _disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect
