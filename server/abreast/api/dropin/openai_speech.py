"""OpenAI's `/v1/audio/speech`."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field
from starlette.types import Receive, Scope, Send

from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, read_fields
from abreast.api.dropin.openai_answers import refusal
from abreast.api.live.wire import ClientLeftError, deliver
from abreast.api.racing import first_of
from abreast.api.rest.body import departure
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import BusyError, InputError, quote
from abreast.options import LanguageTag
from abreast.pipeline.detection import Detector
from abreast.speech.synthesis.clauses import clauses_of
from abreast.speech.synthesis.script import MOST_SPEED
from abreast.speech.synthesis.synthesizer import Synthesizer
from abreast.speech.synthesis.voices import Voices, language_of_voice
from abreast_models import tags

_OPENAI_VOICES = "alloy ash ballad cedar coral echo fable marin nova onyx sage shimmer verse".split()
"""Each stands for the default voice of the text's language."""
_MEDIA_TYPES = {"mp3": "audio/mpeg", "opus": "audio/ogg"}
_CHARACTERS_A_CLAUSE = 160
_LEAST_SPEED = 0.5
"""Outside this and `MOST_SPEED`, a voice slurs, so its sound is stretched instead."""
_RETRY_SECONDS = 5


def _name(voice: object) -> object:
    return voice.get("id") if isinstance(voice, dict) else voice


class SpeechFields(Fields):
    input: str = Field(min_length=1, max_length=4096)
    model: str = Field(
        "tts-1", pattern="tts", description="Any of OpenAI's names. They are all the same here."
    )
    voice: Annotated[str, BeforeValidator(_name)] = tags.AUTO
    language: LanguageTag | None = None
    response_format: Literal["mp3", "opus", "aac", "flac", "wav", "pcm"] = "mp3"
    speed: float = Field(1, ge=0.25, le=4)
    stream_format: Literal["audio"] = "audio"

    def choose_voice(self, voices: Voices) -> tuple[str, str]:
        """Its name, and the text's language."""
        if self.voice not in (tags.AUTO, *_OPENAI_VOICES):
            if self.voice not in voices.entries:
                problem = (
                    f"unknown voice {quote(self.voice)}: give one of OpenAI's, or one that /v1/models lists"
                )
                raise InputError("invalid_option", problem)
            voices.check(self.voice, [language := self.language or language_of_voice(self.voice)])
            return self.voice, language
        known = {tags.base_language(language_of_voice(name)) for name in voices.entries}
        return tags.AUTO, self.language or Detector(known, tags.ENGLISH).guess(self.input).language


def speech_routes(service: Service) -> APIRouter:
    router, requests = router_with_errors(service, refusal, 401), set[Request]()
    turn = asyncio.Lock()
    """One clause of all these requests at a time, so that a live voice never waits behind more."""

    async def speak(fields: SpeechFields, voice: Synthesizer) -> AsyncIterator[bytes]:
        from abreast.speech.media.writing import SpeechWriter  # PyAV takes 20 MB.

        speed = min(max(fields.speed, _LEAST_SPEED), MOST_SPEED)
        writer = SpeechWriter(fields.response_format, voice.sample_rate, fields.speed / speed)
        for clause in clauses_of(fields.input, _CHARACTERS_A_CLAUSE):
            async with turn:
                sound = await asyncio.wrap_future(voice.say(clause, speed))
            if encoded := await asyncio.to_thread(writer.write, sound):
                yield encoded
        yield await asyncio.to_thread(writer.finish)

    async def begin(fields: SpeechFields, held: ExitStack) -> tuple[bytes, AsyncIterator[bytes]]:
        voices = service.engine.voices
        lease = await wait_for(voices.lease(*await asyncio.to_thread(fields.choose_voice, voices)))
        held.callback(lease.release)
        return await anext(chunks := speak(fields, lease.model)), chunks

    @router.post("/v1/audio/speech")
    async def speech(request: Request) -> Response:
        service.authorize(request)
        service.require_ready()
        fields = SpeechFields.parse(await read_fields(service, request))
        if not any(map(str.isalnum, fields.input)):
            raise InputError("invalid_request", "input has no words to say")
        if len(requests) >= (limit := service.settings.max_recordings):
            raise BusyError(
                "overloaded", f"the server is speaking {limit} texts, which is its limit", _RETRY_SECONDS
            )
        with ExitStack() as held:
            requests.add(request)
            held.callback(requests.remove, request)
            first, rest = await first_of(begin(fields, held), departure(request), service.drain.deadline())
            kind = _MEDIA_TYPES.get(fields.response_format, f"audio/{fields.response_format}")
            return _Speech(service, request, kind, first, rest, held.pop_all())

    return router


class _Speech(Response):
    """If it fails on the way, the body is left unfinished, so that no client takes a part for the whole."""

    def __init__(
        self,
        service: Service,
        request: Request,
        kind: str,
        first: bytes,
        rest: AsyncIterator[bytes],
        held: ExitStack,
    ) -> None:
        super().__init__()
        self._service, self._request, self._held = service, request, held
        self._kind, self._first, self._rest = kind, first, rest

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def write(body: bytes, more: bool = True) -> None:
            await deliver(
                send({"type": "http.response.body", "body": body, "more_body": more}), self._service
            )

        async def write_all() -> None:
            await write(self._first)
            async for chunk in self._rest:
                await write(chunk)
            await write(b"", more=False)

        with self._held, suppress(InputError, ClientLeftError):
            headers = [(b"content-type", self._kind.encode())]
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            await first_of(write_all(), departure(self._request), self._service.drain.deadline())
