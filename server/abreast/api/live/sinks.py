"""Where a stream's events go before the speaker has them: the recorded talk, the channel and the metrics."""

import logging
import secrets
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from time import monotonic, perf_counter
from typing import Protocol

from abreast.api.live.commands import Recorded, Reply
from abreast.api.live.identity import Identity, Membership
from abreast.api.operations.access import Caller
from abreast.api.schemas import SocketOptions
from abreast.api.service import Service
from abreast.api.talks.editing import show_to_viewers
from abreast.channels.publisher import Publisher
from abreast.channels.sitting import Arrival, Departure, Presence, Sitting
from abreast.pipeline.events import (
    Correction,
    Delta,
    Done,
    Drained,
    Event,
    Flushed,
    Refused,
    Segment,
    VoiceEvent,
)
from abreast.pipeline.resume import ResumePoint
from abreast.talks.recorder import Recorder
from abreast.talks.records import AmendSegment, Recording, StoredText
from abreast_models.config import LanguagePair

logger = logging.getLogger(__name__)


@dataclass
class Opening:
    """What is settled about a stream while its connection opens."""

    caller: Caller
    options: SocketOptions
    pairs: list[LanguagePair]
    """The speaker's own, and then the channel's others."""
    arrival: Arrival
    identity: Identity
    start: ResumePoint
    reply: Callable[[Reply], None]
    held: AsyncExitStack
    """It is closed after the last event."""
    connected_at: float
    publisher: Publisher | None = None
    connection: str = field(default_factory=lambda: secrets.token_hex(8))


class Sink(Protocol):
    async def take(self, pair: LanguagePair, event: Event) -> None:
        """If the speaker leaves meanwhile, it is given the same event again."""

    async def leave(self, how: Departure) -> None:
        """The speaker has gone. Events may follow for the words that it had already sent."""


async def open_sinks(service: Service, opening: Opening, sinks: list[Sink]) -> None:
    """Fills `sinks`, in such an order that nobody is ever shown a segment that is not kept."""
    options, identity = opening.options, opening.identity
    talk = (options.talk or identity.recorded_in or secrets.token_hex(12)) if options.record else ""
    if options.channel:
        member = (
            identity.sitting if identity.sitting and identity.sitting.channel == options.channel else None
        )
        publisher = opening.publisher = _publisher(service, opening, options.channel, talk, member)
        sinks.append(channel := ChannelSink(publisher, identity))
        shares_talk = options.shared and talk not in ("", options.talk, identity.recorded_in)
        waited = monotonic() - opening.connected_at
        await publisher.arrive(opening.arrival if member else Arrival.NEW, waited, shares_talk)
        channel.note_membership()
        talk = publisher.speaker.talk or ""
        if opening.arrival is Arrival.AFRESH:  # Viewers may have segments that the client lacks.
            opening.start = replace(opening.start, segment=publisher.speaker.next_segment)
    identity.record_in(talk, opening.start.segment)
    if talk:
        sinks.insert(0, recording := RecordingSink(service, opening))
        await recording.begin()
    sinks += [make(service, opening) for make in SINKS]


def _publisher(
    service: Service, opening: Opening, name: str, talk: str, member: Membership | None
) -> Publisher:
    options, segment = opening.options, opening.start.segment
    member = member or Membership(channel=name, secret=secrets.token_hex(16), first_segment=segment)
    speaker = Presence(
        opening.identity.stream,
        opening.connection,
        opening.pairs[0].source,
        tuple(pair.target for pair in opening.pairs),
        label=options.speaker,
        is_shared=options.shared,
        owner=opening.caller.owner,
        talk=talk or None,
        first_segment=member.first_segment,
        next_segment=segment,
        cleared_before=member.cleared_before,
    )
    return Publisher(service.channels, Sitting(name, opening.caller.group, member.secret), speaker)


