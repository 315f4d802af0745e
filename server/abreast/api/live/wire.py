"""A WebSocket with a codec: its limits, and how an error closes it. Speakers and viewers both have one."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress

from fastapi import WebSocket, WebSocketDisconnect

from abreast.api.errors import close_code_of
from abreast.api.live.commands import Codec, Frame
from abreast.api.live.liveness import departure_of
from abreast.api.operations.requests import describe_request
from abreast.api.service import Service
from abreast.channels.sitting import Departure
from abreast.errors import BusyError, EngineError, InputError

_LAST_WORDS_SECONDS = 1

logger = logging.getLogger(__name__)


class ClientLeftError(Exception):
    def __init__(self, how: Departure = Departure.DROPPED) -> None:
        self.how = how


class Wire:
    def __init__(self, socket: WebSocket, codec: Codec, service: Service) -> None:
        self.socket, self.codec, self._service = socket, codec, service

    @asynccontextmanager
    async def opened(self, subprotocol: str | None = None) -> AsyncIterator[None]:
        """Even a refusal comes on an accepted socket, since a browser cannot read a refused handshake."""
        await self.socket.accept(subprotocol)
        try:
            yield
        except ClientLeftError:
            pass
        except (InputError, EngineError) as error:
            await self._close_with(error)
        except Exception:
            logger.exception("A connection failed")
            await self._close_with(EngineError("the server failed; its log has the details"))
        else:
            async with _if_still_there(self._service.settings.stall_seconds):
                await self.socket.close()

    async def receive(self, limit: int | None = None) -> Frame:
        message, limit = await self.socket.receive(), limit or self._service.settings.max_message_bytes
        if message["type"] == "websocket.disconnect":
            raise ClientLeftError(departure_of(self.socket, message.get("code")))
        frame: Frame = message["bytes"] if message.get("text") is None else message["text"]
        if len(frame.encode() if isinstance(frame, str) else frame) > limit:
            raise InputError("message_too_big", f"a message may hold at most {limit} bytes")
        return frame

    async def send(self, *frames: Frame) -> None:
        for frame in frames:
            content = "text" if isinstance(frame, str) else "bytes"
            await deliver(self.socket.send({"type": "websocket.send", content: frame}), self._service)

    async def _close_with(self, error: InputError | EngineError) -> None:
        self._service.metrics.count_error(error.code)
        fields = {"error": error.code, **describe_request(self.socket.scope)}
        logger.info("Closed a connection", extra={"fields": fields})
        async with _if_still_there(_LAST_WORDS_SECONDS):
            await self.send(*self.codec.encode(error))
            await self.socket.close(close_code_of(error))


async def deliver(sending: Awaitable[None], service: Service) -> None:
    try:
        async with asyncio.timeout(seconds := service.settings.stall_seconds):
            await sending
    except TimeoutError:
        raise slow_reader(seconds) from None
    except (WebSocketDisconnect, RuntimeError):  # The second is uvicorn's word for a socket that it closed.
        raise ClientLeftError from None


def slow_reader(seconds: float) -> BusyError:
    return BusyError("slow_reader", f"the client read nothing for {seconds:g} s")


@asynccontextmanager
async def _if_still_there(patience: float) -> AsyncIterator[None]:
    with suppress(TimeoutError, BusyError, ClientLeftError, WebSocketDisconnect, RuntimeError):
        async with asyncio.timeout(patience):
            yield
