"""What a speaker can ask of a connection, and what it is told, in any protocol."""

from dataclasses import dataclass
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, Field, StrictBool

from abreast.api.live.identity import Identity
from abreast.api.schemas import SocketOptions
from abreast.errors import EngineError, InputError
from abreast.options import LanguageTag, Stamp
from abreast.pipeline.events import Event
from abreast.pipeline.resume import Committed, Count, ResumePoint, VoicePlace
from abreast.pipeline.routes import Routes
from abreast.pipeline.stream import Stream


class SendWords(Stamp):
    words: list[str] = Field(fail_fast=True)
    final: StrictBool = False

    def apply(self, stream: Stream) -> None:
        stream.send_words(self.words, self.final, start=self.start, end=self.end, speaker=self.speaker)


class SendText(Stamp):
    text: str
    final: StrictBool = False

    def apply(self, stream: Stream) -> None:
        stream.send_text(self.text, self.final, start=self.start, end=self.end, speaker=self.speaker)


class SendPartial(Stamp):
    text: str

    def apply(self, stream: Stream) -> None:
        stream.send_partial(self.text, start=self.start, end=self.end, speaker=self.speaker)


@dataclass(frozen=True)
class SendAudio:
    pcm: bytes

    def apply(self, stream: Stream) -> None:
        stream.send_audio(self.pcm)


class CorrectSegment(BaseModel):
    segment: Annotated[Count, Field(strict=True)]
    source: str
    language: LanguageTag | None = None

    def apply(self, stream: Stream) -> None:
        stream.correct(self.segment, self.source, self.language)


class FlushStream(BaseModel):
    def apply(self, stream: Stream) -> None:
        stream.flush()


class ClearStream(BaseModel):
    def apply(self, stream: Stream) -> None:
        stream.flush(clears=True)


class EndStream(BaseModel):
    def apply(self, stream: Stream) -> None:
        stream.end()


class Ping(BaseModel):
    pass


class Setup(BaseModel):
    """Options that are too long for a query."""

    glossary: dict[str, Any] = {}


class Bookmark(Identity):
    place: ResumePoint


class ResumeStream(BaseModel):
    point: Bookmark
    committed: tuple[Committed, ...] = Field((), fail_fast=True)
    spoken: VoicePlace | None = None
    afresh: StrictBool = False


StreamCommand = (
    SendWords | SendText | SendPartial | SendAudio | CorrectSegment | FlushStream | ClearStream | EndStream
)
Command = StreamCommand | Ping | Setup | ResumeStream


@dataclass(frozen=True)
class Ready:
    options: SocketOptions
    routes: Routes
    start: ResumePoint
    identity: Identity
    """It changes as the stream goes on."""
    recognizer: str | None
    viewer_token: str | None


class Pong:
    pass


class Recorded:
    """The database has caught up."""


Reply = Ready | Pong | Recorded | InputError | EngineError
Frame = str | bytes


class Codec(Protocol):
    """One protocol's messages. Each connection has a codec of its own."""

    def options(self, query: dict[str, str]) -> dict[str, object]:
        """The URL's query as `SocketOptions`."""

    def decode(self, frame: Frame) -> list[Command]:
        """Raises `InputError` for a frame that it cannot read."""

    def encode(self, notice: Event | Reply) -> list[Frame]:
        """No frames, if the protocol has no word for it."""
