"""Channels across a server's processes. The supervisor orders all changes, and each child applies them."""

from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from abreast.api.processes.link import name_of
from abreast.channels.events import Published, TalkDeleted
from abreast.channels.hub import Channels, SittingChange
from abreast.channels.room import LogEntry, Room
from abreast.channels.sitting import Sitting

if TYPE_CHECKING:
    from abreast.api.processes.child import Siblings


class LeadingChannels(Channels):
    """The supervisor's. They have no viewers."""

    def __init__(self, tell_children: Callable[..., None]) -> None:
        super().__init__()
        self._tell_children = tell_children

    async def catch_up(self) -> None:
        """Its answer follows all the entries so far."""

    def _apply(self, name: str, entry: LogEntry) -> None:
        super()._apply(name, entry)
        self._tell_children(name_of(FollowingChannels.follow), name, entry)


class FollowingChannels(Channels):
    """A child's. They begin as the supervisor's were when it forked."""

    def __init__(self, leader: LeadingChannels, siblings: "Siblings") -> None:
        super().__init__()
        self._rooms, self._siblings = leader._rooms, siblings
        siblings.answer(self.follow, self.audiences)

    def start(self) -> None:
        """The rooms' timers were on the supervisor's event loop."""
        for room in self._rooms.values():
            room.refresh()

    async def follow(self, name: str, entry: LogEntry) -> None:
        self._apply(name, entry)

    async def audiences(self) -> Counter[str]:
        return Counter({name: room.audience for name, room in self._rooms.items() if room.viewers})

    async def sitting(self, name: str) -> Sitting | None:
        await self._siblings.ask_supervisor(LeadingChannels.catch_up)
        return await super().sitting(name)

    async def listed_sittings(self) -> list[tuple[Sitting, int]]:
        audiences = sum(await self._siblings.ask_all(self.audiences), Counter[str]())
        return [(sitting, audiences[sitting.name]) for sitting, _ in await super().listed_sittings()]

    async def update(self, name: str, change: SittingChange) -> Sitting | None:
        return await self._siblings.ask_supervisor(LeadingChannels.update, name, change)

    async def append(self, name: str, entry: Published | TalkDeleted) -> None:
        await self._siblings.ask_supervisor(LeadingChannels.append, name, entry)

    @asynccontextmanager
    async def _current_room(self, name: str) -> AsyncIterator[Room]:
        """Or a viewer could join just after a speaker had cleared its words elsewhere, and get them."""
        await self._siblings.ask_supervisor(LeadingChannels.catch_up)
        async with super()._current_room(name) as room:
            yield room
