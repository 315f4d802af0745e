"""Stopping in good order: refuse new work, let open work end, and then send the rest elsewhere."""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import NoReturn

from abreast.api.operations.usage import Figure, Usage
from abreast.errors import BusyError


class Drain:
    def __init__(self, usage: Usage) -> None:
        self._usage, self.has_begun = usage, False
        self._is_over = False
        self._waiting: set[asyncio.Future[None]] = set()

    def require_open(self) -> None:
        if self.has_begun:
            raise _restarting()

    async def deadline(self, is_work: bool = True) -> NoReturn:
        """Every connection runs this beside its own tasks. A viewer is not work: no one waits for it."""
        future = asyncio.get_running_loop().create_future()
        self._waiting.add(future)
        try:
            if not self._is_over:
                with self._usage.counting(Figure.WORK, is_work):
                    await future
        finally:
            self._waiting.remove(future)
        raise _restarting()

    async def run(self, seconds: float, must_hurry: Callable[[], bool]) -> None:
        """It waits for the other processes' work too, since their speakers may have viewers here."""
        self.has_begun, until = True, monotonic() + seconds
        while self._usage.total(Figure.WORK) and monotonic() < until and not must_hurry():
            await asyncio.sleep(0.05)
        self._is_over = True
        if self._waiting:
            for future in self._waiting:
                if not future.done():
                    future.set_result(None)
            await asyncio.sleep(0.25)  # For each to say why it closes, before uvicorn does so without a word.


def _restarting() -> BusyError:
    return BusyError("restarting", "the server is stopping: connect again", retry_after=0)
