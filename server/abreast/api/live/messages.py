"""The WebSocket's messages, in both directions."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, TypeAdapter, ValidationError
from pydantic_core import to_json

from abreast.api.rest.body import check_value_count
from abreast.errors import BusyError, EngineError, InputError, describe, quote
from abreast.options import SOUND_OPTIONS, LanguageTag, Stamp, StreamOptions
from abreast.pipeline.events import (
    Behind,
    Correction,
    Delta,
    Done,
    Draft,
    Flushed,
    Heard,
    Loading,
    Progress,
    Segment,
    SoundEvent,
    Tail,
)
from abreast.pipeline.resume import Committed, Count, ResumePoint
from abreast.pipeline.route import Route
from abreast_models.tags import AUTO

Message = dict[str, Any]

PONG: Message = {"type": "pong"}
_PLACE = TypeAdapter(ResumePoint)


class Words(Stamp):
    type: Literal["words"]
    words: list[str] = Field(fail_fast=True)
    final: StrictBool = False


class Text(Stamp):
    type: Literal["text"]
    text: str
    final: StrictBool = False


class Partial(Stamp):
    type: Literal["partial"]
    text: str


class Correct(BaseModel):
    type: Literal["correct"]
    segment: Annotated[Count, Field(strict=True)]
    source: str
    language: LanguageTag | None = None


class Flush(BaseModel):
    type: Literal["flush", "clear"]


class End(BaseModel):
    type: Literal["end"]


class Ping(BaseModel):
    type: Literal["ping"]


class Point(BaseModel):
    talk: str = Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")
    place: ResumePoint


class Resume(BaseModel):
    type: Literal["resume"]
    point: Point
    committed: tuple[Committed, ...] = Field((), fail_fast=True)
    afresh: StrictBool = False


class Setup(BaseModel):
    type: Literal["setup"]
    glossary: dict[str, Any] = {}


ClientMessage = Words | Text | Partial | Correct | Flush | End | Ping | Resume | Setup
_CLIENT_MESSAGE: TypeAdapter[ClientMessage] = TypeAdapter(
    Annotated[ClientMessage, Field(discriminator="type")]
)


def encode(message: Message) -> str:
    return to_json(message).decode()


def parse(frame: str | None) -> ClientMessage:
    if frame is None:
        raise InputError("binary_frame", "binary frames are not supported: send JSON in text frames")
    check_value_count(frame.encode())
    try:
        return _CLIENT_MESSAGE.validate_json(frame)
    except ValidationError as error:
        first = error.errors()[0]
        if first["type"] == "json_invalid":
            raise InputError(
                "invalid_json", f"the message is not valid JSON: {first['ctx']['error']}"
            ) from None
        if first["type"] == "union_tag_invalid":
            found, supported = first["ctx"]["tag"], first["ctx"]["expected_tags"]
            raise InputError(
                "unknown_type", f"unknown message type {quote(found)}; supported: {supported}"
            ) from None
        if not first["loc"]:
            raise InputError("invalid_message", "a message must be a JSON object with a `type`") from None
        problems = ({**problem, "loc": problem["loc"][1:]} for problem in error.errors())  # Drops the type.
        raise InputError("invalid_message", describe(problems)) from None


def ready(route: Route, options: StreamOptions) -> Message:
    is_direct = len(route.hops) == 1 and not route.is_detected
    names = StreamOptions.model_fields.keys() - (() if options.audio else SOUND_OPTIONS)
    names -= set() if options.speaker else {"speaker"}
    in_force = options.model_dump(include=names) | {
        "source": AUTO if route.is_detected else route.pair.source,
        "target": route.pair.target,
        "model": route.model_names if is_direct else options.model,
        "backward_weight": route.hops[0].backend.backward_weight if is_direct else options.backward_weight,
        "idle_flush_ms": options.idle_ms,
    }
    return {
        "type": "ready",
        "model": route.model_names,
        "fingerprint": route.fingerprint,
        "options": in_force,
        **({"via": route.hops[0].backend.pair.target} if len(route.hops) > 1 else {}),
    }


def resume_field(place: ResumePoint | None, talk: str) -> Message:
    if place is None:
        return {}
    point = {
        "message": place.message,
        "talk": talk,
        "place": _PLACE.dump_python(place, exclude_defaults=True),
    }
    return {"resume": point}


def detected_field(segment: Segment) -> Message:
    return {"source_language": segment.source_language} if segment.source_language else {}


def timing_fields(segment: Segment) -> Message:
    fields = {"start": segment.start, "end": segment.end, "speaker": segment.speaker}
    return {name: value for name, value in fields.items() if value is not None}


def from_event(
    event: Delta | Draft | Segment | Correction | SoundEvent | Flushed | Loading | Done, now: float, talk: str
) -> Message:
    match event:
        case Delta(segment, text, read, arrived_at):
            compute_ms = round((now - arrived_at) * 1000, 2)
            return {"type": "delta", "segment": segment, "text": text, "read": read, "compute_ms": compute_ms}
        case Draft(segment, text):
            return {"type": "draft", "segment": segment, "text": text}
        case Segment():
            return {
                "type": "segment",
                "segment": event.segment,
                "offset": event.offset,
                "source": event.source,
                "text": event.text,
                "reason": event.reason,
                "latency": asdict(event.latency),
                **({"warnings": event.warnings} if event.warnings else {}),
                **detected_field(event),
                **timing_fields(event),
                **resume_field(event.resume, talk),
            }
        case Correction(segment, source, text):
            return {"type": "correction", "segment": segment, "source": source, "text": text}
        case Heard(text, start, end, words, resume):
            timed = [{"text": word.text, "start": word.start, "end": word.end} for word in words]
            heard = {"type": "heard", "text": text, "start": start, "end": end, "words": timed}
            return heard | resume_field(resume, talk)
        case Tail(text):
            return {"type": "tail", "text": text}
        case Progress(time, resume):
            return {"type": "progress", "time": time, **resume_field(resume, talk)}
        case Behind():
            return {"type": "behind", **asdict(event)}
        case Flushed():
            return {"type": "flushed", **resume_field(event.resume, talk)}
        case Loading():
            return {"type": "loading", **asdict(event)}
        case Done():
            return {"type": "done"}


def from_error(error: InputError | EngineError) -> Message:
    waiting = {"retry_after": error.retry_after} if isinstance(error, BusyError) else {}
    return {"type": "error", "code": error.code, "message": str(error), **waiting}
