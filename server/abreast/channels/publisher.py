"""One speaker's connection to a channel: it keeps the speaker present, and turns events into captions."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NoReturn

from abreast.channels.events import (
    Caption,
    ChannelClear,
    ChannelCorrection,
    ChannelDelta,
    ChannelSegment,
    Published,
)
from abreast.channels.hub import Channels
from abreast.channels.sitting import Arrival, Departure, Presence, Sitting, attend, leave
from abreast.errors import BusyError
from abreast.pipeline.events import Correction, Delta, Segment
from abreast_models.config import LanguagePair

RENEW_SECONDS: float = 5
_TIMED_DELTAS = 100


class Publisher:
    def __init__(self, channels: Channels, sitting: Sitting, speaker: Presence) -> None:
        """`sitting` is the one that the speaker was last in, or a new one. `arrive` settles both."""
        self._channels, self.sitting, self.speaker = channels, sitting, speaker
        self._is_present = self._is_replaced = False
        self._departure: Departure | None = None
        self._turn = asyncio.Lock()
        self._latencies: deque[float] = deque(maxlen=_TIMED_DELTAS)
        self._last_finished = -1

    async def arrive(self, arrival: Arrival, waited: float, shares_talk: bool) -> None:
        """With `shares_talk`, it is recorded in the same talk as the speakers who have its key."""
        await self._attend(arrival, waited)
        present = self.sitting.present(self._channels.now()) if shares_talk else []
        talk = next((each.talk for each in present if each.talk and each.owner == self.speaker.owner), None)
        if talk and talk != self.speaker.talk:
            self.speaker = replace(self.speaker, talk=talk)
            await self._attend()

    async def publish(self, pair: LanguagePair, event: Delta | Segment | Correction) -> None:
        if event.segment < self.speaker.first_segment:
            return
        await self._note(event)
        if self._is_replaced and not isinstance(event, Correction):
            return
        entry = Published(
            self.sitting.id, self.speaker.talk, self._caption(pair, event), self._channels.now()
        )
        await self._channels.append(self.sitting.name, entry)

    async def clear(self, before: int) -> None:
        async with self._turn:
            self.speaker = replace(self.speaker, cleared_before=max(before, self.speaker.cleared_before))
        await self._renew()
        await self._channels.purge(self.sitting.name, ChannelClear(self.speaker.stream, before).covers)

    async def leave(self, how: Departure) -> None:
        """Captions of what it has said may still follow, for the viewers who are there."""
        if not self._departure:
            self._departure = how
            with suppress(BusyError):  # Its presence will lapse.
                await self._leave(how)

    async def stay(self, is_frozen: Callable[[], bool]) -> NoReturn:
        """A speaker that is frozen makes way for a backup, and is back if it wakes before one comes."""
        while True:
            await asyncio.sleep(RENEW_SECONDS)
            if not is_frozen():
                await self._attend()
            elif self._is_present:
                await self._leave(Departure.DROPPED)

    async def _note(self, event: Delta | Segment | Correction) -> None:
        """Renewing at both ends of a segment stops a replaced connection, and keeps the number from reuse."""
        if isinstance(event, Delta):
            self._latencies.append(perf_counter() - event.arrived_at)
        if is_end := isinstance(event, Segment) and event.segment > self._last_finished:
            self._last_finished = event.segment
        if is_end or event.segment >= self.speaker.next_segment:
            ordered = sorted(self._latencies)
            async with self._turn:
                self.speaker = replace(
                    self.speaker,
                    next_segment=max(self.speaker.next_segment, event.segment + 1),
                    spoke_at=self._channels.now(),
                    latency_ms=round(1000 * ordered[len(ordered) * 95 // 100], 1) if ordered else None,
                )
            await self._renew()
        elif not self._is_present:
            await self._attend()

    def _caption(self, pair: LanguagePair, event: Delta | Segment | Correction) -> Caption:
        speaker = self.speaker
        about = (speaker.stream, pair.target, event.segment, event.text)
        if isinstance(event, Delta):
            return ChannelDelta(*about, event.index, speaker.label if speaker.is_shared else None)
        if isinstance(event, Correction):
            return ChannelCorrection(
                *about, event.source, event.source_language, event.warnings, event.second_look
            )
        language = event.source_language or (pair.source if speaker.is_shared else None)
        return ChannelSegment(
            *about, event.source, language, event.warnings, event.start, event.end, event.speaker
        )

    async def _renew(self) -> None:
        await (self._leave(self._departure) if self._departure else self._attend())

    async def _attend(self, arrival: Arrival = Arrival.STAYING, waited: float = 0) -> None:
        async with self._turn:
            if self._departure:
                return
            wanted = Sitting(self.sitting.name, self.sitting.group, self.sitting.secret)
            sitting = await self._channels.update(
                wanted.name,
                partial(attend, wanted=wanted, speaker=self.speaker, arrival=arrival, waited=waited),
            )
            if sitting and (speaker := sitting.speaker(self.speaker.stream)):
                self.sitting, self.speaker, self._is_present, self._is_replaced = (
                    sitting,
                    speaker,
                    True,
                    False,
                )

    async def _leave(self, how: Departure) -> None:
        async with self._turn:
            self._is_present = False
            self._is_replaced = not await self._channels.update(
                self.sitting.name, partial(leave, speaker=self.speaker, how=how)
            )
