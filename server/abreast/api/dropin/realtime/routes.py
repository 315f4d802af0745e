"""The realtime sockets, and the client secrets with which a browser may open them."""

import time
from typing import Any, Literal

from fastapi import APIRouter, Request, WebSocket
from pydantic import Field
from pydantic_core import to_json

from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, read_fields
from abreast.api.dropin.openai_answers import refusal
from abreast.api.dropin.realtime.codec import RealtimeCodec
from abreast.api.dropin.realtime.socket import RealtimeSocket
from abreast.api.dropin.realtime.transcription import TranscriptionCodec
from abreast.api.dropin.realtime.translation import TranslationCodec
from abreast.api.schemas import SocketOptions
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import InputError

_LONGEST_SETTINGS = 3000
"""In bytes. They travel in the secret, and proxies limit a header's length."""
_TRANSLATION = {"session": {"model": "gpt-realtime-translate", "audio": {"output": {"language": "de"}}}}
_TRANSCRIPTION = {"session": {"type": "transcription"}}


class Expiry(Fields):
    anchor: Literal["created_at"] = "created_at"
    seconds: int = Field(600, ge=10, le=7200)


class SecretFields(Fields):
    session: dict[str, Any] = Field(description="The settings that a session starts with.")
    expires_after: Expiry = Expiry()


def realtime_routes(service: Service) -> APIRouter:
    router, engine = router_with_errors(service, refusal, 401), service.engine

    async def issue_secret(request: Request, codec: RealtimeCodec[Any]) -> dict[str, object]:
        if (caller := service.authorize(request)).has_token:
            raise InputError("forbidden", "only an API key can ask for a client secret")
        fields = SecretFields.parse(await read_fields(service, request))
        if len(settings := to_json(fields.session)) > _LONGEST_SETTINGS:
            advice = "send the rest in session.update"
            raise InputError(
                "invalid_option", f"a secret holds {_LONGEST_SETTINGS} bytes of settings: {advice}"
            )
        codec.begin({}, fields.session)
        options = SocketOptions.parse(codec.options({}))
        engine.recognizers.find(options.recognizer)
        if isinstance(codec, TranslationCodec):
            await wait_for(engine.detector(options))  # It refuses a language or a model that is not there.
        expires_at = int(time.time()) + fields.expires_after.seconds
        secret = service.access.client_secret(caller, expires_at, settings)
        return {"value": secret, "expires_at": expires_at, "session": codec.describe()}

    @router.post("/v1/realtime/translations/client_secrets", openapi_extra=SecretFields.in_docs(_TRANSLATION))
    async def translation_secret(request: Request) -> dict[str, object]:
        """A short-lived key for the WebSocket at `/v1/realtime/translations`."""
        return await issue_secret(request, TranslationCodec(engine))

    @router.post("/v1/realtime/client_secrets", openapi_extra=SecretFields.in_docs(_TRANSCRIPTION))
    async def transcription_secret(request: Request) -> dict[str, object]:
        """A short-lived key for the WebSocket at `/v1/realtime?intent=transcription`."""
        return await issue_secret(request, TranscriptionCodec(engine))

    @router.websocket("/v1/realtime/translations")
    async def translate(socket: WebSocket) -> None:
        await RealtimeSocket(socket, TranslationCodec(engine), service).serve()

    @router.websocket("/v1/realtime")
    async def transcribe(socket: WebSocket) -> None:
        await RealtimeSocket(socket, TranscriptionCodec(engine), service).serve()

    return router
