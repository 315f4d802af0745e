"""What is in use of the server's limits, in memory that all of its processes share.

Each process writes only its own row, so there is no lock for one of them to hold when it dies.
"""

import math
import mmap
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum, auto
from time import monotonic

from abreast.errors import BusyError

_BYTES_A_CELL = 8
_ROUNDING_SECONDS = 1e-4


class Figure(IntEnum):
    STREAMS = 0
    VIEWERS = auto()
    UPLOADS = auto()
    SPOKEN_TEXTS = auto()
    QUEUED_CHARACTERS = auto()
    WORK = auto()
    """Streams and requests that a drain waits for."""
    SPEAKING = auto()
    """In speakers, as are the next two."""
    OPENING = auto()
    CAPACITY = auto()
    OPENING_STREAMS = auto()
    CACHE_BYTES = auto()
    READY = auto()
    REPORTED_AT = auto()
    STREAMS_OF_KEY = auto()
    """Of the first key. The other keys' follow it."""


class Usage:
    def __init__(self, keys: int = 0, processes: int = 1) -> None:
        self.rows = [_shared_cells(len(Figure) + keys) for _ in range(processes)]
        self.own = self.rows[0]
        # These outlive any process, so all write to them. Two that do so within nanoseconds lose one count.
        self._refilled_at, self._billed = _shared_cells(1 + keys), _shared_cells(1)

    def total(self, figure: int) -> float:
        return sum(row[figure] for row in self.rows)

    def clear(self, process: int) -> None:
        """It has ended, and holds nothing any more."""
        for figure in range(len(row := self.rows[process])):
            row[figure] = 0.0

    @contextmanager
    def counting(self, figure: int, amount: int = 1) -> Iterator[None]:
        self.own[figure] += amount
        try:
            yield
        finally:
            self.own[figure] -= amount

    @contextmanager
    def within(
        self, figure: int, limit: int, refusal: Callable[[], BusyError], amount: int = 1
    ) -> Iterator[None]:
        """It counts before it looks, so that two processes cannot both take the last place."""
        with self.counting(figure, amount):
            if self.total(figure) > limit:
                raise refusal()
            yield

    def count_request(self, key: int, limit: int) -> None:
        """A token bucket of a minute's requests for each key, kept as the time when it will be full."""
        now, seconds = monotonic(), 60 / limit
        if self._refilled_at[key] < now:
            self._refilled_at[key] = now
        if (wait := self._refilled_at[key] - now - (60 - seconds)) > _ROUNDING_SECONDS:
            raise BusyError("rate_limited", f"a key may make {limit} requests a minute", math.ceil(wait))
        self._refilled_at[key] += seconds

    def bill(self, characters: int = 0) -> int:
        """Returns how many there have been since the server started."""
        self._billed[0] += characters
        return int(self._billed[0])


def _shared_cells(count: int) -> "memoryview[float]":
    """The map has no name, so only a process that is forked from this one can reach it."""
    return memoryview(mmap.mmap(-1, count * _BYTES_A_CELL)).cast("d")
