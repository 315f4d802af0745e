"""Remembers which of a client's messages held the recent sound, and when each came."""

from bisect import bisect_left, bisect_right
from operator import attrgetter
from typing import NamedTuple

_BYTE = attrgetter("byte")


class Mark(NamedTuple):
    """A replay from `message` on gives the stream's sound from `byte` on."""

    byte: int
    message: int
    arrived_at: float
    half: int | None = None
    """The byte to put before the replay, where a flush came in the middle of a sample."""


class Marks:
    def __init__(self, first: Mark, spacing: int) -> None:
        """Marks are at least `spacing` bytes apart, so that tiny frames take no more memory than others."""
        self._marks, self._spacing, self._floor = [first], spacing, first.byte

    def note_frame(self, mark: Mark) -> None:
        if mark.byte >= self._marks[-1].byte + self._spacing:
            self._marks.append(mark)

    def note_flush(self, after: Mark) -> None:
        """No replay starts before it, or the flush would be answered twice."""
        self._marks.append(after)
        self._floor = after.byte

    def arrival_of(self, byte: int) -> float:
        """When the sound that ends at `byte` came."""
        return self._marks[max(bisect_left(self._marks, byte, key=_BYTE) - 1, 0)].arrived_at

    def move_to(self, byte: int) -> tuple[Mark, int]:
        """The last mark before `byte`, and how many bytes lie between them. Earlier marks are forgotten."""
        self._floor = max(byte, self._floor)
        del self._marks[: bisect_right(self._marks, self._floor, key=_BYTE) - 1]
        return self._marks[0], self._floor - self._marks[0].byte
