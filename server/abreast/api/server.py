"""Runs the service on uvicorn."""

import logging
import signal
import socket
from types import FrameType

import uvicorn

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


class Server(uvicorn.Server):
    """Drains before it shuts down: uvicorn would close every WebSocket first, and tell the app afterwards."""

    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self.service, self._must_hurry = service, False

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Connections inherit these from their listener.
        for listener in sockets or []:
            # Left alone, the kernel would hold megabytes for each client that has stopped reading.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 1 << 17)
            if hasattr(socket, "TCP_USER_TIMEOUT"):  # Or a socket that we close waits for it for ever.
                milliseconds = min(int(self.service.settings.stall_seconds * 2000), 2**31 - 1)
                listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, milliseconds)
        await super().startup(sockets)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._must_hurry = self.should_exit or sig == signal.SIGINT
        self.service.drain.has_begun = True
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logger.info("Draining", extra={"fields": {"streams": len(self.service.admission.streams)}})
        await self.service.drain.run(self.service.settings.drain_seconds, lambda: self._must_hurry)
        await super().shutdown(sockets)


def create_server(engine: Engine, settings: Settings | None = None) -> Server:
    app = create_app(engine, settings)
    service: Service = app.state.service
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="warning",
        access_log=False,  # A query may hold a token, or text.
        timeout_graceful_shutdown=3,
        ws=ProbedProtocol,
        ws_max_size=max(16 << 20, 2 * service.settings.max_message_bytes),
        ws_per_message_deflate=False,  # Messages are tiny, and a compressor costs each stream its memory.
        # A fast sender's pong is queued behind its words. TCP still finds a dead peer when we ping.
        ws_ping_timeout=None,
    )
    return Server(config, service)