class ChannelSink:
    def __init__(self, publisher: Publisher, identity: Identity) -> None:
        self._publisher, self._identity = publisher, identity
        self._is_drained = False

    async def take(self, pair: LanguagePair, event: Event) -> None:
        match event:
            case Drained():  # What follows ends a sentence that its speaker may yet come back to.
                self._is_drained = True
            case Delta() | Segment() | Correction() if not self._is_drained:
                await self._publisher.publish(pair, event)
            case Flushed(resume=ResumePoint(segment=before), clears=True):
                await self._publisher.clear(before)
                self.note_membership()
            case Done():  # Before the speaker is told, since it may be back at once.
                await self.leave(Departure.ENDED)

    async def leave(self, how: Departure) -> None:
        await self._publisher.leave(how)

    def note_membership(self) -> None:
        sitting, speaker = self._publisher.sitting, self._publisher.speaker
        self._identity.sitting = Membership(
            channel=sitting.name,
            secret=sitting.secret,
            first_segment=speaker.first_segment,
            cleared_before=speaker.cleared_before,
        )


class RecordingSink:
    def __init__(self, service: Service, opening: Opening) -> None:
        identity, publisher = opening.identity, opening.publisher
        recording = Recording(
            identity.recorded_in,
            opening.caller.owner,
            identity.stream,
            opening.options.channel,
            began=opening.start.clock.zero,
            may_create=not opening.options.talk,
            sitting=publisher.sitting.id if publisher else None,
            connection=opening.connection,
            first_segment=identity.recorded_from or 0,
        )
        self._recorder = Recorder(
            service.archive, recording, lambda error: opening.reply(error or Recorded())
        )
        self._service = service
        opening.held.callback(self._recorder.close)
        self._opening, self._next_segment, self._has_left = opening, opening.start.segment, False

    async def begin(self) -> None:
        is_resuming = self._opening.arrival is Arrival.RESUMING
        must_exist = bool(self._opening.options.talk) and not is_resuming
        await self._recorder.begin(self._next_segment, afresh=not is_resuming, must_exist=must_exist)

    async def take(self, pair: LanguagePair, event: Event) -> None:
        match event:
            case Correction(second_look=True):
                await self._recorder.reword(pair.target, event)
            case Segment() | Correction():
                self._next_segment = max(self._next_segment, event.segment + isinstance(event, Segment))
                await self._recorder.keep(pair.source, {pair.target: event}, is_salvage=self._has_left)
                if isinstance(event, Correction) and not self._opening.publisher:
                    await self._show(pair, event)
            case Flushed(resume=ResumePoint(segment=before), clears=True):
                await self._recorder.clear(before)
            case Done():
                await self._recorder.end(self._next_segment)

    async def leave(self, how: Departure) -> None:
        self._has_left = True

    async def _show(self, pair: LanguagePair, correction: Correction) -> None:
        """A speaker who has stopped may correct what the rest of a panel's audience still sees."""
        if (identity := self._opening.identity).sitting:
            texts = {pair.target: StoredText(correction.text, correction.warnings)}
            edit = AmendSegment(
                correction.segment, correction.source, correction.source_language or pair.source, texts
            )
            await show_to_viewers(self._service, identity.recorded_in, identity.stream, edit)


class MetricsSink:
    def __init__(self, service: Service, opening: Opening) -> None:
        self._metrics, self._opening, self._words = service.metrics, opening, 0
        self._metrics.for_pair(opening.pairs[0]).open_streams.inc()

    async def take(self, pair: LanguagePair, event: Event) -> None:
        self._metrics.for_pair(pair).observe_live(event, perf_counter())
        if isinstance(event, Refused):
            self._metrics.count_error(event.error.code)
        elif isinstance(event, VoiceEvent) and self._opening.options.pace == "live":
            self._metrics.observe_voice(event)
        elif isinstance(event, Segment) and pair is self._opening.pairs[0]:
            self._words += event.source_length

    async def leave(self, how: Departure) -> None:
        own, seconds = self._opening.pairs[0], round(monotonic() - self._opening.connected_at, 1)
        self._metrics.for_pair(own).open_streams.dec()
        resumed = self._opening.options.resume
        fields = {"target": own.target, "words": self._words, "seconds": seconds, "resumed": resumed}
        logger.info("A stream ended", extra={"fields": fields})


SINKS: list[Callable[[Service, Opening], Sink]] = [MetricsSink]
"""Every stream has these, after its talk and its channel."""
