"""Calls between the supervisor and one of its children, in order, over a pair of sockets without a name."""

import asyncio
import logging
import pickle
import socket
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from typing import Any, Self

from abreast.api.operations.peers import Answer, Question
from abreast.errors import BusyError, EngineError, InputError

_SIZE_BYTES = 4

logger = logging.getLogger(__name__)


class Link:
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        handlers: Mapping[str, Question[Any]],
    ) -> None:
        self._reader, self._writer, self._handlers = reader, writer, handlers
        self._numbers = count(1)
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._tasks = {asyncio.create_task(self._read())}

    @classmethod
    async def open(cls, end: socket.socket, handlers: Mapping[str, Question[Any]]) -> Self:
        """`handlers` are what the other end may call, by `name_of`."""
        return cls(*await asyncio.open_unix_connection(sock=end), handlers)

    def tell(self, name: str, *arguments: object) -> None:
        self._send(0, name, arguments)

    async def ask(self, name: str, *arguments: object) -> Any:
        if self._writer.is_closing():
            raise process_is_gone()
        number = next(self._numbers)
        answer = self._asked[number] = asyncio.get_running_loop().create_future()
        try:
            self._send(number, name, arguments)
            return await answer
        finally:
            del self._asked[number]

    def _send(self, number: int, name: str | None, content: object) -> None:
        """A call has a name, and an answer has none. A call that wants no answer has the number 0."""
        if not self._writer.is_closing():
            message = pickle.dumps((number, name, content))
            self._writer.write(len(message).to_bytes(_SIZE_BYTES) + message)

    async def _read(self) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while True:
                size = int.from_bytes(await self._reader.readexactly(_SIZE_BYTES))
                number, name, content = pickle.loads(await self._reader.readexactly(size))
                if name:
                    self._tasks.add(task := asyncio.create_task(self._call(number, name, content)))
                    task.add_done_callback(self._tasks.remove)
                else:
                    self._settle(number, content)
        self._writer.close()
        for number in self._asked:
            self._settle(number, process_is_gone())

    async def _call(self, number: int, name: str, arguments: tuple[object, ...]) -> None:
        try:
            outcome = await self._handlers[name](*arguments)
        except (InputError, EngineError) as error:
            outcome = error
        except Exception:
            logger.exception("A call from another process failed")
            outcome = EngineError("the server failed; its log has the details")
        if number:
            self._send(number, None, outcome)

    def _settle(self, number: int, outcome: object) -> None:
        if (answer := self._asked.get(number)) and not answer.done():
            if isinstance(outcome, Exception):
                answer.set_exception(outcome)
            else:
                answer.set_result(outcome)


def name_of(question: Question[Answer]) -> str:
    return question.__qualname__


class ProcessGoneError(BusyError):
    pass


def process_is_gone() -> ProcessGoneError:
    return ProcessGoneError("unavailable", "one of the server's processes has ended")
