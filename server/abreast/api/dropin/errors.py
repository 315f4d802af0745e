"""Gives errors the shape that another API's clients expect."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute

from abreast.api.errors import headers_of, status_of
from abreast.api.service import Service
from abreast.errors import EngineError, InputError


def router_with_errors(service: Service, message_field: str) -> APIRouter:
    """Its routes' errors are `{message_field: "..."}`."""

    def respond(error: InputError | EngineError) -> Response:
        status = status_of(error)
        if status == HTTPStatus.UNAUTHORIZED:  # Both APIs' clients know a bad key by 403 alone.
            status = HTTPStatus.FORBIDDEN
        return JSONResponse({message_field: str(error)}, status, headers_of(error))

    return router_answering_errors(service, respond)


def router_answering_errors(
    service: Service, respond: Callable[[InputError | EngineError], Response]
) -> APIRouter:
    class ErrorShapingRoute(APIRoute):
        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle = super().get_route_handler()

            async def handle_errors(request: Request) -> Response:
                try:
                    return await handle(request)
                except (InputError, EngineError) as error:
                    service.metrics.count_error(error.code)
                    return respond(error)

            return handle_errors

    return APIRouter(route_class=ErrorShapingRoute)
