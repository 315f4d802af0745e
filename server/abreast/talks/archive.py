"""The talks' store as an event loop uses it: nothing here blocks, and a failing database stops no stream."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from operator import methodcaller
from pathlib import Path
from time import time
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn, TypeVar

from abreast.errors import InputError
from abreast.talks.address import locate
from abreast.talks.records import (
    HEARTBEAT_SECONDS,
    AddSegment,
    Change,
    DatabaseError,
    Recording,
    Summary,
    unknown_talk,
)

if TYPE_CHECKING:
    from abreast.talks.store import TalkStore

Result = TypeVar("Result")

MOST_WAITING = 50_000
"""Segments that are held in memory while the database fails. Other changes have as much room again."""
_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 1
_LAST_SECONDS = 2
_EXPIRY_SECONDS = 600

logger = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    recording: Recording
    change: Change
    outcome: asyncio.Future[InputError | None]


async def _ask_oneself(question: Callable[..., Awaitable[Result]], *arguments: object) -> list[Result]:
    return [await question(*arguments)]


class Archive:
    def __init__(
        self,
        url: str | None,
        keep_seconds: float | None = None,
        ask_all: Callable[..., Awaitable[list[Any]]] = _ask_oneself,
    ) -> None:
        """`ask_all` calls `settle` or `in_progress` on the archive of each of the server's processes."""
        self._address, self._keep_seconds, self._ask_all = locate(url), keep_seconds, ask_all
        self._waiting: deque[_Waiting] = deque()
        self._writing: asyncio.Task[None] | None = None
        self._chores: list[asyncio.Task[NoReturn]] = []
        # Its own threads, so that a database that hangs holds up no other work.
        self._writer, self._readers = ThreadPoolExecutor(1, "record"), ThreadPoolExecutor(4, "talks")
        self._has_failed: asyncio.Future[None] | None = None
        self.failure: DatabaseError | None = None
        """Set from a failed write until all that waits has been written."""
        self.live: dict[str, Recording] = {}
        """Those that this process is making, by their connections."""
        self._started_at = time()

    @property
    def is_unused(self) -> bool:
        return isinstance(self._address, Path) and not self._address.exists() and not self.failure

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def start(self) -> None:
        self._chores.append(asyncio.create_task(self._show_life()))
        if self._keep_seconds:
            self._chores.append(asyncio.create_task(self._expire(self._keep_seconds)))

    async def ask(self, question: Callable[["TalkStore"], Result]) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._readers, lambda: question(self._store))

    async def settle(self, owner: str, talk: str) -> set[str]:
        """Refuses a talk whose latest changes cannot be stored now. Returns the recording connections."""
        if outcomes := [each.outcome for each in self._waiting if each.recording[:2] == (talk, owner)]:
            await self.wait_briefly(outcomes[-1])
            if self.failure and not outcomes[-1].done():
                raise DatabaseError(f"the end of this talk is not stored yet, as {self.failure.cause}")
        return set(self.live)

    async def in_progress(self, owner: str) -> tuple[set[str], dict[str, Recording]]:
        """The connections that are recording, and the owner's talks that wait for the database."""
        held = {x.talk: x for x, *_ in self._waiting if x.owner == owner} if self.failure else {}
        return set(self.live), held

    async def summary(self, owner: str, talk: str) -> Summary:
        live = set[str]().union(*await self._ask_all(self.settle, owner, talk))
        if self.is_unused:
            raise unknown_talk(talk)
        return await self.ask(lambda store: store.summary(owner, talk, live))

    async def summaries(self, owner: str, limit: int, before: str | None) -> list[Summary]:
        """Talks that wait for the database are unfinished. Clearing a full disk needs the list."""
        live, held = set[str](), dict[str, Recording]()
        for connections, talks in await self._ask_all(self.in_progress, owner):
            live, held = live | connections, held | talks
        if self.is_unused and not held:
            return []
        found = await self.ask(lambda store: store.summaries(owner, limit, before, live))
        found = [replace(each, unfinished=True) if held.pop(each.id, None) else each for each in found]
        if not before:
            found += [
                Summary(x.talk, x.channel, x.began, x.began, 0, 0, [], [], [], 0, True) for x in held.values()
            ]
            found.sort(key=lambda each: each.began, reverse=True)
        return found[:limit]

    def write(self, recording: Recording, change: Change) -> asyncio.Future[InputError | None]:
        """The future gives None once the change is stored, or else what the talk lacks."""
        outcome: asyncio.Future[InputError | None] = asyncio.get_running_loop().create_future()
        if len(self._waiting) >= MOST_WAITING * (1 if isinstance(change, AddSegment) else 2):
            outcome.set_result(InputError("talk_incomplete", "too much is waiting for the database"))
        else:
            self._waiting.append(_Waiting(recording, change, outcome))
            if not self._writing or self._writing.done():
                self._writing = asyncio.create_task(self._write_all())
        return outcome

    async def wait_briefly(self, outcome: asyncio.Future[InputError | None], times: float = 1) -> None:
        """A database that has failed is not waited for."""
        if not self.failure:
            self._has_failed = self._has_failed or asyncio.get_running_loop().create_future()
            either: list[asyncio.Future[Any]] = [outcome, self._has_failed]
            await asyncio.wait(either, timeout=_PATIENCE_SECONDS * times, return_when=asyncio.FIRST_COMPLETED)
            if not (outcome.done() or self.failure):
                self._fail(DatabaseError("it is slow to answer"))

    async def close(self) -> None:
        if self._writing:
            await asyncio.wait([self._writing], timeout=_LAST_SECONDS)
        for task in filter(None, (self._writing, *self._chores)):
            task.cancel()
        if self._waiting:
            logger.error(
                "Stopping with changes to talks unstored", extra={"fields": {"changes": self.backlog}}
            )
        if "_store" in vars(self):
            self._writer.submit(self._store.close)
        for threads in (self._writer, self._readers):
            threads.shutdown(wait=False)

    @cached_property
    def _store(self) -> "TalkStore":
        from abreast.talks.store import TalkStore  # A server that records nothing never loads SQLAlchemy.

        return TalkStore(self._address, self._started_at)

    async def _write_all(self) -> None:
        while self._waiting:
            try:
                loss = await asyncio.get_running_loop().run_in_executor(self._writer, self._write_first)
            except DatabaseError as error:
                self._fail(error)
                await asyncio.sleep(_RETRY_SECONDS)
            except InputError as refusal:
                self._waiting.popleft().outcome.set_result(refusal)
            except Exception:
                logger.exception("A change to a talk could not be stored")
                self._waiting.popleft().outcome.set_result(InputError("talk_incomplete", "the server failed"))
            else:
                self._waiting.popleft().outcome.set_result(
                    InputError("talk_incomplete", loss) if loss else None
                )
        if self.failure:
            self.failure = None
            logger.info("The talks' database works again")

    def _write_first(self) -> str | None:
        return self._store.apply(*self._waiting[0][:2])

    def _fail(self, error: DatabaseError) -> None:
        if str(error) != str(self.failure):
            logger.error("Talks are not being stored", extra={"fields": {"error": str(error)}})
        self.failure = error
        if self._has_failed:
            self._has_failed.set_result(None)
            self._has_failed = None

    async def _show_life(self) -> NoReturn:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            if (recordings := list(self.live.values())) and not self.failure:
                with suppress(InputError):
                    await self.ask(methodcaller("note_alive", recordings))

    async def _expire(self, seconds: float) -> NoReturn:
        while True:
            if not self.is_unused:
                with suppress(InputError):
                    await self.ask(lambda store: store.expire(seconds))
            await asyncio.sleep(min(_EXPIRY_SECONDS, max(seconds, 1)))
