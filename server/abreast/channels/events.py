"""What a viewer is told. `stream` is a speaker's public id. All viewers get the same object."""

from dataclasses import dataclass
from typing import Literal

from abreast.text.warnings import WarningCode


@dataclass(frozen=True)
class ChannelStatus:
    name: str
    live: bool = False
    source: str | None = None
    languages: tuple[str, ...] = ()
    sitting: str | None = None
    speakers: tuple[str, ...] = ()
    recorded: bool = False
    type: Literal["channel"] = "channel"


@dataclass(frozen=True, eq=False)
class _Caption:
    stream: str
    language: str
    segment: int
    text: str


@dataclass(frozen=True, eq=False)
class ChannelDelta(_Caption):
    index: int
    speaker: str | None = None
    type: Literal["delta"] = "delta"


@dataclass(frozen=True, eq=False)
class ChannelCorrection(_Caption):
    source: str
    source_language: str | None = None
    warnings: tuple[WarningCode, ...] = ()
    second_look: bool = False
    type: Literal["correction"] = "correction"


@dataclass(frozen=True, eq=False)
class ChannelSegment(_Caption):
    source: str
    source_language: str | None = None
    warnings: tuple[WarningCode, ...] = ()
    start: float | None = None
    end: float | None = None
    speaker: str | None = None
    type: Literal["segment"] = "segment"


@dataclass(frozen=True)
class ChannelClear:
    """Takes back the stream's segments with numbers below `before`."""

    stream: str
    before: int
    type: Literal["clear"] = "clear"

    def covers(self, entry: "Published") -> bool:
        return entry.caption.stream == self.stream and entry.caption.segment < self.before


@dataclass(frozen=True)
class CaughtUp:
    """Put in a viewer's queue to learn when all before it has been delivered."""


Caption = ChannelDelta | ChannelSegment | ChannelCorrection
ChannelEvent = ChannelStatus | Caption | ChannelClear | CaughtUp


@dataclass(frozen=True)
class Published:
    """An entry in a channel's log."""

    sitting: str
    talk: str | None
    """The recorded talk that has it too."""
    caption: Caption
    at: float = 0
    """The Unix time, by the channel's clock."""


@dataclass(frozen=True)
class TalkDeleted:
    deleted: str
