"""Puts the service together."""

from importlib.metadata import version

from fastapi import FastAPI

from abreast.api.errors import install_error_handlers
from abreast.api.metrics import Metrics
from abreast.api.routes import http_routes
from abreast.api.socket import socket_routes
from abreast.engine import Engine

_DESCRIPTION = """
Simultaneous translation: text goes in word by word, and its translation leaves a few words behind.

Live text uses the WebSocket at `/v1/stream?target=de&k=5`, which OpenAPI cannot describe. Send it
`{"type": "text", "text": "..."}` as text arrives and `{"type": "end"}` at the end, and read `delta` messages.
The project's `docs/protocol.md` has every message and option.
"""


def create_app(engine: Engine) -> FastAPI:
    """The caller owns the engine, and closes it."""
    app = FastAPI(title="Abreast", version=version("abreast"), description=_DESCRIPTION, redoc_url=None)
    metrics = Metrics(engine)
    install_error_handlers(app, metrics)
    app.include_router(http_routes(engine, metrics))
    app.include_router(socket_routes(engine, metrics))
    return app
