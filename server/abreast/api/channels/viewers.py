"""The routes by which viewers follow a channel. None of them can write to it."""

import asyncio
import io
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from functools import partial
from typing import Annotated, NoReturn
from urllib.parse import urlencode

import segno
from fastapi import APIRouter, Query, Request, Response, WebSocket
from pydantic_core import to_json
from starlette.requests import HTTPConnection
from starlette.types import Receive, Scope, Send

from abreast.api.channels.messages import encode
from abreast.api.errors import REFUSALS
from abreast.api.live.commands import Ping
from abreast.api.live.json_codec import JsonCodec, error_message
from abreast.api.live.wire import Wire, deliver
from abreast.api.operations.usage import Figure
from abreast.api.racing import first_of
from abreast.api.schemas import CHANNEL_NAME, CHANNEL_RULE, Channel
from abreast.api.service import Service
from abreast.channels.events import CaughtUp, ChannelEvent
from abreast.channels.room import Viewer
from abreast.channels.sitting import Ticket
from abreast.errors import BusyError, InputError

_KEEPALIVE_SECONDS = 15
_RETRY_SECONDS = 5
_EVENT_HEADERS = [
    (b"content-type", b"text/event-stream; charset=utf-8"),
    (b"cache-control", b"no-store"),
    (b"x-accel-buffering", b"no"),
]


def viewer_routes(service: Service) -> APIRouter:
    router = APIRouter(prefix="/v1/channels/{name}", responses=REFUSALS)

    @router.websocket("")
    async def follow(socket: WebSocket, name: str, language: str | None = None) -> None:
        wire = Wire(socket, JsonCodec(), service)
        async with wire.opened():
            service.access.check_site(socket)
            async with watch(socket, service, name.lower(), language) as viewer:
                await _serve(
                    viewer, service, lambda event: wire.send(encode(event)), _refuse_input(wire, viewer)
                )

    @router.get("/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
    async def events(request: Request, name: Channel, language: str | None = None) -> Response:
        """A channel's recent history and then its live captions, as server-sent events."""
        return _EventStream(service, watch(request, service, name, language))

    @router.get("/qr.svg", response_class=Response, responses={200: {"content": {"image/svg+xml": {}}}})
    def qr_code(
        request: Request, name: Channel, link: Annotated[str | None, Query(max_length=500)] = None
    ) -> Response:
        """A QR code for the channel's viewer page. `link` is that page's address for the audience."""
        service.access.viewer(request, name)
        if link is None:
            token = {key: value for key, value in request.query_params.items() if key == "token"}
            link = f"{request.base_url}watch/{name}?{urlencode(token)}".rstrip("?")
        if len(link) > 500 or not re.fullmatch(rf"https?://[^?#\s]+/watch/(?i:{name})(?:[?#][!-~]*)?", link):
            raise InputError(
                "invalid_option", f"link must be an http(s) URL whose path ends in /watch/{name}"
            )
        image = io.BytesIO()
        segno.make_qr(link, error="m").save(image, kind="svg", light="white", omitsize=True)
        return Response(image.getvalue(), media_type="image/svg+xml")

    return router


def watch(
    connection: HTTPConnection, service: Service, name: str, language: str | None
) -> AbstractAsyncContextManager[Viewer]:
    """The viewer is checked now, and joins later."""
    return _watching(service, name, *admit(connection, service, name, language))


@asynccontextmanager
async def _watching(
    service: Service, name: str, ticket: Ticket, language: str | None
) -> AsyncIterator[Viewer]:
    limit = service.settings.max_viewers
    refusal = partial(BusyError, "overloaded", f"the server has all its {limit} viewers", _RETRY_SECONDS)
    with service.usage.within(Figure.VIEWERS, limit, refusal):
        async with service.channels.watch(name, ticket, language) as viewer:
            yield viewer


def admit(
    connection: HTTPConnection, service: Service, name: str, language: str | None
) -> tuple[Ticket, str | None]:
    """What a viewer may see, and its language as the server spells it."""
    if not re.fullmatch(CHANNEL_NAME, name):
        raise InputError("invalid_option", f"channel: {CHANNEL_RULE}")
    ticket = service.access.viewer(connection, name)
    service.drain.require_open()
    offers = service.engine.registry.offers
    if language and not offers.spelling(language):
        raise offers.unsupported_target(language)
    return ticket, offers.spelling(language) if language else None


async def _serve(
    viewer: Viewer,
    service: Service,
    send: Callable[[ChannelEvent], Awaitable[None]],
    *others: Awaitable[None],
) -> None:
    async def forward() -> NoReturn:
        while True:
            await send(await viewer.take())

    await first_of(*others, forward(), viewer.wait_for_dismissal(), service.drain.deadline(is_work=False))


async def _refuse_input(wire: Wire, viewer: Viewer) -> NoReturn:
    with suppress(InputError):
        while wire.codec.decode(await wire.receive()) == [Ping()]:
            viewer.offer(CaughtUp())
    raise InputError("read_only", "a viewer cannot write to a channel")


async def disconnection(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


class _EventStream(Response):
    def __init__(self, service: Service, watching: AbstractAsyncContextManager[Viewer]) -> None:
        super().__init__()
        self._service, self._watching = service, watching

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(line: str, more: bool = True) -> None:
            await send({"type": "http.response.body", "body": f"{line}\n\n".encode(), "more_body": more})

        async def forward(event: ChannelEvent) -> None:
            # A comment keeps proxies from closing a quiet channel.
            await deliver(
                write(":" if isinstance(event, CaughtUp) else f"data: {encode(event)}"), self._service
            )

        async def keep_alive() -> NoReturn:
            while True:
                await asyncio.sleep(_KEEPALIVE_SECONDS)
                viewer.offer(CaughtUp())

        async with self._watching as viewer:
            await send({"type": "http.response.start", "status": 200, "headers": _EVENT_HEADERS})
            try:
                await _serve(viewer, self._service, forward, disconnection(receive), keep_alive())
            except InputError as error:
                self._service.metrics.count_error(error.code)
                with suppress(TimeoutError):
                    async with asyncio.timeout(1):
                        await write(f"data: {to_json(error_message(error)).decode()}", more=False)
