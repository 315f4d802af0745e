"""Channels within one process."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from abreast.api.channels.room import Entry, Room, Viewer
from abreast.errors import BusyError

_MOST_UNATTENDED = 100
"""Channels with neither speaker nor viewer whose history is kept."""


class Speaker(NamedTuple):
    talk: str
    connection: str
    """A talk that resumes takes the channel over from its last connection, which may not know it is dead."""


class Channels:
    def __init__(self, max_viewers: int) -> None:
        self.viewers, self._max_viewers = 0, max_viewers
        self._rooms: dict[str, Room] = {}
        self._speakers: dict[str, Speaker] = {}

    async def claim(self, name: str, speaker: Speaker, entry: Entry) -> bool:
        """Become the channel's speaker, unless it has one of another talk."""
        if self._speakers.get(name, speaker).talk != speaker.talk:
            return False
        self._speakers[name] = speaker
        room = self._room(name)
        room.describe(live=True, **entry)
        return True

    async def publish(self, name: str, speaker: Speaker, entry: Entry | None) -> bool:
        """Returns whether the channel is still the speaker's. No entry only renews the claim."""
        if self._speakers.get(name) != speaker:
            return False
        if entry:
            self._rooms[name].take(entry)
        return True

    async def release(self, name: str, speaker: Speaker) -> None:
        if self._speakers.get(name) == speaker:
            del self._speakers[name]
            self._rooms[name].describe(live=False)
            self._forget_unattended()

    @asynccontextmanager
    async def watch(self, name: str, language: str | None) -> AsyncIterator[Viewer]:
        if self.viewers >= self._max_viewers:
            raise BusyError("overloaded", f"the server has all its {self._max_viewers} viewers", 5)
        self.viewers += 1
        try:
            async with self._attend(name) as room:
                room.join(viewer := Viewer(language))
                try:
                    yield viewer
                finally:
                    room.viewers.remove(viewer)
        finally:
            self.viewers -= 1

    async def close(self) -> None:
        """One process has no connection to close."""

    @asynccontextmanager
    async def _attend(self, name: str) -> AsyncIterator[Room]:
        """The room, kept up to date for as long as a viewer is in it."""
        try:
            yield self._room(name)
        finally:
            self._forget_unattended()

    def _room(self, name: str) -> Room:
        room = self._rooms.pop(name) if name in self._rooms else Room(name)
        self._rooms[name] = room  # The least recently used come first.
        return room

    def _forget_unattended(self) -> None:
        unattended = [
            name for name, room in self._rooms.items() if not room.viewers and name not in self._speakers
        ]
        for name in unattended[:-_MOST_UNATTENDED]:
            del self._rooms[name]
