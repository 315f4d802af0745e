"""Work that grows with what a client sends, which must not hold up the event loop or the interpreter."""

import asyncio
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from abreast.scheduling.clock import work_clock

SMALL = 2 << 10
"""In bytes or characters, as is `_LARGE`. Up to this size, a thread would cost more than the work."""
_LARGE = 64 << 10
_REST_FOR_WORK = 4
"""With more, a client that has hung up is noticed over a second late."""
_SLICE_SECONDS = 0.02

Result = TypeVar("Result")


class Bulk:
    """Large work shares one thread. While anyone speaks, that thread rests for most of the time."""

    def __init__(self, has_speakers: Callable[[], bool]) -> None:
        self._has_speakers, self._rested_at = has_speakers, 0.0
        self._thread = ThreadPoolExecutor(1, "abreast-bulk")

    async def run(self, size: int, work: Callable[[], Result]) -> Result:
        return work() if size <= SMALL else await self.in_thread(size, work)

    async def in_thread(self, size: int, work: Callable[[], Result]) -> Result:
        """Never on the event loop, however small."""
        if size <= _LARGE:
            return await asyncio.to_thread(work)
        return await asyncio.wrap_future(self._thread.submit(self._paced, work, self._has_speakers()))

    async def collect(self, size: int, items: Iterable[Result]) -> list[Result]:
        """Draw on a lazy `items` in short slices, so that others get turns and a cancellation ends it."""
        collected: list[Result] = []
        remaining = iter(items)
        while await self.in_thread(size, lambda: _draw(remaining, collected)):
            pass
        return collected

    def _paced(self, work: Callable[[], Result], must_rest: bool) -> Result:
        time.sleep(max(0, self._rested_at - time.monotonic()))
        clock = work_clock()
        started = clock()
        try:
            return work()
        finally:
            self._rested_at = time.monotonic() + must_rest * _REST_FOR_WORK * (clock() - started)


def _draw(items: Iterator[Result], collected: list[Result]) -> bool:
    """Returns whether there may be more."""
    until = time.monotonic() + _SLICE_SECONDS
    for item in items:
        collected.append(item)
        if time.monotonic() > until:
            return True
    return False
