"""The HTTP routes."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel, ValidationError

from abreast.api.dropin.languages import list_languages
from abreast.api.dropin.openai import OPENAI_MODEL
from abreast.api.errors import KEY_FIELD_IN_DOCS, REFUSALS
from abreast.api.rest.body import parse_json, read_body
from abreast.api.schemas import (
    CatalogueEntry,
    ErrorResponse,
    LanguageList,
    LanguageModelInfo,
    ModelInfo,
    ModelList,
    OpenAIModel,
    Pair,
    RecognizerInfo,
    Status,
    Token,
    TokenRequest,
    TranslateRequest,
    TranslateResponse,
    VoiceInfo,
)
from abreast.api.service import Service
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.registry.entries import Entry
from abreast.registry.model import Model
from abreast.registry.registry import State
from abreast.speech.recognizers import Recognizers
from abreast.speech.synthesis.voices import Voices, language_of_voice
from abreast_models import tags


def guarded_routes(service: Service) -> APIRouter:
    class GuardedRoute(APIRoute):
        """FastAPI reads a whole body before any dependency runs, so the checks have to come earlier."""

        def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
            handle, schema = super().get_route_handler(), self.endpoint.__annotations__["body"]

            async def guard(request: Request) -> Response:
                request.state.caller = service.authorize(request)
                body = await read_body(request, service.settings)
                if body and "json" in request.headers.get("content-type", "json"):
                    await service.bulk.run(len(body), lambda: _parse_ahead(request, body, schema))
                return await handle(request)

            return guard

    router = APIRouter(
        route_class=GuardedRoute,
        responses=REFUSALS,
        dependencies=[] if service.access.is_open else [KEY_FIELD_IN_DOCS],
    )

    @router.post("/v1/translate", response_model=TranslateResponse)
    async def translate(body: TranslateRequest, request: Request) -> Response:
        """Translate finished texts. The translations come in the same order."""
        answer = TranslateResponse(translations=await service.translate_and_warn(request, body.text, body))
        size = len(await request.body())
        content = await service.bulk.run(size, lambda: answer.model_dump_json(exclude_defaults=True))
        return Response(content, media_type="application/json")

    @router.post("/v1/tokens")
    async def token(body: TokenRequest, request: Request) -> Token:
        """Trade an API key for a token that a browser may hold."""
        if request.state.caller.has_token:
            raise InputError("forbidden", "only an API key can ask for a token")
        token = service.access.token(request.state.caller, body.lifetime, body.channel)
        return Token(token=token, expires_in=body.lifetime)

    return router


def _parse_ahead(request: Request, body: bytes, schema: type[BaseModel]) -> None:
    """FastAPI would do this on the event loop. It takes a model from Starlette's cache as it is."""
    try:
        request._json = schema.model_validate(parse_json(body))
    except ValidationError as error:
        problems = error.errors(include_url=False, include_input=False)[:10]
        raise RequestValidationError([{**each, "loc": ("body", *each["loc"])} for each in problems]) from None


def open_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.get("/v1/models")
    async def models() -> ModelList:
        """The models that can be had, with their language pairs."""
        registry, offers = service.engine.registry, await service.offers()
        own = [_describe(model) for model in registry.own_models]
        others = [each for each in offers.entries.values() if all(each.name != model.name for model in own)]
        states = await asyncio.to_thread(lambda: list(map(registry.state, others)))
        recognizers = await asyncio.to_thread(_list_recognizers, service.engine.recognizers)
        data = [OpenAIModel(id=name) for name in (OPENAI_MODEL, *(each.name for each in recognizers))]
        return ModelList(
            language_model=_describe_language_model(service.engine),
            models=own,
            catalogue=list(map(_list, others, states)),
            recognizers=recognizers,
            voices=await asyncio.to_thread(_list_voices, service.engine.voices),
            data=data,
        )

    @router.get("/v1/languages")
    async def languages() -> LanguageList:
        """Every language that is translated from or into."""
        listed = list_languages(await service.offers())
        voices = await asyncio.to_thread(service.engine.voices.offered)
        spoken = {tags.key(language_of_voice(each.name)) for each in voices}
        return LanguageList(languages=listed, voiced=[x.code for x in listed if tags.key(x.code) in spoken])

    @router.get("/healthz")
    async def health() -> Status:
        """The process answers."""
        return Status()

    @router.get("/readyz", responses={503: {"model": ErrorResponse}})
    async def readiness() -> Status:
        """The engine's workers are running, and the server is not stopping."""
        service.require_ready()
        return Status()

    @router.get("/metrics", response_class=Response)
    async def prometheus_metrics() -> Response:
        """Metrics in Prometheus's text format."""
        return Response(await service.peers.exposition(service.metrics), media_type=CONTENT_TYPE_LATEST)

    return router


def _list(entry: Entry, state: State) -> CatalogueEntry:
    pairs = [Pair(source=source, target=target) for source, target in entry.pairs]
    return CatalogueEntry(name=entry.name, pairs=pairs, licence=entry.licence, size=entry.size, state=state)


def _list_recognizers(recognizers: Recognizers) -> list[RecognizerInfo]:
    default = recognizers.default
    return [
        RecognizerInfo(name=name, state=recognizers.state(entry), default=name == default)
        for name, entry in recognizers.entries.items()
    ]


def _list_voices(voices: Voices) -> list[VoiceInfo]:
    return [
        VoiceInfo(name=entry.name, language=language_of_voice(entry.name), state=voices.state(entry))
        for entry in voices.offered()
    ]


def _describe_language_model(engine: Engine) -> LanguageModelInfo | None:
    if not (model := engine.language_model):
        return None
    return LanguageModelInfo(name=model.name, role=engine.registry.settings.llm_role, available=model.is_up)


def _describe(model: Model) -> ModelInfo:
    return ModelInfo(
        name=model.name,
        fingerprint=model.fingerprint,
        precision=model.manifest.precision,
        pairs=[Pair(source=pair.source, target=pair.target) for pair in model.manifest.task.pairs],
        revise=model.leader.reading.revise,
        backward_weight=model.backward_weight,
    )
