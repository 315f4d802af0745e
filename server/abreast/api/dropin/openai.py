"""OpenAI's `/v1/audio/transcriptions` and `/v1/audio/translations`."""

import asyncio
import logging
from contextlib import ExitStack
from threading import Event
from time import perf_counter
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator

from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, as_list
from abreast.api.dropin.openai_answers import AudioResult, Granularity, ResponseFormat, answer, refusal
from abreast.api.dropin.uploads import Uploads
from abreast.api.racing import first_of
from abreast.api.rest.body import departure
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import InputError
from abreast.options import Options
from abreast.speech.media.file import MediaFile
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.speech.transcription import Transcription
from abreast.text.warnings import NOT_TRANSLATED
from abreast_models import tags

OPENAI_MODEL = "whisper-1"
"""It stands for the server's default recognizer."""

logger = logging.getLogger(__name__)


class AudioFields(Fields):
    model: str = OPENAI_MODEL
    language: str | None = None
    languages: Annotated[list[str], BeforeValidator(as_list)] = []  # noqa: RUF012
    prompt: str = ""
    keywords: Annotated[list[str], BeforeValidator(as_list)] = []  # noqa: RUF012
    response_format: ResponseFormat = "json"
    timestamp_granularities: Annotated[list[Granularity], BeforeValidator(as_list)] = []  # noqa: RUF012
    chunking_strategy: Literal["auto"] = "auto"
    temperature: float = 0
    stream: bool = False

    def check(self, is_translation: bool) -> None:
        granularities = self.timestamp_granularities
        for is_wrong, problem in (
            (self.temperature != 0, "temperature must be 0: the words are searched for, never sampled"),
            (self.stream, "stream must be false: for words as they come, use the WebSocket at /v1/stream"),
            (self.language and self.languages, "give language or languages, but not both"),
            (
                granularities and self.response_format != "verbose_json",
                "timestamp_granularities needs the response_format verbose_json",
            ),
            (
                is_translation and "word" in granularities,
                "timestamp_granularities cannot be word for a translation, whose words were never said",
            ),
            (  # OpenAI asks for an English one, which would make Whisper write English for us to translate.
                is_translation and self.prompt and not self.language,
                "a translation's prompt must be in the spoken language, so it needs language too",
            ),
        ):
            if is_wrong:
                raise InputError("invalid_option", problem)

    def speech_options(self, recognizer: Recognizer, is_translation: bool) -> SpeechOptions:
        named = tuple(recognizer.code_for(each) for each in self.languages)
        return SpeechOptions(
            language=self.language and recognizer.code_for(self.language),
            candidates=named,
            familiar=named or (tags.ENGLISH,) * is_translation,
            hints=tuple(self.keywords),
            context=self.prompt,
        )


def openai_routes(service: Service) -> APIRouter:
    router, uploads = router_with_errors(service, refusal, 401), Uploads(service.settings)

    async def handle(request: Request, is_translation: bool) -> Response:
        service.authorize(request)
        service.require_ready()
        async with uploads.receive(request) as (file, values):
            fields = AudioFields.parse(values)
            fields.check(is_translation)
            recording = MediaFile(file, "the file", service.settings.max_recording_seconds, fields.language)
            with ExitStack() as leases:
                work = _transcribe(service, recording, fields, is_translation, leases)
                result = await first_of(work, departure(request), service.drain.deadline())
                if is_translation:
                    result = await _translate(service, request, result)
            return await asyncio.to_thread(
                answer, result, fields.response_format, fields.timestamp_granularities
            )

    form = AudioFields.in_docs({"model": OPENAI_MODEL}, has_file=True)

    @router.post("/v1/audio/transcriptions", openapi_extra=form)
    async def transcriptions(request: Request) -> Response:
        """The words of a recording."""
        return await handle(request, is_translation=False)

    @router.post("/v1/audio/translations", openapi_extra=form)
    async def translations(request: Request) -> Response:
        """The words of a recording, in English."""
        return await handle(request, is_translation=True)

    return router


async def _transcribe(
    service: Service, recording: MediaFile, fields: AudioFields, is_translation: bool, leases: ExitStack
) -> AudioResult:
    engine, started, stop = service.engine, perf_counter(), Event()
    leases.callback(stop.set)
    await asyncio.to_thread(recording.check, stop)
    lease = await wait_for(engine.recognizer(None if fields.model == OPENAI_MODEL else fields.model))
    leases.callback(lease.release)
    options = fields.speech_options(lease.model, is_translation)
    transcription = await asyncio.to_thread(Transcription, lease.model, recording, options)
    leases.callback(transcription.future.cancel)
    transcription.start(engine.scheduler)
    language = await asyncio.wrap_future(transcription.language)
    if is_translation and (pair := _into_english(language)):
        with transcription.naming_language():  # Refuse now, or fetch while the rest is being heard.
            leases.enter_context(await wait_for(engine.route(pair)))
    _, duration, evidence = found = await asyncio.wrap_future(transcription.future)
    about = {"duration": duration, "words": len(evidence), "seconds": round(perf_counter() - started, 3)}
    logger.info("Transcribed a recording", extra={"fields": about})
    sentences, places = await asyncio.to_thread(found.sentences)
    return AudioResult("transcribe", language, duration, sentences, evidence, places)


async def _translate(service: Service, request: Request, result: AudioResult) -> AudioResult:
    """Whisper can translate, but at these sizes a translation model does far better on its transcript."""
    sentences = list(result.sentences)
    for language, places in result.places.items():
        if not (options := _into_english(language)):
            continue
        texts = [sentences[place].text for place in places]
        try:
            texts = await service.translate(request, texts, options)
        except InputError as error:  # A turn in a language that has no model does not cost the rest.
            if error.code != "unsupported_language":
                raise
            texts = [f"{NOT_TRANSLATED} {text}" for text in texts]
        for place, text in zip(places, texts, strict=True):
            sentences[place] = sentences[place]._replace(text=text)
    return result._replace(task="translate", language=tags.ENGLISH, sentences=sentences)


def _into_english(language: str | None) -> Options | None:
    is_needed = language and not tags.is_same_language(language, tags.ENGLISH)
    return Options(source=language, target=tags.ENGLISH) if is_needed else None
