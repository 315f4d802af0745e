"""Abreast's own protocol: JSON in text frames, and sound in binary ones."""

from base64 import b64encode
from collections.abc import Collection
from dataclasses import asdict
from time import perf_counter
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from abreast.api.live import commands
from abreast.api.live.commands import Command, Frame, Pong, Ready, Recorded, Reply
from abreast.api.live.identity import Identity
from abreast.api.rest.body import check_value_count
from abreast.errors import BusyError, EngineError, InputError, describe, quote
from abreast.options import SOUND_OPTIONS, StreamOptions
from abreast.pipeline import events
from abreast.pipeline.resume import ResumePoint
from abreast_models.tags import AUTO

Message = dict[str, Any]

COMMANDS: dict[str, type[Command]] = {
    "words": commands.SendWords,
    "text": commands.SendText,
    "partial": commands.SendPartial,
    "correct": commands.CorrectSegment,
    "flush": commands.FlushStream,
    "clear": commands.ClearStream,
    "end": commands.EndStream,
    "ping": commands.Ping,
    "resume": commands.ResumeStream,
    "setup": commands.Setup,
}
_READERS: dict[str, TypeAdapter[Command]] = {name: TypeAdapter(kind) for name, kind in COMMANDS.items()}
_PLACE = TypeAdapter(ResumePoint)


class JsonCodec:
    _identity: Identity

    def options(self, query: dict[str, str]) -> dict[str, object]:
        return dict(query)

    def decode(self, frame: Frame) -> list[Command]:
        if isinstance(frame, bytes):
            return [commands.SendAudio(frame)]
        check_type(message := read_message(frame), _READERS)
        try:
            return [_READERS[message["type"]].validate_python(message)]
        except ValidationError as error:
            raise InputError("invalid_message", describe(error.errors())) from None

    def encode(self, notice: events.Event | Reply) -> list[Frame]:
        if isinstance(notice, Ready):
            self._identity = notice.identity
        if not (message := _message(notice)):
            return []
        if isinstance(notice, Ready):
            message["resume"] = self._bookmark(notice.start)
        elif isinstance(notice, events.Resumable) and notice.resume:
            message["resume"] = self._bookmark(notice.resume)
        return [to_json(message).decode()]

    def _bookmark(self, place: ResumePoint) -> Message:
        identity = self._identity.model_dump(by_alias=True, exclude={"place"}, exclude_none=True)
        return {
            "message": place.message,
            **identity,
            "place": _PLACE.dump_python(place, exclude_defaults=True),
        }


def read_message(frame: str) -> Message:
    check_value_count(text := frame.encode())
    try:
        message = from_json(text)
    except ValueError as error:
        raise InputError("invalid_json", f"the message is not valid JSON: {error}") from None
    if not isinstance(message, dict) or "type" not in message:
        raise InputError("invalid_message", "a message must be a JSON object with a `type`")
    return message


def check_type(message: Message, types: Collection[str]) -> None:
    if (name := str(message["type"])) not in types:
        supported = ", ".join(map(repr, types))
        raise InputError("unknown_type", f"unknown message type {quote(name)}; supported: {supported}")


def _message(notice: events.Event | Reply) -> Message | None:
    match notice:
        case events.Delta(arrived_at=arrived_at):
            compute_ms = round((perf_counter() - arrived_at) * 1000, 2)
            return {"type": "delta", **_given(notice, "segment text read language"), "compute_ms": compute_ms}
        case events.Draft():
            return {"type": "draft", **_given(notice, "segment text language")}
        case events.Segment():
            names = "segment offset source text reason warnings source_language language start end speaker"
            return {"type": "segment", **_given(notice, names), "latency": asdict(notice.latency)}
        case events.Correction():
            unasked = {"second_look": True} if notice.second_look else {}
            turn = _given(notice, "source_language language") if notice.language else {}
            return {"type": "correction", **_given(notice, "segment source text warnings"), **unasked, **turn}
        case events.Heard(words=words):
            timed = [_given(word, "text start end confidence") for word in words]
            return {"type": "heard", **_given(notice, "text start end source_language"), "words": timed}
        case events.Unheard():
            return {"type": "unheard", **asdict(notice)}
        case events.Tail(text):
            return {"type": "tail", "text": text}
        case events.Progress(time):
            return {"type": "progress", "time": time}
        case events.Behind():
            return {"type": "behind", **asdict(notice)}
        case events.Voice():
            return {"type": "voice", **asdict(notice), "audio": b64encode(notice.audio).decode()}
        case events.Unspoken():
            return {"type": "unspoken", **asdict(notice)}
        case events.Loading():
            return {"type": "loading", **asdict(notice)}
        case events.Refused(error, segment):
            return error_message(error) | {"segment": segment}
        case events.Flushed():
            return {"type": "flushed"}
        case events.Done():
            return {"type": "done"}
        case Ready():
            return _ready(notice)
        case Pong():
            return {"type": "pong"}
        case Recorded():
            return {"type": "recorded"}
        case InputError() | EngineError():
            return error_message(notice)
    return None


def error_message(error: InputError | EngineError) -> Message:
    waiting = {"retry_after": error.retry_after} if isinstance(error, BusyError) else {}
    return {"type": "error", "code": error.code, "message": str(error), **waiting}


def _given(event: object, names: str) -> Message:
    return {name: value for name in names.split() if (value := getattr(event, name)) not in (None, ())}


def _ready(ready: Ready) -> Message:
    options, route = ready.options, ready.routes[0]
    is_direct = len(route.hops) == 1 and not route.is_detected
    names = StreamOptions.model_fields.keys() - (() if options.audio else SOUND_OPTIONS)
    names -= {
        name for name in ("speaker", "between", "voice", "context", "formality") if not getattr(options, name)
    }
    in_force = options.model_dump(include=names) | {
        "source": AUTO if route.is_detected else route.pair.source,
        "target": route.pair.target,
        "model": route.model_names if is_direct else options.model,
        "backward_weight": route.hops[0].backend.backward_weight if is_direct else options.backward_weight,
        "idle_flush_ms": options.idle_ms,
        "second_look": options.takes_second_look,
    }
    ways = [route]
    if options.between:
        ways = [routes[0] for routes in ready.routes.turns.values()] or ways
        del in_force["target"]
    message: Message = {
        "type": "ready",
        "model": ", ".join(each.model_names for each in ways),
        "fingerprint": "+".join(each.fingerprint for each in ways),
    }
    message |= {"options": in_force, "segment": ready.start.segment}
    if ready.recognizer:
        in_force["recognizer"] = ready.recognizer
    if len(route.hops) > 1:
        message["via"] = route.hops[0].backend.pair.target
    if options.record:
        message["talk"] = ready.identity.recorded_in
    if options.channel:
        languages = [pair.target for pair in ready.routes.pairs]
        message["channel"] = {
            "name": options.channel,
            "languages": languages,
            "viewer_token": ready.viewer_token,
        }
    return message
