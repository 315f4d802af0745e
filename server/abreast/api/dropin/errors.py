"""Gives errors the shape that another API's clients expect."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from abreast.api.errors import headers_of, note_refusal, status_of
from abreast.api.service import Service
from abreast.errors import EngineError, InputError


def router_with_errors(
    service: Service, body_of: Callable[[InputError | EngineError], object], bad_key_status: int = 403
) -> APIRouter:
    """LibreTranslate's and DeepL's clients know a bad key by 403 alone."""

    class ErrorShapingRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def handle_errors(request: Request) -> Response:
                try:
                    return await handle(request)
                except (InputError, EngineError) as error:
                    note_refusal(request.scope, error, service.metrics)
                    status = bad_key_status if error.code == "unauthorized" else status_of(error)
                    return JSONResponse(body_of(error), status, headers_of(error))

            return handle_errors

    return APIRouter(route_class=ErrorShapingRoute)
