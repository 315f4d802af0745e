"""OpenAI's `/v1/audio/speech`."""

import asyncio
from base64 import b64encode
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator, Field

from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, read_fields
from abreast.api.dropin.openai_answers import refusal
from abreast.api.dropin.streamed import EVENT_STREAM, StreamedAnswer, as_event
from abreast.api.operations.usage import Figure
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
    stream_format: Literal["audio", "sse"] = "audio"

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
    router = router_with_errors(service, refusal, 401)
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

    async def body(fields: SpeechFields) -> AsyncGenerator[bytes, None]:
        limit = service.settings.max_recordings
        problem = f"the server is speaking {limit} texts, which is its limit"
        too_many = partial(BusyError, "overloaded", problem, _RETRY_SECONDS)
        voices, as_events = service.engine.voices, fields.stream_format == "sse"
        with service.usage.within(Figure.SPOKEN_TEXTS, limit, too_many), ExitStack() as held:
            lease = await wait_for(voices.lease(*await asyncio.to_thread(fields.choose_voice, voices)))
            held.callback(lease.release)
            async for sound in speak(fields, lease.model):
                yield _sound_event(sound) if as_events else sound
        if as_events:
            usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}  # Nothing is billed.
            yield as_event({"type": "speech.audio.done", "usage": usage})

    @router.post("/v1/audio/speech", openapi_extra=SpeechFields.in_docs({"input": "Good morning."}))
    async def speech(request: Request) -> Response:
        """Say a text."""
        service.authorize(request)
        service.require_ready()
        fields = SpeechFields.parse(await read_fields(service, request))
        if not any(map(str.isalnum, fields.input)):
            raise InputError("invalid_request", "input has no words to say")
        chunks = body(fields)
        first = await first_of(anext(chunks), departure(request), service.drain.deadline())
        kind = _MEDIA_TYPES.get(fields.response_format, f"audio/{fields.response_format}")
        return StreamedAnswer(service, EVENT_STREAM if fields.stream_format == "sse" else kind, first, chunks)

    return router


def _sound_event(sound: bytes) -> bytes:
    return as_event({"type": "speech.audio.delta", "audio": b64encode(sound).decode()})
