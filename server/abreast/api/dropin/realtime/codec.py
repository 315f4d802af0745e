"""What OpenAI's two realtime protocols share: their events, their errors and `session.update`."""

import binascii
import secrets
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, Generic, TypeVar

from pydantic_core import to_json

from abreast.api.dropin.openai_answers import error_details
from abreast.api.dropin.realtime.sessions import SessionPart
from abreast.api.live.commands import Command, EndStream, Frame, Ping, Ready, Reply
from abreast.api.live.json_codec import Message, check_type, read_message
from abreast.api.schemas import SocketOptions
from abreast.engine import Engine
from abreast.errors import EngineError, InputError, quote
from abreast.pipeline.events import Done, Event, Refused
from abreast.pipeline.routes import Routes
from abreast.registry.waiting import Waiting

UPDATE = "session.update"
_LONGEST_EVENT_ID = 512

Session = TypeVar("Session", bound=SessionPart)


class ClientEventError(InputError):
    """It names the client's event that caused it."""

    def __init__(self, error: InputError, event: Message) -> None:
        super().__init__(error.code, str(error))
        named = event.get("event_id")
        self.event_id = named[:_LONGEST_EVENT_ID] if isinstance(named, str) else None


class RealtimeCodec(ABC, Generic[Session]):
    """A stream's options are fixed, so an update that changes them ends one stream and opens the next.

    `decode` may run on a thread while `encode` runs on the event loop.
    """

    CLIENT_EVENTS: ClassVar[tuple[str, ...]]
    session: Session

    def __init__(self, engine: Engine) -> None:
        self._engine, self.id = engine, new_id("sess")
        self.change: tuple[Session, Message] | None = None
        """An update that waits for its stream to open, and the event that asked for it."""
        self.is_closed = False
        self._has_stream = False
        self._answers: deque[Frame] = deque()
        """To the client's events. They go out before the next notice, which a `Ping` provides."""

    @property
    def unsent_answers(self) -> int:
        return len(self._answers)

    @abstractmethod
    def begin(self, query: Mapping[str, str], preset: Mapping[str, Any]) -> None:
        """Sets `session`. `preset` has the settings that came in a client secret."""

    @abstractmethod
    def describe(self) -> Message:
        """The session, as the client is told it."""

    @abstractmethod
    def route(self, options: SocketOptions) -> Waiting[Routes]: ...

    @abstractmethod
    def _options_of(self, session: Session) -> dict[str, object]: ...

    @abstractmethod
    def _read(self, event: Message) -> list[Command]:
        """One of `CLIENT_EVENTS`."""

    @abstractmethod
    def _write(self, notice: Event | Reply) -> Iterator[Frame]: ...

    def options(self, query: dict[str, str]) -> dict[str, object]:
        return self._options_of(self.change[0] if self.change else self.session)

    def decode(self, frame: Frame) -> list[Command]:
        if isinstance(frame, bytes):
            raise InputError("invalid_message", "events are JSON in text frames, with their sound in base64")
        event = read_message(frame)
        try:
            check_type(event, (UPDATE, *self.CLIENT_EVENTS))
            if self.is_closed:
                raise InputError("stream_ended", "the session has been closed, and takes no more events")
            commands = self._update(event) if event["type"] == UPDATE else self._read(event)
        except InputError as error:
            raise ClientEventError(error, event) from None
        return [*commands, Ping()] if self._answers else commands

    def encode(self, notice: Event | Reply) -> list[Frame]:
        if isinstance(notice, Ready | Done):
            self._has_stream = isinstance(notice, Ready)
        if isinstance(notice, Ready) and self.change:
            self._adopt(self.change[0])
            self.change = None
        frames = [self._answers.popleft() for _ in range(len(self._answers))]
        if isinstance(error := notice.error if isinstance(notice, Refused) else notice, Exception):
            return [*frames, error_event(error)]
        return [*frames, *self._write(notice)]

    def _update(self, event: Message) -> list[Command]:
        if not isinstance(changes := event.get("session"), dict):
            raise InputError("invalid_message", f"{UPDATE} needs a `session` object")
        session = self.session.updated(changes)
        if self._has_stream and self._options_of(session) == self._options_of(self.session):
            self._adopt(session)
            return []
        self.change = session, event
        return [EndStream()]

    def _adopt(self, session: Session) -> None:
        self.session = session
        self._answers.append(server_event("session.updated", session=self.describe()))


def server_event(kind: str, **fields: object) -> Frame:
    return to_json({"type": kind, "event_id": new_id("event"), **fields}).decode()


def error_event(error: InputError | EngineError) -> Frame:
    cause = error.event_id if isinstance(error, ClientEventError) else None
    return server_event("error", error=error_details(error) | {"event_id": cause})


def sound_of(event: Message) -> bytes:
    try:
        return binascii.a2b_base64(event["audio"], strict_mode=True)
    except (KeyError, TypeError, ValueError):
        raise InputError("invalid_audio", "`audio` must be a string of base64") from None


def check_query(query: Mapping[str, str], known: tuple[str, ...]) -> None:
    if unknown := query.keys() - {*known, "model", "token"}:
        raise InputError("invalid_option", f"the option {quote(min(unknown))} is not supported")


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"
