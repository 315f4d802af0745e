"""What is kept of a talk, and the changes by which a stream keeps it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from abreast.errors import BusyError, InputError, quote
from abreast.text.warnings import WarningCode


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


@dataclass(frozen=True)
class Begin:
    """The stream goes on from this segment. Any that are stored from there on were never delivered."""

    segment: int


@dataclass(frozen=True)
class Add:
    segment: int
    source: str
    language: str
    translations: Mapping[str, str]
    speaker: str | None
    word_times: list[tuple[float, float]]
    zero: float | None
    """The Unix time that the words' times count from. None if they are on the client's clock."""
    is_cut: bool
    """Whether a pause or a limit ended it, so that its sentence may go on."""


@dataclass(frozen=True)
class Amend:
    segment: int
    source: str
    language: str
    translations: Mapping[str, str]


@dataclass(frozen=True)
class Clear:
    pass


Change = Begin | Add | Amend | Clear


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
    warnings: tuple[WarningCode, ...] = ()
    """Signs that `text` is not a translation."""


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


class DatabaseError(BusyError):
    def __init__(self, cause: str) -> None:
        super().__init__("unavailable", f"the talks' database cannot be used: {cause}", 5)


def unknown_talk(talk: str) -> InputError:
    return InputError("unknown_talk", f"this key has no talk {quote(talk)}")
