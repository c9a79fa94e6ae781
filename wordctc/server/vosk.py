"""Live audio over a WebSocket, in vosk-server's protocol.

A client sends binary messages of 16-bit mono PCM, and JSON as text. Every message but a `config`
gets exactly one reply, since many clients wait for it before they send the next.
"""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, ValidationError
from starlette import status
from starlette.requests import ClientDisconnect
from starlette.websockets import WebSocket, WebSocketDisconnect

from wordctc.audio.conversion import HIGHEST_RATE, LOWEST_RATE
from wordctc.errors import InputError
from wordctc.recognition.streaming import Session, Update
from wordctc.server.limits import VOSK_RATE
from wordctc.server.refusals import Refusal, own_work
from wordctc.server.service import Service, first_of
from wordctc.settings import require
from wordctc.text.transcript import Transcript, Word

log = logging.getLogger(__name__)

MOST_ALTERNATIVES = 100
OUT_OF_LIST = "[unk]"  # Vosk's entry for words outside the list, which wordctc always allows
REASON_BYTES = 123  # the longest reason that a WebSocket close frame can hold
CLOSE_CODES = {
    413: status.WS_1009_MESSAGE_TOO_BIG,
    500: status.WS_1011_INTERNAL_ERROR,
    503: status.WS_1012_SERVICE_RESTART,
}


class Config(BaseModel):
    """A stream's settings, with vosk-server's defaults. Any other key is ignored."""

    sample_rate: float = Field(default=VOSK_RATE, ge=LOWEST_RATE, le=HIGHEST_RATE)
    phrase_list: list[str] | None = None
    words: bool = True
    max_alternatives: int = Field(default=0, ge=0, le=MOST_ALTERNATIVES)


class Command(BaseModel):
    """A text message from the client."""

    config: Config | None = None
    eof: bool = False
    reset: bool = False


class Conversation:
    """One client's messages and the replies to them, independent of the transport."""

    def __init__(self, service: Service) -> None:
        self._service, self._config = service, Config(sample_rate=service.sample_rate)
        self._words = service.lists.for_stream([]).words
        self._session: Session | None = None
        self._partial = ""
        self._notes: dict[str, Any] = {}  # for the next reply

    def configure(self, given: Config) -> None:
        """Apply the settings that are in `given`. A `phrase_list` replaces the previous one."""
        config = self._config.model_copy(update=given.model_dump(exclude_unset=True))
        for key in ("sample_rate", "max_alternatives"):
            same = getattr(config, key) == getattr(self._config, key)
            require(same or not self._session, f"{key} cannot change once audio has been sent")
        self._config = config
        if given.phrase_list is not None:
            lines = [line for line in given.phrase_list if line != OUT_OF_LIST]
            listed = self._service.lists.for_stream(lines)
            self._words, self._notes = listed.words, listed.remarks()

    def feed(self, samples: bytes, provisional: bool) -> dict[str, Any]:
        """The reply to some audio: any final words, and otherwise the latest provisional ones."""
        rate, beam = round(self._config.sample_rate), self._config.max_alternatives or None
        self._session = self._session or self._service.recognizer.stream(rate, beam=beam)
        self._session.words = self._words
        with own_work():
            updates = self._session.feed(samples, provisional=provisional)
        self._service.metrics.audio_seconds.labels("stream").inc(len(samples) / 2 / rate)
        if updates:
            self._partial = "" if updates[-1].final else updates[-1].text
        finals = [update for update in updates if update.final]
        return self._noted(self._result(finals) if finals else {"partial": self._partial})

    def finish(self) -> dict[str, Any]:
        """The reply to `eof` or `reset`."""
        self._partial = ""
        if self._session:
            self._session.words = self._words
        with own_work():
            finals = self._session.finish() if self._session else []
        return self._noted(self._result(finals))

    def _result(self, finals: list[Update]) -> dict[str, Any]:
        whole = Transcript.join(finals, self._config.max_alternatives)
        if not self._config.max_alternatives:
            return self._hypothesis(whole)
        ranked = [{"confidence": round(t.score, 3)} | self._hypothesis(t) for t in whole.nbest]
        return {"alternatives": ranked}

    def _hypothesis(self, transcript: Transcript) -> dict[str, Any]:
        timed = self._config.words and transcript.words
        result = {"result": list(map(_word, transcript.words))} if timed else {}
        return result | {"text": transcript.text}

    def _noted(self, reply: dict[str, Any]) -> dict[str, Any]:
        notes, self._notes = self._notes, {}
        return reply | notes


async def converse(service: Service, socket: WebSocket) -> None:
    """Serve one stream to its end."""
    with service.admitted("stream"), suppress(WebSocketDisconnect):
        await socket.accept()
        try:
            await _exchange(service, socket)
        except (WebSocketDisconnect, ClientDisconnect):
            raise
        except Exception as error:
            if (refusal := Refusal.of(error)).status_code == 500:
                log.exception("a stream failed")
            code = CLOSE_CODES.get(refusal.status_code, status.WS_1008_POLICY_VIOLATION)
            await socket.close(code, refusal.detail.encode()[:REASON_BYTES].decode(errors="ignore"))
        else:
            await socket.close()


async def _exchange(service: Service, socket: WebSocket) -> None:
    conversation, pool = Conversation(service), service.stream_pool

    async def reply(job: Callable[..., dict[str, Any]], *arguments: object) -> None:
        await socket.send_text(json.dumps(await service.run(pool, job, *arguments)))

    while True:
        try:
            message = await _next_message(service, socket)
        except Refusal:  # send the words recognised so far before closing
            await reply(conversation.finish)
            raise
        if isinstance(message, bytes):
            await reply(conversation.feed, message, not service.is_busy)
            continue
        if message.config:
            await service.run(pool, conversation.configure, message.config)
        if message.eof or message.reset:
            await reply(conversation.finish)
        if message.eof:
            return


async def _next_message(service: Service, socket: WebSocket) -> bytes | Command:
    patience = service.limits.stall_seconds
    message = await first_of(service.streams_over.wait(), socket.receive(), asyncio.sleep(patience))
    if service.streams_over.is_set():
        raise Refusal(503, None, "the server is shutting down")
    if message is None:
        raise Refusal(408, None, f"nothing came for {patience:g} s")
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    if message.get("bytes") is not None:
        return message["bytes"]
    try:
        command = Command.model_validate_json(message["text"])
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, fault['loc'])) or 'text'}: {fault['msg']}") from None
    require(any(dict(command).values()), "a text message holds config, reset or eof")
    return command


def _word(word: Word) -> dict[str, Any]:
    return {
        "conf": round(word.confidence, 3),
        "start": word.start,
        "end": word.end,
        "word": word.text,
    }
