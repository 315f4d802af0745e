"""What is kept of a talk, and the changes by which a stream keeps it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from abreast.errors import BusyError, InputError, quote
from abreast.pipeline.resume import Said
from abreast.text.warnings import WarningCode

HEARTBEAT_SECONDS = 3
"""How often a replica tells the others that its recordings go on."""


class Recording(NamedTuple):
    """One stream's share of a talk."""

    talk: str
    owner: str
    """Stands for the API key. It is empty on a server without keys."""
    stream: str
    """The stream's `talk` in a channel's messages."""
    channel: str | None
    began: float
    """As Unix time."""
    may_create: bool
    sitting: str | None
    """The public id of the channel's sitting."""
    connection: str
    """Differs for each socket by which the stream is resumed."""
    first_segment: int
    """The number at which this stream began to be recorded in this talk."""


class StoredText(NamedTuple):
    """A segment in one language."""

    text: str
    warnings: Sequence[WarningCode] = ()


@dataclass(frozen=True)
class BeginRecording:
    """A connection goes on from this segment. Unless it starts afresh, it replays what was said since."""

    segment: int
    afresh: bool


@dataclass(frozen=True)
class AddSegment:
    """It may come once for each language."""

    segment: int
    source: str
    language: str
    translations: Mapping[str, StoredText]
    words: range
    """Its words' offsets in the stream."""
    said: Sequence[Said]
    """Empty in a language that does not know the times."""
    is_cut: bool = False
    """Whether a pause or a limit ended it, so that its sentence may go on."""
    is_salvage: bool = False
    is_late: bool = False
    """Whether an earlier connection finished it, but not yet in this language."""


@dataclass(frozen=True)
class AmendSegment:
    segment: int
    source: str
    language: str
    translations: Mapping[str, StoredText]


@dataclass(frozen=True)
class RewordSegment:
    """A second look's translation of `source`. It gives way to anything that a person has done."""

    segment: int
    source: str
    target: str
    translation: StoredText


@dataclass(frozen=True)
class ClearSegments:
    before: int


@dataclass(frozen=True)
class EndRecording:
    next_segment: int


Change = BeginRecording | AddSegment | AmendSegment | RewordSegment | ClearSegments | EndRecording


class Place(NamedTuple):
    """A talk's segments are in the order of their places."""

    start: float
    stream: str
    segment: int


@dataclass(frozen=True)
class StoredSegment:
    """A segment, with its text in one language if that was recorded."""

    place: Place
    end: float
    speaker: str | None
    source: str
    language: str
    text: str | None
    word_times: list[tuple[float, float]]
    is_cut: bool
    is_corrected: bool
    warnings: Sequence[WarningCode]
    """Signs that `text` is not a translation."""
    is_missing: bool
    """Whether it only stands for segments that were lost."""
    last_segment: int
    """Its own number, unless it stands for several."""


@dataclass(frozen=True)
class Summary:
    id: str
    channel: str | None
    began: float
    updated: float
    segments: int
    seconds: float
    source_languages: list[str]
    languages: list[str]
    speakers: list[str]
    gaps: int
    """How many stretches of it were lost."""
    unfinished: bool
    """Whether its end may be missing."""


class DatabaseError(BusyError):
    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", f"the talks' database cannot be used: {cause}", 5)
        self.cause = cause


class UnstorableError(InputError):
    """The database works, but will never take this."""

    def __init__(self, cause: str) -> None:
        super().__init__("unstorable", f"the talks' database refuses it: {cause}")


def unknown_talk(talk: str) -> InputError:
    return InputError("unknown_talk", f"this key has no talk {quote(talk)}")
