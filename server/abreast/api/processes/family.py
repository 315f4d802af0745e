"""The supervisor's view of its children, and what it does when they ask."""

import asyncio
import socket
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.process import BaseProcess
from time import monotonic
from typing import Any

from abreast.api.operations.usage import Figure, Usage
from abreast.api.processes.balance import Burden
from abreast.api.processes.channels import LeadingChannels
from abreast.api.processes.link import Link, ProcessGoneError, name_of, process_is_gone
from abreast.api.processes.scrapes import Scrapes

_PATIENCE_SECONDS = 3
_SCRAPE_SECONDS = 0.25
"""At least so long passes between two scrapes, since connections and captions wait for each."""


@dataclass(eq=False)
class Child:
    place: int
    process: BaseProcess
    link: Link
    door: socket.socket
    burden: Burden


class Family:
    def __init__(self, usage: Usage) -> None:
        self.children: set[Child] = set()
        self.channels, self._usage = LeadingChannels(self._tell_all), usage
        self._scrapes, self._scraping = Scrapes(), asyncio.Lock()
        self._scraped_at, self._exposition = 0.0, b""
        channels = self.channels
        questions = (channels.update, channels.append, channels.catch_up)
        self.handlers = {name_of(x): x for x in (*questions, self.ask_all, self.ask_one, self.exposition)}

    @property
    def running(self) -> list[Child]:
        """Those that have finished starting."""
        return [each for each in self.children if self._usage.rows[each.place][Figure.REPORTED_AT]]

    def remove(self, child: Child) -> None:
        self.children.remove(child)
        self._usage.clear(child.place)
        self._scrapes.retire(child)
        child.door.close()

    def hand_over(self, connection: socket.socket) -> bool:
        """To the least busy child that can take it."""
        for child in sorted(self.running, key=lambda each: each.burden.rank()):
            with suppress(OSError):  # It has just ended, or hundreds are waiting at its door.
                socket.send_fds(child.door, [b"+"], [connection.fileno()])
                child.burden.add_connection()
                return True
        return False

    async def ask_all(self, name: str, *arguments: object) -> list[Any]:
        return list((await self._answers(name, *arguments)).values())

    async def ask_one(self, topic: Hashable, name: str, *arguments: object) -> Any:
        if not (running := self.running):
            raise process_is_gone()
        # Rendezvous hashing: a child that comes or goes moves only its own topics.
        child = max(running, key=lambda each: hash(f"{topic!r} {each.place}"))
        return await child.link.ask(name, *arguments)

    async def exposition(self, name: str) -> bytes:
        """`name` is that of the children's scrape. Anyone may ask, so those who ask together share one."""
        asked_at = monotonic()
        async with self._scraping:
            if self._scraped_at < asked_at:
                await asyncio.sleep(self._scraped_at + _SCRAPE_SECONDS - monotonic())
                self._scraped_at, answers = monotonic(), await self._answers(name)
                self._scrapes.latest |= {child: answers[child] for child in self.children & answers.keys()}
                self._exposition = self._scrapes.exposition()
            return self._exposition

    async def _answers(self, name: str, *arguments: object) -> dict[Child, Any]:
        """A child that ends or hangs meanwhile is left out."""
        answers: dict[Child, Any] = {}

        async def ask(child: Child) -> None:
            with suppress(ProcessGoneError, TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    answers[child] = await child.link.ask(name, *arguments)

        await asyncio.gather(*map(ask, self.running))
        return answers

    def _tell_all(self, name: str, *arguments: object) -> None:
        for child in self.children:
            child.link.tell(name, *arguments)
