"""Runs the service on uvicorn."""

import socket

import uvicorn

from abreast.api.app import create_app
from abreast.engine import Engine
from abreast.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    try:
        family, *_ = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError("invalid_option", f"cannot listen on {host}:{port}: {error.strerror}") from error


def create_server(engine: Engine) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(engine),
        log_config=None,
        log_level="warning",
        access_log=False,
        ws_per_message_deflate=False,  # Messages are tiny, and a compressor costs each stream its memory.
        # A fast sender's pong is queued behind its words. TCP still finds a dead peer when we ping.
        ws_ping_timeout=None,
    )
    return uvicorn.Server(config)
