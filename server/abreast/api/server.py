"""Runs the service on uvicorn."""

import logging
import signal
import socket
from types import FrameType

import uvicorn
from fastapi import FastAPI

from abreast.api.app import create_app
from abreast.api.live.liveness import ProbedProtocol
from abreast.api.operations.settings import Settings
from abreast.api.service import Service
from abreast.engine import Engine
from abreast.errors import InputError

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError("invalid_option", f"cannot listen on {host}:{port}: {error.strerror}") from error


def tune_listener(listener: socket.socket, settings: Settings) -> None:
    """Connections inherit these from it."""
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    # Left alone, the kernel would hold megabytes for each client that has stopped reading.
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)
    if hasattr(socket, "TCP_USER_TIMEOUT"):  # Or a socket that we close waits for it for ever.
        milliseconds = min(int(settings.stall_seconds * 2000), 2**31 - 1)
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)


class Server(uvicorn.Server):
    """Drains before it shuts down: uvicorn would close every WebSocket first, and tell the app afterwards."""

    def __init__(self, app: FastAPI) -> None:
        self.service: Service = app.state.service
        self._must_hurry = False
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="warning",
            access_log=False,  # A query may hold a token, or text.
            timeout_graceful_shutdown=3,
            ws=ProbedProtocol,
            ws_max_size=max(16 << 20, 2 * self.service.settings.max_message_bytes),
            ws_per_message_deflate=False,  # Messages are tiny, and a compressor costs each stream its memory.
            # A fast sender's pong is queued behind its words. TCP still finds a dead peer when we ping.
            ws_ping_timeout=None,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        for listener in sockets or []:
            tune_listener(listener, self.service.settings)
        await super().startup(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._must_hurry = self.should_exit or sig == signal.SIGINT
        self.service.drain.has_begun = True
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Draining", extra={"fields": {"streams": len(self.service.admission.streams)}})
        await self.service.drain.run(self.service.settings.drain_seconds, lambda: self._must_hurry)
        self.stop_listening()
        await super().shutdown(sockets)

    def stop_listening(self) -> None:
        """For connections that come some other way than through uvicorn's own sockets."""


def create_server(engine: Engine, settings: Settings | None = None) -> Server:
    return Server(create_app(engine, settings))
