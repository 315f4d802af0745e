"""One of a server's processes: a whole service, which gets its connections from the supervisor."""

import asyncio
import logging
import multiprocessing
import os
import signal
import socket
import threading
from collections.abc import Hashable
from contextlib import suppress
from time import monotonic
from types import FrameType
from typing import Any, NoReturn

from abreast.api.app import create_app
from abreast.api.operations.access import Access
from abreast.api.operations.metrics import Metrics
from abreast.api.operations.peers import Answer, Peers, Question
from abreast.api.operations.replicas import Scrape
from abreast.api.operations.settings import Settings
from abreast.api.operations.usage import Figure, Usage
from abreast.api.processes.channels import FollowingChannels, LeadingChannels
from abreast.api.processes.family import Family
from abreast.api.processes.link import Link, name_of
from abreast.api.processes.scrapes import scrape_of, share_of_memory
from abreast.api.server import Server
from abreast.engine import Engine

_REPORT_SECONDS = 0.25

logger = logging.getLogger(__name__)


class Siblings(Peers):
    channels: FollowingChannels
    _link: Link

    def __init__(self, access: Access, usage: Usage, leader: LeadingChannels) -> None:
        self._handlers: dict[str, Question[Any]] = {}
        super().__init__(access, usage, FollowingChannels(leader, self))

    async def join(self, end: socket.socket) -> None:
        self.channels.start()
        self._link = await Link.open(end, self._handlers)

    def answer(self, *questions: Question[Any]) -> None:
        self._handlers |= {name_of(question): question for question in questions}

    async def ask_supervisor(self, question: Question[Answer], *arguments: object) -> Answer:
        answer: Answer = await self._link.ask(name_of(question), *arguments)
        return answer

    async def ask_all(self, question: Question[Answer], *arguments: object) -> list[Answer]:
        return await self.ask_supervisor(Family.ask_all, name_of(question), *arguments)

    async def ask_one(self, topic: Hashable, question: Question[Answer], *arguments: object) -> Answer:
        answer: Answer = await self.ask_supervisor(Family.ask_one, topic, name_of(question), *arguments)
        return answer

    async def exposition(self, metrics: Metrics) -> bytes:
        return await self.ask_supervisor(Family.exposition, name_of(ChildServer.scrape))


class ChildServer(Server):
    def __init__(
        self, engine: Engine, settings: Settings, siblings: Siblings, link: socket.socket, door: socket.socket
    ) -> None:
        """Connections come through the `door`."""
        super().__init__(create_app(engine, settings, siblings))
        self._siblings, self._link, self._door = siblings, link, door
        self._tasks: set[asyncio.Task[Any]] = set()
        siblings.answer(self.scrape)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await self._siblings.join(self._link)
        await super().startup([])
        asyncio.get_running_loop().add_reader(self._door, self._receive_connection)
        self._tasks.add(asyncio.create_task(self._report()))

    async def scrape(self) -> Scrape:
        return scrape_of(self.service.metrics.registry, await asyncio.to_thread(share_of_memory))

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """A terminal and systemd signal every process, so a signal may come twice and must mean no more."""
        self._must_hurry |= sig == signal.SIGINT
        self.should_exit = self.service.drain.has_begun = True
        self.service.usage.own[Figure.READY] = 0.0

    def stop_listening(self) -> None:
        asyncio.get_running_loop().remove_reader(self._door)
        self._door.close()

    def _receive_connection(self) -> None:
        for descriptor in socket.recv_fds(self._door, 1, 1)[1]:
            self._tasks.add(task := asyncio.create_task(self._adopt(socket.socket(fileno=descriptor))))
            task.add_done_callback(self._tasks.remove)

    async def _adopt(self, connection: socket.socket) -> None:
        def protocol() -> asyncio.Protocol:
            return self.config.http_protocol_class(  # type: ignore[call-arg]
                config=self.config, server_state=self.server_state, app_state=self.lifespan.state
            )

        with suppress(OSError):  # Its client has gone already.
            await asyncio.get_running_loop().connect_accepted_socket(protocol, connection)

    async def _report(self) -> NoReturn:
        service = self.service
        while True:
            if not (service.engine.scheduler.is_running or self.should_exit):
                logger.error("This process's engine has stopped")
                self.handle_exit(signal.SIGINT, None)
            service.admission.report()
            service.usage.own[Figure.READY] = float(not self.should_exit)
            service.usage.own[Figure.REPORTED_AT] = monotonic()
            await asyncio.sleep(_REPORT_SECONDS)


def become_child() -> None:
    """After the fork, drop the supervisor's signal handlers, and see to it that we do not outlive it."""
    signal.set_wakeup_fd(-1)
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_DFL)
    threading.Thread(target=_end_with_supervisor, name="abreast-orphan-guard", daemon=True).start()


def _end_with_supervisor() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(1)
