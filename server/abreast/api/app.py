"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from abreast.api.channels.hls import hls_routes
from abreast.api.channels.listeners import listener_routes
from abreast.api.channels.listing import listing_routes
from abreast.api.channels.viewers import viewer_routes
from abreast.api.dropin import dropin_routes
from abreast.api.errors import install_error_handlers
from abreast.api.live.routes import socket_routes
from abreast.api.operations.peers import Peers
from abreast.api.operations.requests import ID_HEADER, RequestLog
from abreast.api.operations.settings import Settings
from abreast.api.operations.sites import SiteGuard
from abreast.api.operations.upkeep import look_after_memory
from abreast.api.rest.pages import ErrorPages, page_routes
from abreast.api.rest.routes import guarded_routes, open_routes
from abreast.api.service import Service
from abreast.api.talks.routes import talk_routes
from abreast.engine import Engine

_DESCRIPTION = """
Simultaneous translation: text goes in word by word, and its translation leaves a few words behind.

Live text uses the WebSocket at `/v1/stream?target=de&k=5`, which OpenAPI cannot describe. Send it
`{"type": "text", "text": "..."}` as text arrives and `{"type": "end"}` at the end, and read `delta` messages.
The project's `docs/protocol.md` has every message and option.

OpenAI's clients use the WebSockets at `/v1/realtime/translations` and `/v1/realtime?intent=transcription`.
"""


def create_app(engine: Engine, settings: Settings | None = None, peers: Peers | None = None) -> FastAPI:
    """The caller owns the engine, and closes it."""
    service = Service(engine, settings or Settings(), peers)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.archive.start()
        upkeep = asyncio.create_task(look_after_memory(engine, service.admission))
        yield
        upkeep.cancel()
        await service.archive.close()
        await service.channels.close()

    # FastAPI's own /docs takes its scripts from a CDN, and would be blank at a venue with no internet.
    app = FastAPIOffline(
        title="Abreast",
        version=version("abreast"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        lifespan=lifespan,
    )
    app.state.service = service
    install_error_handlers(app, service.metrics)
    if origins := service.access.origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST", "PATCH", "DELETE"],
            allow_headers=["*"],
            expose_headers=["Retry-After", ID_HEADER],
        )
    app.include_router(guarded_routes(service))
    app.include_router(open_routes(service))
    app.include_router(socket_routes(service))
    app.include_router(viewer_routes(service))
    app.include_router(listener_routes(service))
    app.include_router(hls_routes(service))
    app.include_router(listing_routes(service))
    app.include_router(talk_routes(service))
    app.include_router(dropin_routes(service))
    app.include_router(page_routes())
    if service.access.is_open:
        app.add_middleware(SiteGuard, service)
    app.add_middleware(ErrorPages)
    app.add_middleware(RequestLog)
    return app
