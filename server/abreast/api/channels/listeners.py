"""The route by which the audience listens to a channel. A listener is a viewer who is sent sound."""

import asyncio
from contextlib import AbstractAsyncContextManager, suppress
from time import perf_counter
from typing import NoReturn

from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from abreast.api.channels.broadcast import Broadcast, Broadcasts, Programme
from abreast.api.channels.viewers import disconnection, watch
from abreast.api.errors import REFUSALS
from abreast.api.live.wire import ClientLeftError, deliver
from abreast.api.racing import first_of
from abreast.api.schemas import Channel
from abreast.api.service import Service
from abreast.channels.events import ChannelStatus
from abreast.channels.room import Viewer
from abreast.errors import InputError
from abreast_models.tags import AUTO

_HEADERS = [
    (b"content-type", b"audio/mpeg"),
    (b"cache-control", b"no-store"),
    (b"accept-ranges", b"none"),
    (b"x-accel-buffering", b"no"),
]


def listener_routes(service: Service) -> APIRouter:
    router, broadcasts = APIRouter(prefix="/v1/channels/{name}", responses=REFUSALS), Broadcasts(service)

    @router.get("/audio", response_class=Response, responses={200: {"content": {"audio/mpeg": {}}}})
    async def audio(request: Request, name: Channel, language: str | None = None) -> Response:
        """A channel's translation, spoken, as an endless MP3 stream. It is silent while nobody speaks."""
        watching = watch(request, service, name, language)
        if language:
            service.engine.voices.check(AUTO, [language])
        return _AudioStream(service, broadcasts, watching)

    return router


class _AudioStream(Response):
    def __init__(
        self, service: Service, broadcasts: Broadcasts, watching: AbstractAsyncContextManager[Viewer]
    ) -> None:
        super().__init__()
        self._service, self._broadcasts, self._watching = service, broadcasts, watching
        self._position = perf_counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service = self._service
        async with self._watching as viewer:
            await send({"type": "http.response.start", "status": 200, "headers": _HEADERS})
            try:
                with service.metrics.listeners.track_inprogress(), suppress(ClientLeftError):
                    await first_of(
                        self._listen(viewer, send),
                        disconnection(receive),
                        viewer.wait_for_dismissal(),
                        service.drain.deadline(is_work=False),
                    )
            except InputError as error:
                service.metrics.count_error(error.code)
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await send({"type": "http.response.body"})

    async def _listen(self, viewer: Viewer, send: Send) -> None:
        programme: Programme | None = await _next_programme(viewer, None)
        while programme:
            with self._broadcasts.tuned_to(programme) as broadcast:
                programme = await first_of(
                    _next_programme(viewer, programme),
                    self._relay(broadcast, send),
                    asyncio.shield(broadcast.task),
                )

    async def _relay(self, broadcast: Broadcast, send: Send) -> NoReturn:
        while True:
            sound, self._position = await broadcast.after(self._position)
            await deliver(
                send({"type": "http.response.body", "body": sound, "more_body": True}), self._service
            )


async def _next_programme(viewer: Viewer, current: Programme | None) -> Programme:
    """The room names a sitting only to those whom it admits. They stay to hear its last words."""
    while True:
        if isinstance(status := await viewer.take(), ChannelStatus):
            programme = current if current and status.languages else Programme()
            if status.sitting:
                ticket = viewer.ticket._replace(sitting=status.sitting)
                programme = Programme(status.name, ticket, viewer.language or status.languages[0])
            if programme != current:
                return programme
