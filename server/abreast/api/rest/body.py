"""Reads what clients send, within limits on its size, its pace and its nesting."""

import asyncio
import json
from collections.abc import AsyncGenerator
from typing import NoReturn

from starlette.requests import ClientDisconnect, Request

from abreast.api.operations.settings import Settings
from abreast.errors import InputError

MAX_VALUES = 1 << 20
"""More than the longest list of texts and the largest glossary together. A parser cannot be interrupted."""


async def read_body(request: Request, settings: Settings) -> bytes:
    """After this, `request.body()` and `request.form()` give the same bytes again."""
    chunks = body_chunks(request, settings.max_body_bytes, settings.stall_seconds)
    # Starlette's own cache, which has no public setter.
    request._body = b"".join([chunk async for chunk in chunks])
    return request._body


async def body_chunks(request: Request, limit: int, stall_seconds: float) -> AsyncGenerator[bytes, None]:
    too_big = InputError("body_too_big", f"a request's body may hold at most {limit} bytes")
    if (declared := request.headers.get("content-length", "")).isdecimal() and int(declared) > limit:
        raise too_big
    chunks, size = request.stream(), 0
    while True:
        try:
            async with asyncio.timeout(stall_seconds):
                chunk = await anext(chunks, None)
        except TimeoutError:
            raise InputError("body_stalled", f"none of the body came for {stall_seconds:g} s") from None
        except ClientDisconnect:
            raise client_left() from None
        if chunk is None:
            return
        if (size := size + len(chunk)) > limit:
            raise too_big
        yield chunk


async def departure(request: Request) -> NoReturn:
    await request.receive()  # With the body read, the only message left is a disconnect.
    raise client_left()


def client_left() -> InputError:
    return InputError("client_left", "the client closed the connection")


def check_value_count(data: bytes) -> None:
    """Each value in JSON but the outermost follows one of these marks. Those inside strings count too."""
    if sum(map(data.count, b",[{")) > MAX_VALUES:
        problem = f"a request may hold at most {MAX_VALUES} JSON values, or commas and opening brackets"
        raise InputError("batch_too_big", problem)


def parse_json(data: bytes) -> object:
    check_value_count(data)
    try:
        return json.loads(data)
    except ValueError as error:
        raise InputError("invalid_json", f"the body is not valid JSON: {error}") from None
    except RecursionError:
        raise InputError("invalid_json", "the body is not valid JSON here: it nests too deeply") from None
