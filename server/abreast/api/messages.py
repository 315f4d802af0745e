"""The WebSocket's messages, in both directions."""

from dataclasses import asdict
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, TypeAdapter, ValidationError

from abreast.engine import Delta, Done, Draft, Flushed, Segment, Stream
from abreast.errors import EngineError, InputError, describe, quote
from abreast.options import StreamOptions

Message = dict[str, Any]


class Words(BaseModel):
    type: Literal["words"]
    words: list[str]
    final: StrictBool = False


class Text(BaseModel):
    type: Literal["text"]
    text: str
    final: StrictBool = False


class Partial(BaseModel):
    type: Literal["partial"]
    text: str


class Flush(BaseModel):
    type: Literal["flush"]


class End(BaseModel):
    type: Literal["end"]


ClientMessage = Words | Text | Partial | Flush | End
_CLIENT_MESSAGE: TypeAdapter[ClientMessage] = TypeAdapter(
    Annotated[ClientMessage, Field(discriminator="type")]
)


def parse(frame: str) -> ClientMessage:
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


def ready(stream: Stream, options: StreamOptions) -> Message:
    plan = stream.plan
    in_force = options.model_dump() | {
        "source": plan.pair.source,
        "target": plan.pair.target,
        "model": plan.model.name,
        "backward_weight": plan.backward_weight,
        "idle_flush_ms": options.idle_ms,
    }
    return {
        "type": "ready",
        "model": plan.model.name,
        "fingerprint": plan.model.fingerprint,
        "options": in_force,
    }


def from_event(event: Delta | Draft | Segment | Flushed | Done, now: float) -> Message:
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
            }
        case Flushed():
            return {"type": "flushed"}
        case Done():
            return {"type": "done"}


def from_error(error: InputError | EngineError) -> Message:
    return {"type": "error", "code": error.code, "message": str(error)}
