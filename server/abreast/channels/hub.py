"""Channels within one process. `RedisChannels` keeps the same state where all replicas see it."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from time import time

from abreast.channels.events import Published, TalkDeleted
from abreast.channels.room import LogEntry, Room, Viewer
from abreast.channels.sitting import Sitting, Ticket
from abreast.channels.timeline import Timeline

_MOST_IDLE_ROOMS = 1000
"""They remember their last sitting, so that an older one cannot be resumed."""

SittingChange = Callable[[Sitting | None, float], Sitting | None]
"""It may be run in another process, so it must be one that can be pickled."""


class Channels:
    def __init__(self) -> None:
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
            self._apply(name, sitting)
        return sitting

    async def append(self, name: str, entry: Published | TalkDeleted) -> None:
        self._apply(name, entry)

    async def purge(self, name: str, is_doomed: Callable[[Published], bool]) -> None:
        """Remove entries that the rooms have been told to drop. One process has no other copy."""

    async def forget(self, name: str, talk: str) -> None:
        await self.append(name, TalkDeleted(talk))
        await self.purge(name, lambda entry: entry.talk == talk)

    @asynccontextmanager
    async def watch(
        self, name: str, ticket: Ticket, language: str | None, is_counted: bool = True
    ) -> AsyncIterator[Viewer]:
        async with self._current_room(name) as room:
            room.join(viewer := Viewer(ticket, language, is_counted))
            try:
                yield viewer
            finally:
                room.viewers.remove(viewer)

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

    def _apply(self, name: str, entry: LogEntry) -> None:
        if isinstance(entry, Sitting):
            self._room(name).apply(entry)
        elif room := self._rooms.get(name):
            room.apply(entry)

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
