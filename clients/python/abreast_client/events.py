"""What a server sends."""

from base64 import b64decode
from dataclasses import dataclass, field, fields
from typing import Any, get_args


class AbreastError(Exception):
    """A refusal or a failure. `code` is the server's, or else `connection_failed` or `connection_lost`."""

    def __init__(self, code: str, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.retry_after = retry_after
        """Where the server was only busy, the seconds to wait before trying again."""


@dataclass(frozen=True)
class Ready:
    model: str
    fingerprint: str
    options: dict[str, Any]
    channel: dict[str, Any] | None = None
    """Where the stream publishes: the channel's `name`, `languages` and `viewer_token`."""
    via: str | None = None
    """The language that a pivot goes through. `model` then names both models."""
    talk: str | None = None
    """With `record=True`, the id under which the talk is kept."""
    segment: int = 0
    """The number of the stream's next segment."""


@dataclass(frozen=True)
class Loading:
    """The server is fetching a model for the stream. It says so every few seconds."""

    model: str
    downloaded: int
    size: int
    """Both are in bytes, and `size` is an estimate."""


@dataclass(frozen=True)
class Delta:
    """Committed text. It brings its own leading space, where it needs one."""

    segment: int
    text: str
    read: int
    compute_ms: float
    language: str | None = None
    """In a conversation, that of `text`."""


@dataclass(frozen=True)
class Draft:
    """A guess at what follows the committed text. The next delta, draft or segment replaces it."""

    segment: int
    text: str
    language: str | None = None


@dataclass(frozen=True)
class Latency:
    al: float
    laal: float
    ap: float
    dal: float


@dataclass(frozen=True)
class Segment:
    segment: int
    offset: int
    source: str
    text: str
    reason: str
    latency: Latency
    warnings: tuple[str, ...] = ()
    """Signs that `text` is not a translation, such as `untranslated`."""
    source_language: str | None = None
    """With `source="auto"` or in a conversation, the language that was spoken."""
    start: float | None = field(default=None, compare=False)
    end: float | None = field(default=None, compare=False)
    """The seconds at which its words were said: as sent or heard, or else as they arrived."""
    speaker: str | None = None
    language: str | None = None
    """In a conversation, that of `text`."""


@dataclass(frozen=True)
class Correction:
    """Replaces a finished segment. With no source, the segment is withdrawn."""

    segment: int
    source: str
    text: str
    warnings: tuple[str, ...] = ()
    second_look: bool = False
    """Whether the server has bettered its own translation. If so, this answers no `correct`."""
    source_language: str | None = None
    language: str | None = None
    """Both are given in a conversation."""


@dataclass(frozen=True)
class Recorded:
    """All that was held in memory since the error `recording_delayed` is now stored."""


@dataclass(frozen=True)
class HeardWord:
    text: str
    start: float
    end: float
    confidence: float | None = None
    """The probability that the recognizer gave it. An older server sends none."""


@dataclass(frozen=True)
class Heard:
    """Committed source words of an audio stream. They bring their own leading space, where they need one."""

    text: str
    start: float
    end: float
    """In seconds of the stream's sound."""
    words: tuple[HeardWord, ...] = ()
    source_language: str | None = None
    """If it was detected."""


@dataclass(frozen=True)
class Unheard:
    """Somebody seemed to speak between those seconds, but the recognizer found no words."""

    start: float
    end: float


@dataclass(frozen=True)
class Tail:
    """The recognizer's guess at what follows the words heard. The next `Tail` or `Heard` replaces it."""

    text: str


@dataclass(frozen=True)
class Progress:
    """The recognizer has got through so many seconds of the sound."""

    time: float


@dataclass(frozen=True)
class Behind:
    """The server is `seconds` behind the speaker, or has caught up if that is 0."""

    seconds: float
    step: float
    """How many seconds of sound the recognizer now takes at a time."""


@dataclass(frozen=True)
class Voice:
    """A clause of a segment's translation, spoken. Play it after the one before it."""

    segment: int
    text: str
    sample_rate: int
    audio: bytes = field(repr=False)
    """Little-endian 16-bit mono samples."""
    language: str
    speed: float
    """Against the voice's natural pace."""
    lag: float
    """The seconds from when its first word was committed until its turn to be played."""
    until: int
    """How many characters of the segment's text the voice has now dealt with."""


@dataclass(frozen=True)
class Unspoken:
    """The voice leaves this text out, since it is `behind`, has `failed`, or there is `no_voice`."""

    segment: int
    text: str
    reason: str
    message: str
    until: int


@dataclass(frozen=True)
class Translation:
    """Of a finished text."""

    text: str
    warnings: tuple[str, ...] = ()
    source_language: str | None = None


@dataclass(frozen=True)
class Flushed:
    """Answers a flush, after all output for the input before it."""


@dataclass(frozen=True)
class Error:
    """A message was refused. If the error is fatal, iteration raises it next."""

    code: str
    message: str
    retry_after: float | None = None
    """The seconds after which the same message may succeed."""
    segment: int | None = None
    """This segment's `correct` was refused, or it could not be translated. The stream goes on."""


@dataclass(frozen=True)
class Done:
    """All is delivered."""


Event = (
    Ready
    | Delta
    | Draft
    | Segment
    | Correction
    | Recorded
    | Heard
    | Unheard
    | Tail
    | Progress
    | Behind
    | Voice
    | Unspoken
    | Flushed
    | Error
    | Done
)
_TYPES = {kind.__name__.lower(): kind for kind in get_args(Event)}


def parse_event(message: dict[str, Any]) -> Event | None:
    """Types and fields that a newer server has added are ignored."""
    if (kind := _TYPES.get(message["type"])) is None:
        return None
    message = message | {"warnings": tuple(message.get("warnings", ()))}
    if kind is Segment:
        message = message | {"latency": _build(Latency, message["latency"])}
    elif kind is Heard:
        message = message | {"words": tuple(_build(HeardWord, word) for word in message["words"])}
    elif kind is Voice:
        message = message | {"audio": b64decode(message["audio"])}
    event: Event = _build(kind, message)
    return event


def parse_loading(message: dict[str, Any]) -> Loading:
    loading: Loading = _build(Loading, message)
    return loading


def _build(kind: Any, message: dict[str, Any]) -> Any:
    return kind(**{each.name: message[each.name] for each in fields(kind) if each.name in message})
