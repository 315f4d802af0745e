"""What each error means on the wire, and one shape for HTTP's: {"error": {"code", "message"}}."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException
from starlette.types import Scope

from abreast.api.operations.logs import request_id
from abreast.api.operations.metrics import Metrics
from abreast.api.operations.requests import ERROR_CODE, ID_HEADER
from abreast.api.schemas import ErrorResponse
from abreast.errors import BusyError, EngineError, InputError, describe

REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": ErrorResponse}, 503: {"model": ErrorResponse}}
"""For the OpenAPI schema."""
KEY_FIELD_IN_DOCS = Depends(HTTPBearer(auto_error=False))

_STATUSES = {
    "unauthorized": 401,
    "forbidden": 403,
    "sitting_over": 403,
    "unknown_model": 404,
    "unknown_talk": 404,
    "unknown_segment": 404,
    "body_stalled": 408,
    "body_too_big": 413,
    "batch_too_big": 413,
    "audio_too_long": 413,
    "rate_limited": 429,
    "client_left": 499,
    EngineError.code: 500,
}
_CLOSE_CODES = {"message_too_big": 1009, EngineError.code: 1011, "restarting": 1012}


def status_of(error: InputError | EngineError) -> int:
    return _STATUSES.get(error.code, 503 if isinstance(error, BusyError) else 400)


def headers_of(error: InputError | EngineError) -> dict[str, str]:
    if isinstance(error, BusyError):
        return {"Retry-After": str(max(1, error.retry_after))}
    return {"WWW-Authenticate": "Bearer"} if error.code == "unauthorized" else {}


def close_code_of(error: InputError | EngineError) -> int:
    return _CLOSE_CODES.get(error.code, 1013 if isinstance(error, BusyError) else 1008)


def note_refusal(scope: Scope, error: InputError | EngineError, metrics: Metrics) -> None:
    """For the metrics and the log."""
    metrics.count_error(error.code)
    scope[ERROR_CODE] = error.code


def refusal(
    scope: Scope,
    error: InputError | EngineError,
    metrics: Metrics,
    status: int | None = None,
    headers: Mapping[str, str] | None = None,
) -> JSONResponse:
    note_refusal(scope, error, metrics)
    body = {"error": {"code": error.code, "message": str(error)}}
    return JSONResponse(body, status or status_of(error), headers or headers_of(error))


def install_error_handlers(app: FastAPI, metrics: Metrics) -> None:
    @app.exception_handler(InputError)
    @app.exception_handler(EngineError)
    async def refused(request: Request, error: InputError | EngineError) -> JSONResponse:
        return refusal(request.scope, error, metrics)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return refusal(request.scope, _explain(error), metrics)

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> JSONResponse:
        problem = InputError(HTTPStatus(error.status_code).name.lower(), error.detail)
        if error.status_code == 400:  # FastAPI's word for a body that is not UTF-8.
            problem = InputError("invalid_json", "the body is not valid JSON in UTF-8")
        return refusal(request.scope, problem, metrics, error.status_code, error.headers)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> JSONResponse:
        """Its answer passes no middleware."""
        problem = EngineError("the server failed; its log has the details")
        return refusal(request.scope, problem, metrics, headers={ID_HEADER: request_id.get()})


def _explain(error: RequestValidationError) -> InputError:
    problems = [
        {**problem, "loc": problem["loc"][1:]} for problem in error.errors()
    ]  # Drops the leading "body".
    first = problems[0]
    if first["type"] == "json_invalid":
        return InputError(
            "invalid_json",
            f"the body is not valid JSON: {first['ctx']['error']} at character {first['loc'][0]}",
        )
    if not first["loc"] and first["type"] != "refused":
        return InputError(
            "invalid_request", "the body must be a JSON object, sent as Content-Type: application/json"
        )
    return InputError(
        "invalid_request" if first["loc"][:1] == ("text",) else "invalid_option", describe(problems)
    )
