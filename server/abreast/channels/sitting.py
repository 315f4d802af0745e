"""One meeting on a channel, and the rules by which speakers come and go. Times are Unix times."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from abreast.channels.events import ChannelStatus
from abreast.errors import InputError
from abreast_models.tags import AUTO

PRESENT_SECONDS: float = 15
"""A presence that is not renewed lapses, so a replica that dies does not hold its channels."""
GRACE_SECONDS: float = 60
"""How long a sitting waits for a speaker who may be back, and how long its history outlasts it."""
_MOST_DEPARTED = 50


class Arrival(Enum):
    NEW = auto()
    AFRESH = auto()
    """It repeats nothing, so it may enter another sitting if its own is over."""
    RESUMING = auto()
    STAYING = auto()
    """The same connection again, which must give way to a later one."""


class Departure(Enum):
    DROPPED = auto()
    """The sitting stays open, and waits."""
    PAGE_GONE = auto()
    """Like the next, but it may be an accident, so the operator is shown it."""
    CLOSED = auto()
    """The sitting is over, but a reload may reopen it, so no other group gets the name yet."""
    ENDED = auto()


@dataclass(frozen=True)
class Presence:
    """One speaker in a sitting. It is kept after the speaker leaves, for the sake of its numbers."""

    stream: str
    connection: str
    source: str
    languages: tuple[str, ...]
    label: str | None = None
    is_shared: bool = False
    owner: str = ""
    talk: str | None = None
    first_segment: int = 0
    """The stream's earlier segments were said elsewhere."""
    next_segment: int = 0
    cleared_before: int = 0
    since: float = 0
    until: float = 0
    spoke_at: float | None = None
    latency_ms: float | None = None


@dataclass(frozen=True)
class Sitting:
    name: str
    group: str
    """The keys that it belongs to."""
    secret: str
    """Its speakers keep this, and so can reopen it on a server that has restarted."""
    speakers: tuple[Presence, ...] = ()
    open_until: float = 0
    listed_until: float = 0
    reserved_until: float = 0

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(repr((self.secret, self.group, self.name)).encode()).hexdigest()[:24]

    @property
    def forgotten_at(self) -> float:
        return self.open_until + GRACE_SECONDS

    def is_open(self, now: float) -> bool:
        return now < self.open_until

    def speaker(self, stream: str) -> Presence | None:
        return next((each for each in self.speakers if each.stream == stream), None)

    def present(self, now: float) -> list[Presence]:
        """The earliest first."""
        return [each for each in self.speakers if now < each.until]

    def present_or_last(self, now: float) -> list[Presence]:
        return self.present(now) or [max(self.speakers, key=lambda each: each.until)]

    def status(self, now: float) -> ChannelStatus:
        speakers, is_open = self.present_or_last(now), self.is_open(now)
        sources = {each.source for each in speakers}
        return ChannelStatus(
            self.name,
            live=bool(self.present(now)),
            source=sources.pop() if len(sources) == 1 else AUTO,
            languages=tuple(dict.fromkeys(tag for each in speakers for tag in each.languages)),
            sitting=self.id if is_open else None,
            speakers=tuple(each.label for each in self.present(now) if each.label),
            recorded=is_open and any(each.talk for each in self.speakers),
        )


class Ticket(NamedTuple):
    """Which sittings a viewer may see: all of a group's, or only one."""

    group: str = ""
    sitting: str | None = None

    def admits(self, sitting: Sitting) -> bool:
        return self.group == sitting.group and not self.is_spent(sitting)

    def is_spent(self, latest: Sitting | None) -> bool:
        return bool(latest and self.sitting not in (None, latest.id))


def sitting_over() -> InputError:
    return InputError("sitting_over", "that sitting is over, and the channel has had another since")


def attend(
    latest: Sitting | None,
    now: float,
    wanted: Sitting,
    speaker: Presence,
    arrival: Arrival,
    waited: float = 0,
) -> Sitting:
    """The channel's sitting with the speaker in it. `wanted` is the one that it was last in, or a new one.

    The seconds for which it has `waited` for its models do not count as absence.
    """
    sitting = _choose(latest, wanted, arrival, now, waited)
    others = [each for each in sitting.present(now) if each.stream != speaker.stream]
    if not all(speaker.is_shared and each.is_shared for each in others):
        unshared = ", who does not share it" if speaker.is_shared else ""
        raise InputError("channel_busy", f"the channel {sitting.name} has another speaker{unshared}")
    if known := sitting.speaker(speaker.stream):
        if arrival is Arrival.STAYING and known.connection != speaker.connection:
            raise InputError("channel_busy", "this stream has gone on in another connection")
        spoke_elsewhere = arrival is Arrival.AFRESH and speaker.next_segment > known.next_segment
        speaker = replace(
            speaker,
            since=known.since,
            first_segment=speaker.next_segment if spoke_elsewhere else known.first_segment,
            next_segment=max(known.next_segment, speaker.next_segment),
            cleared_before=max(known.cleared_before, speaker.cleared_before),
        )
    elif sitting.id == wanted.id:
        speaker = replace(speaker, since=now)
    else:
        speaker = replace(speaker, since=now, first_segment=speaker.next_segment, cleared_before=0)
    until = now + PRESENT_SECONDS
    sitting = _with_speaker(sitting, replace(speaker, until=until), now)
    later = until + GRACE_SECONDS
    return replace(sitting, open_until=later, listed_until=later, reserved_until=later)


def leave(latest: Sitting | None, now: float, speaker: Presence, how: Departure) -> Sitting | None:
    """None if the speaker's place is already another connection's, or its sitting has been replaced."""
    known = latest.speaker(speaker.stream) if latest else None
    if not (latest and known and known.connection == speaker.connection):
        return None
    sitting = _with_speaker(latest, replace(speaker, until=min(known.until, now)), now)
    if sitting.present(now):
        return sitting
    later = now + GRACE_SECONDS
    return replace(
        sitting,
        open_until=min(sitting.open_until, later if how is Departure.DROPPED else now),
        listed_until=min(sitting.listed_until, now if how in (Departure.CLOSED, Departure.ENDED) else later),
        reserved_until=min(sitting.reserved_until, now if how is Departure.ENDED else later),
    )


def _choose(latest: Sitting | None, wanted: Sitting, arrival: Arrival, now: float, waited: float) -> Sitting:
    repeats_words = arrival in (Arrival.RESUMING, Arrival.STAYING)
    if latest is None:
        return wanted
    if latest.id == wanted.id and (repeats_words or now - waited < latest.forgotten_at):
        return latest
    if latest.group != wanted.group and now < latest.reserved_until:
        raise InputError("channel_busy", f"the channel {wanted.name} is in use by another key")
    if repeats_words:
        raise sitting_over()
    if latest.group == wanted.group and latest.is_open(now):
        return latest
    return Sitting(wanted.name, wanted.group, secrets.token_hex(16))


def _with_speaker(sitting: Sitting, speaker: Presence, now: float) -> Sitting:
    by_stream = {each.stream: each for each in (*sitting.speakers, speaker)}
    departed = sorted((each for each in by_stream.values() if each.until <= now), key=lambda each: each.until)
    for each in departed[:-_MOST_DEPARTED]:
        del by_stream[each.stream]
    return replace(sitting, speakers=tuple(by_stream.values()))
