"""The HTTP routes."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from abreast.api.errors import NotReadyError
from abreast.api.metrics import Metrics
from abreast.api.schemas import (
    ErrorResponse,
    ModelInfo,
    ModelList,
    Pair,
    Status,
    TranslateRequest,
    TranslateResponse,
    Translation,
)
from abreast.engine import Engine, Model
from abreast.engine.events import joined_text
from abreast.text.lines import Lines

_CLIENT_LEFT = 499


def http_routes(engine: Engine, metrics: Metrics) -> APIRouter:
    router = APIRouter()

    @router.post(
        "/v1/translate", response_model=TranslateResponse, responses={"4XX": {"model": ErrorResponse}}
    )
    async def translate(body: TranslateRequest, request: Request) -> TranslateResponse | Response:
        """Translate finished texts. The translations come in the same order."""
        lines = Lines(body.text)
        job = await asyncio.to_thread(
            engine.submit, lines.lines, body
        )  # Segmenting a long text takes a while.
        # With the body read, the only message left to receive is a disconnect.
        result, disconnect = asyncio.wrap_future(job.future), asyncio.ensure_future(request.receive())
        try:
            outcomes: list[asyncio.Future[Any]] = [result, disconnect]
            await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
            if not result.done():
                return Response(status_code=_CLIENT_LEFT)
        finally:
            result.cancel()
            disconnect.cancel()
        pair_metrics = metrics.for_pair(job.plan.pair)
        for segments in result.result():
            for segment in segments:
                pair_metrics.count_words(segment)
        texts = lines.rejoin(map(joined_text, result.result()))
        return TranslateResponse(translations=[Translation(text=text) for text in texts])

    @router.get("/v1/models")
    async def models() -> ModelList:
        """The models served, with their language pairs."""
        return ModelList(models=[_describe(model) for model in engine.models])

    @router.get("/healthz")
    async def health() -> Status:
        """The process answers."""
        return Status()

    @router.get("/readyz", responses={503: {"model": ErrorResponse}})
    async def readiness() -> Status:
        """The model is loaded and the engine's workers are running."""
        if not engine.scheduler.is_running:
            raise NotReadyError("the engine is not running")
        return Status()

    @router.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    return router


def _describe(model: Model) -> ModelInfo:
    return ModelInfo(
        name=model.name,
        fingerprint=model.fingerprint,
        precision=model.manifest.precision,
        pairs=[Pair(source=pair.source, target=pair.target) for pair in model.manifest.task.pairs],
        revise=model.leader.reading.revise,
        backward_weight=model.backward_weight,
    )
