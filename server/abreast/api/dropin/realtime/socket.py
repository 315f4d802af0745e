"""Serves one realtime session, as a succession of streams on one socket."""

import asyncio
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

from fastapi import WebSocket
from pydantic_core import from_json

from abreast.api.dropin.realtime.codec import ClientEventError, RealtimeCodec, server_event
from abreast.api.live.commands import Frame
from abreast.api.live.connection import Connection, idle_for
from abreast.api.live.json_codec import read_message
from abreast.api.live.wire import Wire
from abreast.api.operations.access import Caller
from abreast.api.racing import first_of
from abreast.api.service import Service
from abreast.errors import BusyError, InputError

_SUBPROTOCOL, _KEY_PREFIX = "realtime", "openai-insecure-api-key."
"""A browser cannot set a header, so it offers its key as a further subprotocol."""
_MOST_UNSENT_ANSWERS, _POLL_SECONDS = 50, 0.01
"""A tiny update is answered with all the settings, so a client that does not read is not read from."""


class RealtimeSocket(Wire):
    codec: RealtimeCodec[Any]

    def __init__(self, socket: WebSocket, codec: RealtimeCodec[Any], service: Service) -> None:
        super().__init__(socket, codec, service)
        self._offered = [each.strip() for each in socket.headers.get("sec-websocket-protocol", "").split(",")]
        self._first_frame: Frame | None = None

    async def serve(self) -> None:
        async with self.opened(_SUBPROTOCOL if _SUBPROTOCOL in self._offered else None):
            caller, preset = self._authorize()
            with self._service.admission.stream(caller):
                self.codec.begin(self.socket.query_params, preset)
                await self.send(server_event("session.created", session=self.codec.describe()))
            while not self.codec.is_closed:
                with self._service.admission.stream(caller):
                    await first_of(self._await_work(), self._service.drain.deadline(is_work=False))
                await self._carry_stream(caller)

    async def receive(self, limit: int | None = None) -> Frame:
        if self.codec.change:  # What follows an update is for the next stream.
            await asyncio.Future()
        while self.codec.unsent_answers > _MOST_UNSENT_ANSWERS:
            await asyncio.sleep(_POLL_SECONDS)
        frame, self._first_frame = self._first_frame, None
        return await super().receive(limit) if frame is None else frame

    def _authorize(self) -> tuple[Caller, Mapping[str, Any]]:
        """And the settings in its client secret, if it has one."""
        service = self._service
        service.access.check_site(self.socket)
        keys = (each.removeprefix(_KEY_PREFIX) for each in self._offered if each.startswith(_KEY_PREFIX))
        caller, preset = service.access.realtime_speaker(self.socket, next(keys, None))
        service.admission.count_request(caller)
        service.require_ready()
        with suppress(ValueError):
            if isinstance(settings := from_json(preset or b"{}"), dict):
                return caller, settings
        raise InputError("unauthorized", "the client secret is not valid")

    async def _await_work(self) -> None:
        """No model is loaded for the default settings, which a client usually replaces first."""
        service = self._service
        while not (self.codec.change or self._first_frame):
            try:
                async with asyncio.timeout(service.settings.idle_seconds):
                    frame = await self.receive()
            except TimeoutError:
                raise idle_for(service.settings.idle_seconds) from None
            try:
                await service.bulk.run(len(frame), lambda: self._take(frame))  # noqa: B023
            except InputError as error:
                await self._refuse(error)

    def _take(self, frame: Frame) -> None:
        if isinstance(frame, str) and read_message(frame)["type"] in self.codec.CLIENT_EVENTS:
            self._first_frame = frame
        else:
            self.codec.decode(frame)

    async def _carry_stream(self, caller: Caller) -> None:
        if change := self.codec.change:
            self._service.admission.count_request(caller)
        try:
            async with AsyncExitStack() as held:
                await Connection(self, self._service, self.codec.route).carry(caller, held)
        except InputError as error:
            if isinstance(error, BusyError) or not change or self.codec.change is not change:
                raise
            self.codec.change = None  # Its stream could not be opened, so the session keeps its settings.
            await self._refuse(ClientEventError(error, change[1]))

    async def _refuse(self, error: InputError) -> None:
        self._service.metrics.count_error(error.code)
        await self.send(*self.codec.encode(error))
