"""An answer whose body is sent as it is made."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from fastapi import Request, Response
from pydantic_core import to_json
from starlette.types import Receive, Scope, Send

from abreast.api.live.wire import ClientLeftError, deliver
from abreast.api.racing import first_of
from abreast.api.rest.body import departure
from abreast.api.service import Service
from abreast.errors import InputError

EVENT_STREAM = "text/event-stream"


class StreamedAnswer(Response):
    """If it fails on the way, the body is left unfinished, so that no client takes a part for the whole."""

    def __init__(self, service: Service, kind: str, first: bytes, rest: AsyncGenerator[bytes, None]) -> None:
        """With `first` in hand, whatever is refused at the start has had its own status."""
        super().__init__()
        self._service, self._kind, self._first, self._rest = service, kind, first, rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await deliver(
                send({"type": "http.response.body", "body": body, "more_body": more}), self._service
            )

        async def write_all() -> None:
            await write(self._first)
            async for chunk in self._rest:
                await write(chunk)
            await write(b"", more=False)

        async with aclosing(self._rest):
            with suppress(InputError, ClientLeftError):
                headers = [(b"content-type", self._kind.encode()), (b"x-accel-buffering", b"no")]
                await send({"type": "http.response.start", "status": 200, "headers": headers})
                await first_of(
                    write_all(), departure(Request(scope, receive)), self._service.drain.deadline()
                )


def as_event(data: object) -> bytes:
    return b"data: " + to_json(data) + b"\n\n"
