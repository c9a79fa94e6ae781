"""The server as a process: warming up, listening, and finishing its work when told to stop."""

import asyncio
import gc
import ipaddress
import logging
import signal
import socket
from collections.abc import Sequence

import numpy as np
import uvicorn

from wordctc.audio import SAMPLE_RATE
from wordctc.encoders.encoding import preload
from wordctc.errors import InputError
from wordctc.recognition.recognizer import Options, Recognizer
from wordctc.server.app import build_app
from wordctc.server.service import Service

log = logging.getLogger(__name__)

DRAIN_POLL_SECONDS = 0.05
FLUSH_SECONDS = 5  # once all work is done, for clients to take their last bytes
SERVING_GC_THRESHOLD = 10_000  # allocations between garbage collections


class DrainingServer(uvicorn.Server):
    """A server that lets accepted work finish, since Uvicorn would close streams at once."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._service.drain()
        if accepted := self._service.active.total():
            log.info("finishing %d requests and streams; Ctrl-C gives up on them", accepted)
        while self._service.active.total() and not self.force_exit:
            await asyncio.sleep(DRAIN_POLL_SECONDS)
        await super().shutdown(sockets)


def serve(service: Service, host: str, port: int, key: str | None, origins: Sequence[str]) -> bool:
    """Listen until SIGINT or SIGTERM, and return whether all that was accepted was finished.

    Clients must give the API `key`, if there is one. Web pages from `origins` may call the server.
    """
    _warm_up(service.recognizer)
    with _listening(host, port) as listener:
        address, port, *_ = listener.getsockname()
        is_loopback = ipaddress.ip_address(address).is_loopback
        if not (key or is_loopback):
            log.warning("anyone who can reach %s may use this server; set WORDCTC_API_KEY", host)
        config = uvicorn.Config(
            build_app(service, key, origins, host if is_loopback else None),
            lifespan="off",
            log_config=None,
            access_log=False,  # a stream's URL may hold the key
            server_header=False,
            timeout_graceful_shutdown=FLUSH_SECONDS,
            ws_max_size=service.limits.list_bytes,
            ws_per_message_deflate=False,  # audio does not shrink
            ws_ping_interval=None,  # a pong would wait behind a fast client's audio
        )
        server = DrainingServer(config, service)
        _take_over_process(server)
        log.info("listening on http://%s:%d", f"[{address}]" if ":" in address else address, port)
        server.run([listener])
    gc.unfreeze()  # or some extensions report leaks at exit
    return not server.force_exit


def _take_over_process(server: uvicorn.Server) -> None:
    # Notices about clients' audio and lists are kept out of the log, where they would leak words.
    for reader in ("wordctc.audio", "wordctc.text", "wordctc.vocabulary", "python_multipart"):
        logger = logging.getLogger(reader)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    for number in (signal.SIGINT, signal.SIGTERM):  # Uvicorn raises them again at its end
        signal.signal(number, lambda *_: setattr(server, "should_exit", True))
    # The model's objects are never freed. Freezing them makes frequent garbage collection cheap.
    gc.freeze()
    gc.set_threshold(SERVING_GC_THRESHOLD)


def _warm_up(recognizer: Recognizer) -> None:
    """Run the model once, so that the first request is not slow and a broken model fails now."""
    preload(recognizer.encoder)
    recognizer.encoder.encode(np.random.default_rng(0).normal(0, 0.1, SAMPLE_RATE).astype("f"))
    recognizer.decoder(Options()).prepare()


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from error
    # Accepted sockets inherit this. Without it, a small reply can wait 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
