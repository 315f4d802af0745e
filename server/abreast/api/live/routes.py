"""The speakers' WebSocket routes, one for each protocol."""

from collections.abc import Callable
from functools import partial

from fastapi import APIRouter, WebSocket

from abreast.api.live.commands import Codec
from abreast.api.live.connection import Connection
from abreast.api.live.json_codec import JsonCodec
from abreast.api.live.wire import Wire
from abreast.api.service import Service

CODECS: dict[str, Callable[[], Codec]] = {"/v1/stream": JsonCodec}


def socket_routes(service: Service) -> APIRouter:
    async def serve(codec: Callable[[], Codec], socket: WebSocket) -> None:
        await Connection(Wire(socket, codec(), service), service).serve()

    router = APIRouter()
    for path, codec in CODECS.items():
        router.add_api_websocket_route(path, partial(serve, codec), name=path)
    return router
