"""Gives each request and each socket an id, and logs the requests that are refused."""

import logging
import re
from contextlib import suppress
from http import HTTPMethod, HTTPStatus
from ipaddress import ip_address
from uuid import uuid4

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from abreast.api.operations.logs import request_id

ID_HEADER = "X-Request-ID"
ERROR_CODE = "abreast.error"
"""Where in its scope a refused request has its error's code."""
_HARMLESS_ID = re.compile(r"[A-Za-z0-9_.:-]{1,64}")

logger = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get(ID_HEADER, "")
        # It is never reset, so that the traceback which the server logs for a crash has it too.
        request_id.set(own := given if _HARMLESS_ID.fullmatch(given) else uuid4().hex)

        async def send_with_id(message: Message) -> None:
            if message["type"] in ("http.response.start", "websocket.accept"):
                message.setdefault("headers", [])
                MutableHeaders(scope=message)[ID_HEADER] = own
            if (status := message.get("status", 0)) >= HTTPStatus.BAD_REQUEST:
                fields = {"status": status, "error": scope.get(ERROR_CODE), **describe_request(scope)}
                logger.info("Refused a request", extra={"fields": fields})
            await send(message)

        return await self._app(scope, receive, send_with_id)


def describe_request(scope: Scope) -> dict[str, str | None]:
    """Nothing in it is a client's own text: the route is a pattern, and not the path that was asked for."""
    method, client = scope.get("method", HTTPMethod.GET), None
    with suppress(ValueError):  # A proxy's header may name anything, and so may an address's zone.
        client = str(ip_address((scope.get("client") or ("",))[0].partition("%")[0]))
    return {
        "method": method if method in HTTPMethod.__members__ else None,
        "route": getattr(scope.get("route"), "path", None),
        "client": client,
    }
