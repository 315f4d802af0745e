"""Channels within one process. `RedisChannels` keeps the same state where all replicas see it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import time

from abreast.channels.events import Published, TalkDeleted
from abreast.channels.room import Room, Viewer
from abreast.channels.sitting import Sitting, Ticket
from abreast.channels.timeline import Timeline
from abreast.errors import BusyError

_MOST_IDLE_ROOMS = 1000
"""They remember their last sitting, so that an older one cannot be resumed."""

SittingChange = Callable[[Sitting | None, float], Sitting | None]


class Channels:
    def __init__(self, max_viewers: int) -> None:
        self.viewers, self._max_viewers = 0, max_viewers
        self._rooms: dict[str, Room] = {}
        """The least recently used come first."""

    def now(self) -> float:
        return time()

    async def sitting(self, name: str) -> Sitting | None:
        """The channel's latest, open or not."""
        return self._rooms[name].sitting if name in self._rooms else None

    async def listed_sittings(self) -> list[tuple[Sitting, int]]:
        """Each with the number of its viewers."""
        return [
            (room.sitting, room.audience)
            for _, room in sorted(self._rooms.items())
            if room.sitting and self.now() < room.sitting.listed_until
        ]

    async def update(self, name: str, change: SittingChange) -> Sitting | None:
        """In one atomic step. `change` is given the latest sitting and the time, and None changes nothing."""
        if sitting := change(await self.sitting(name), self.now()):
            self._room(name).apply(sitting)
        return sitting

    async def append(self, name: str, entry: Published | TalkDeleted) -> None:
        if room := self._rooms.get(name):
            room.apply(entry)

    async def purge(self, name: str, is_doomed: Callable[[Published], bool]) -> None:
        """Remove entries that the rooms have been told to drop. One process has no other copy."""

    async def forget(self, name: str, talk: str) -> None:
        await self.append(name, TalkDeleted(talk))
        await self.purge(name, lambda entry: entry.talk == talk)

    @asynccontextmanager
    async def watch(
        self, name: str, ticket: Ticket, language: str | None, is_counted: bool = True
    ) -> AsyncIterator[Viewer]:
        if is_counted and self.viewers >= self._max_viewers:
            raise BusyError("overloaded", f"the server has all its {self._max_viewers} viewers", 5)
        self.viewers += is_counted
        try:
            async with self._current_room(name) as room:
                room.join(viewer := Viewer(ticket, language, is_counted))
                try:
                    yield viewer
                finally:
                    room.viewers.remove(viewer)
        finally:
            self.viewers -= is_counted

    async def timeline(self, name: str, ticket: Ticket, language: str | None) -> Timeline:
        """What a viewer who connected now would be let see, which may be nothing."""
        async with self._current_room(name) as room:
            room.join(viewer := Viewer(ticket, language, is_counted=False))
            room.viewers.remove(viewer)
            return room.timeline(viewer)

    async def close(self) -> None:
        for room in self._rooms.values():
            room.close()

    @asynccontextmanager
    async def _current_room(self, name: str) -> AsyncIterator[Room]:
        """The room, kept up to date for as long as a viewer is in it."""
        room = self._room(name)
        try:
            yield room
        finally:
            if not (room.sitting or room.viewers):
                del self._rooms[name]

    def _room(self, name: str) -> Room:
        if name not in self._rooms and len(self._rooms) > _MOST_IDLE_ROOMS:
            self._drop_idle_rooms()
        room = self._rooms[name] = self._rooms.pop(name) if name in self._rooms else Room(name, self.now)
        return room

    def _drop_idle_rooms(self) -> None:
        now = self.now()
        idle = [
            name
            for name, room in self._rooms.items()
            if not room.viewers and room.sitting and room.sitting.reserved_until <= now
        ]
        for name in idle[:-_MOST_IDLE_ROOMS]:
            self._rooms.pop(name).close()
