"""Gives every HTTP error one shape: {"error": {"code", "message"}}."""

from collections.abc import Mapping
from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from abreast.api.metrics import Metrics
from abreast.errors import EngineError, InputError, describe


class NotReadyError(EngineError):
    code = "not_ready"


def install_error_handlers(app: FastAPI, metrics: Metrics) -> None:
    def respond(
        status: int, code: str, message: str, headers: Mapping[str, str] | None = None
    ) -> JSONResponse:
        metrics.count_error(code)
        return JSONResponse({"error": {"code": code, "message": message}}, status, headers)

    @app.exception_handler(InputError)
    async def refused(_: Request, error: InputError) -> JSONResponse:
        return respond(404 if error.code == "unknown_model" else 400, error.code, str(error))

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        refusal = _explain(error)
        return respond(400, refusal.code, str(refusal))

    @app.exception_handler(HTTPException)
    async def unroutable(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 400:  # FastAPI's word for a body that is not UTF-8 or is nested without end.
            return respond(400, "invalid_json", "the body is not valid JSON in UTF-8")
        return respond(
            error.status_code, HTTPStatus(error.status_code).name.lower(), error.detail, error.headers
        )

    @app.exception_handler(EngineError)
    async def failed(_: Request, error: EngineError) -> JSONResponse:
        return respond(503 if isinstance(error, NotReadyError) else 500, error.code, str(error))

    @app.exception_handler(Exception)
    async def crashed(_: Request, error: Exception) -> JSONResponse:
        return respond(500, EngineError.code, "the server failed; its log has the details")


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
    if not first["loc"]:
        return InputError(
            "invalid_request", "the body must be a JSON object, sent as Content-Type: application/json"
        )
    return InputError(
        "invalid_request" if first["loc"][0] == "text" else "invalid_option", describe(problems)
    )
