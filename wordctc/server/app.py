"""The routes, and the checks that come before them: the host, the origin, the key and stalls."""

import asyncio
import re
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wordctc.errors import InputError
from wordctc.server.refusals import Refusal, refuse
from wordctc.server.service import Service
from wordctc.server.transcriptions import Transcriptions
from wordctc.server.vosk import converse

TRANSCRIPTIONS, HEALTH = "/v1/audio/transcriptions", "/health"
CLIENT_LEFT = 499  # the status that nginx logs when a client closes the connection
# This matches an IP address or a localhost name, neither of which anyone can register as a domain.
OWN_HOST = re.compile(r"([\d.]+|\[[\da-f:.]+]|([\w-]+\.)*localhost\.?)?")


def build_app(
    service: Service, api_key: str | None, origins: Sequence[str] = (), loopback: str | None = None
) -> ASGIApp:
    """Build the application that serves `service`. Web pages from `origins` may call it.

    With an `api_key`, every route but the health check requires it. `loopback` is the host that the
    server listens on, if only this machine can reach that host.
    """
    model = {
        "id": service.name,
        "object": "model",
        "created": int(time.time()),
        "owned_by": "wordctc",
    }

    async def health(_: Request) -> Response:
        status, code = ("draining", 503) if service.draining else ("ok", 200)
        return JSONResponse({"status": status}, code)

    async def metrics(_: Request) -> Response:
        return Response(generate_latest(service.metrics.registry), media_type=CONTENT_TYPE_LATEST)

    routes = [
        Route(TRANSCRIPTIONS, Transcriptions(service), methods=["POST"]),
        Route("/v1/models", JSONResponse({"object": "list", "data": [model]}), methods=["GET"]),
        # Any name is accepted, as it is in a transcription request.
        Route("/v1/models/{name:path}", JSONResponse(model), methods=["GET"]),
        Route(HEALTH, health),
        Route("/metrics", metrics),
        WebSocketRoute("/{anywhere:path}", partial(converse, service)),  # as vosk-server has it
    ]
    handlers = dict.fromkeys([HTTPException, InputError, Exception], refuse)
    gate = Middleware(Gate, service, api_key, origins, loopback)
    app = Starlette(routes=routes, middleware=[gate], exception_handlers=handlers)
    # CORS is outermost, since a preflight request has no key and a page must be able to read a 500.
    return CORSMiddleware(
        app,
        origins,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        allow_private_network=True,
        expose_headers=["Retry-After"],
    )


@dataclass
class Gate:
    """Checks the caller, drops a client that stops reading, and counts the responses by status."""

    app: ASGIApp
    service: Service
    api_key: str | None
    origins: Sequence[str]
    loopback: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        connection, status = HTTPConnection(scope), 500

        async def watched(message: Message) -> None:
            nonlocal status
            status = 101 if message["type"] == "websocket.accept" else message.get("status", status)
            try:
                async with asyncio.timeout(self.service.limits.stall_seconds):
                    await send(message)
            except TimeoutError:
                raise ClientDisconnect from None

        try:
            if refusal := self._refusal(connection):
                await (await refuse(connection, refusal))(scope, receive, watched)
            else:
                await self.app(scope, receive, watched)
        except ClientDisconnect:
            status = CLIENT_LEFT
        finally:
            if scope["type"] == "websocket" or scope["path"] == TRANSCRIPTIONS:
                kind = "request" if scope["type"] == "http" else "stream"
                self.service.metrics.answers.labels(kind, status).inc()

    def _refusal(self, connection: HTTPConnection) -> Refusal | None:
        if not self._accepts_host(connection):
            problem = "this host needs WORDCTC_API_KEY, or --allow-origin with its name"
            return Refusal(403, "host_not_allowed", problem)
        if not self._accepts_origin(connection):
            return Refusal(403, "origin_not_allowed", "--allow-origin does not name this origin")
        if not self._accepts_key(connection):
            return Refusal(401, "invalid_api_key", "the API key is missing or wrong")
        return None

    def _accepts_host(self, connection: HTTPConnection) -> bool:
        """Check the Host header, since DNS rebinding lets a page pass for the server's origin."""
        if self.api_key or not self.loopback or "*" in self.origins:
            return True
        name = _host_name(connection.headers.get("host", ""))
        named = map(_host_name, (self.loopback, *self.origins))
        return bool(OWN_HOST.fullmatch(name)) or name in named

    def _accepts_origin(self, connection: HTTPConnection) -> bool:
        """Check the Origin header, since CORS lets any page open a WebSocket or post a form."""
        origin = connection.headers.get("origin")
        if origin is None or connection.scope.get("method") in ("GET", "HEAD"):
            return True
        host = connection.headers.get("host", "").lower()
        # The websocket-client library sends the server's own origin, though it is not a browser.
        own = f"http://{host}", f"https://{host}"
        return "*" in self.origins or origin.lower() in (*self.origins, *own)

    def _accepts_key(self, connection: HTTPConnection) -> bool:
        is_stream = connection.scope["type"] == "websocket"
        if self.api_key is None or (connection.scope["path"] == HEALTH and not is_stream):
            return True
        scheme, _, given = connection.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":  # a browser cannot set headers on a WebSocket
            given = connection.query_params.get("api_key", "") if is_stream else ""
        return secrets.compare_digest(given.strip().encode(), self.api_key.encode())


def _host_name(place: str) -> str:
    """The host name in `place`, without a scheme or a port."""
    return re.sub(r"^\w+://|:\d*$", "", place).lower()
