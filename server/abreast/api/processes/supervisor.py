"""A server's first process. It forks the others, gives them connections, and replaces those that end.

It loads no model and starts no thread, so it is safe to fork from at any time. What it has imported and
loaded before that takes no more memory in a child.
"""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NoReturn
from weakref import WeakSet

from abreast.api.operations.access import Access
from abreast.api.operations.settings import Settings
from abreast.api.operations.upkeep import tune_interpreter
from abreast.api.operations.usage import Figure, Usage
from abreast.api.processes.balance import Burden
from abreast.api.processes.child import ChildServer, Siblings, become_child
from abreast.api.processes.family import Child, Family
from abreast.api.processes.link import Link
from abreast.api.racing import first_of
from abreast.api.server import tune_listener
from abreast.engine import Engine
from abreast.errors import EngineError, InputError
from abreast.text.warnings import load_identifier
from abreast_models import ModelError

_FROZEN_SECONDS = 30
"""A child whose event loop stands still for so long is killed."""
_POLL_SECONDS = 0.02
_LONGEST_PAUSE = 30
_LONGEST_REASON = 4096

logger = logging.getLogger(__name__)

OpenEngine = Callable[[int, bool], AbstractContextManager[Engine]]
"""It is given the number of threads, and whether this is the server's first engine."""


class Supervisor:
    def __init__(self, settings: Settings, threads: Sequence[int], open_engine: OpenEngine) -> None:
        """`threads` has a number for each child."""
        self._settings, self._threads, self._open_engine = settings, threads, open_engine
        self.access = Access(settings)
        self._usage = Usage(self.access.key_count, len(threads))
        self._family = Family(self._usage)
        self._sockets: WeakSet[socket.socket] = WeakSet()
        """A child must close its copies of these, or their other ends would never see them closed."""
        self._signals: list[int] = []
        self._is_stopping, self._has_started = asyncio.Event(), False

    def run(self, listen: Callable[[int], socket.socket]) -> None:
        """`listen` is called once all are ready, with the number of speakers that they carry."""
        load_identifier()
        gc.freeze()  # Or each child's first collection would copy the pages that it looks through.
        try:
            asyncio.run(self._supervise(listen))
        finally:
            for child in self._family.children:
                child.process.kill()
                child.process.join()
        for each in self._signals[:1]:
            signal.raise_signal(each)

    async def _supervise(self, listen: Callable[[int], socket.socket]) -> None:
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, self._stop, each)
        await first_of(self._keep_all(), self._accept(listen))

    def _stop(self, number: int) -> None:
        """SIGTERM drains, a second signal or Ctrl-C does not wait, and a second Ctrl-C kills."""
        if self._signals:
            passed = signal.SIGKILL if number == signal.SIGINT == self._signals[-1] else signal.SIGINT
        else:
            passed = signal.Signals(number)
        self._signals.append(number)
        self._is_stopping.set()
        for child in self._family.children:
            if child.process.pid and child.process.is_alive():
                os.kill(child.process.pid, passed)

    async def _accept(self, listen: Callable[[int], socket.socket]) -> NoReturn:
        while len(self._family.running) < len(self._threads):
            await asyncio.sleep(_POLL_SECONDS)
        with listen(round(self._usage.total(Figure.CAPACITY))) as listener:
            self._has_started = True
            self._sockets.add(listener)
            tune_listener(listener, self._settings)
            listener.setblocking(False)
            while True:
                await _readable(listener.fileno())
                with suppress(OSError), listener.accept()[0] as connection:
                    self._sockets.add(connection)
                    while not self._family.hand_over(connection):
                        await asyncio.sleep(_POLL_SECONDS)

    async def _keep_all(self) -> None:
        await asyncio.gather(*map(self._keep, range(len(self._threads))))

    async def _keep(self, place: int) -> None:
        """Keeps a child in that place, until the server stops."""
        # The first goes ahead, since it may have to fetch the models, or find that it cannot.
        while place and not (self._family.running or self._signals):
            await asyncio.sleep(_POLL_SECONDS)
        pause = 0
        while child := await self._fork(place):
            await first_of(_readable(child.process.sentinel), self._freezing(child))
            child.process.kill()
            child.process.join()
            had_started, reason = child in self._family.running, _reason_for_end(child)
            self._family.remove(child)
            if self._signals:
                return
            if not self._has_started:
                raise EngineError(reason)
            logger.error(
                "Replacing a process", extra={"fields": {"process": child.process.pid, "error": reason}}
            )
            pause = 0 if had_started else min(2 * pause + 1, _LONGEST_PAUSE)
            await first_of(asyncio.sleep(pause), self._is_stopping.wait())

    async def _freezing(self, child: Child) -> None:
        """It counts rounds and reads no clock, since the whole server may have been suspended."""
        rounds, last = 0, 0.0
        while rounds < _FROZEN_SECONDS:
            await asyncio.sleep(1)
            reported_at = self._usage.rows[child.place][Figure.REPORTED_AT]
            rounds, last = rounds + 1 if reported_at == last > 0 else 0, reported_at
        logger.error("A process hangs", extra={"fields": {"process": child.process.pid}})

    async def _fork(self, place: int) -> Child | None:
        """None if the server is stopping."""
        (own_link, link), (own_door, door) = socket.socketpair(), socket.socketpair(type=socket.SOCK_DGRAM)
        self._sockets.update((own_link, link, own_door, door))
        own_door.setblocking(False)
        with link, door:
            linked = await Link.open(own_link, self._family.handlers)
            if self._signals:
                own_door.close()
                return None
            process = multiprocessing.get_context("fork").Process(
                target=self._be_child, args=(place, link, door)
            )
            process.start()
        self._family.children.add(
            child := Child(place, process, linked, own_door, Burden(self._usage.rows[place]))
        )
        return child

    def _be_child(self, place: int, link: socket.socket, door: socket.socket) -> None:
        become_child()
        for inherited in set(self._sockets) - {link, door}:
            inherited.close()
        self._usage.own = self._usage.rows[place]
        siblings = Siblings(self.access, self._usage, self._family.channels)
        try:
            with self._open_engine(self._threads[place], not (place or self._has_started)) as engine:
                server = ChildServer(engine, self._settings, siblings, link, door)
                tune_interpreter()
                server.run()
        except (InputError, ModelError, EngineError, OSError) as error:
            door.send(str(error).encode(errors="replace")[:_LONGEST_REASON])


def _reason_for_end(child: Child) -> str:
    with suppress(OSError):
        return child.door.recv(_LONGEST_REASON).decode(errors="replace")
    return f"a process ended with status {child.process.exitcode}"


async def _readable(descriptor: int) -> None:
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(descriptor)
