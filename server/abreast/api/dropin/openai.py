"""OpenAI's `/v1/audio/transcriptions` and `/v1/audio/translations`."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Mapping, Sequence
from contextlib import AsyncExitStack
from threading import Event
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BeforeValidator

from abreast.api.dropin.errors import router_with_errors
from abreast.api.dropin.fields import Fields, as_list
from abreast.api.dropin.openai_answers import (
    AudioResult,
    Granularity,
    ResponseFormat,
    RunningText,
    answer,
    recognizer_named,
    refusal,
)
from abreast.api.dropin.streamed import EVENT_STREAM, StreamedAnswer, as_event
from abreast.api.dropin.uploads import receive_upload
from abreast.api.racing import Result, first_of
from abreast.api.rest.body import departure
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import EngineError, InputError
from abreast.options import Options
from abreast.speech.following import FollowedTranscription
from abreast.speech.media.file import MediaFile
from abreast.speech.recognition import Recognizer, SpeechOptions
from abreast.text.formats.timed import Sentence
from abreast.text.warnings import NOT_TRANSLATED
from abreast_models import tags

OPENAI_MODEL = "whisper-1"
"""It stands for the server's default recognizer."""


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
            (
                self.stream and self.response_format not in ("json", "text"),
                "stream needs the response_format json or text",
            ),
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
    router = router_with_errors(service, refusal, 401)

    async def handle(request: Request, is_translation: bool) -> Response:
        service.authorize(request)
        service.require_ready()
        async with AsyncExitStack() as held:
            file, values = await held.enter_async_context(receive_upload(service, request))
            fields = AudioFields.parse(values)
            fields.check(is_translation)
            recording = MediaFile(file, "the file", service.settings.max_recording_seconds, fields.language)

            def unless_stopped(work: Awaitable[Result]) -> Awaitable[Result]:
                return first_of(work, departure(request), service.drain.deadline())

            transcription = await unless_stopped(_start(service, recording, fields, is_translation, held))
            if fields.stream:
                events = _events(service, transcription, is_translation, held.pop_all())
                return StreamedAnswer(service, EVENT_STREAM, await unless_stopped(anext(events)), events)
            result = await unless_stopped(_whole(service, transcription, is_translation))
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


async def _start(
    service: Service, recording: MediaFile, fields: AudioFields, is_translation: bool, held: AsyncExitStack
) -> FollowedTranscription:
    engine, stop = service.engine, Event()
    held.callback(stop.set)
    await asyncio.to_thread(recording.check, stop)
    lease = await wait_for(engine.recognizer(recognizer_named(fields.model)))
    held.callback(lease.release)
    options = fields.speech_options(lease.model, is_translation)
    loop = asyncio.get_running_loop()
    transcription = await asyncio.to_thread(FollowedTranscription, lease.model, recording, options, loop)
    held.callback(transcription.future.cancel)
    transcription.start(engine.scheduler)
    if is_translation and (pair := _into_english(await asyncio.wrap_future(transcription.language))):
        with transcription.naming_language():  # Refuse now, or fetch while the rest is being heard.
            held.enter_context(await wait_for(engine.route(pair)))
    return transcription


async def _whole(service: Service, transcription: FollowedTranscription, is_translation: bool) -> AudioResult:
    _, duration, evidence = found = await transcription.finished()
    sentences, places = await asyncio.to_thread(found.sentences)
    if is_translation:
        sentences = await _translate(service, sentences, places)
        return AudioResult("translate", tags.ENGLISH, duration, sentences, evidence)
    return AudioResult("transcribe", transcription.language.result(), duration, sentences, evidence)


async def _events(
    service: Service, transcription: FollowedTranscription, is_translation: bool, held: AsyncExitStack
) -> AsyncGenerator[bytes, None]:
    text, deltas, languages = RunningText(), list[str](), dict[str, object]()
    async with held:
        try:
            async for language, sentences in transcription.sentences():
                places = {language: range(len(sentences))} if language else {}
                languages |= places
                for each in await _translate(service, sentences, places) if is_translation else sentences:
                    deltas.append(text.add(each.text))
                    yield as_event({"type": "transcript.text.delta", "delta": deltas[-1]})
        except (InputError, EngineError) as error:
            if not deltas:
                raise
            service.metrics.count_error(error.code)
            yield as_event(refusal(error))
            return
    spoken = [{"code": code} for code in dict.fromkeys(map(tags.base_language, languages))]
    yield as_event({"type": "transcript.text.done", "text": "".join(deltas), "languages": spoken})


async def _translate(
    service: Service, sentences: Sequence[Sentence], places_by_language: Mapping[str, Sequence[int]]
) -> list[Sentence]:
    """Whisper can translate, but at these sizes a translation model does far better on its transcript."""
    sentences = list(sentences)
    for language, places in places_by_language.items():
        if not (options := _into_english(language)):
            continue
        texts = [sentences[place].text for place in places]
        try:
            texts = await service.translate(None, texts, options)
        except InputError as error:  # A turn in a language that has no model does not cost the rest.
            if error.code != "unsupported_language":
                raise
            texts = [f"{NOT_TRANSLATED} {text}" for text in texts]
        for place, text in zip(places, texts, strict=True):
            sentences[place] = sentences[place]._replace(text=text)
    return sentences


def _into_english(language: str | None) -> Options | None:
    is_needed = language and not tags.is_same_language(language, tags.ENGLISH)
    return Options(source=language, target=tags.ENGLISH) if is_needed else None
