"""The items that a stream has yet to take. A long message's are made only as they are taken."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from abreast.pipeline.events import Done, Drained, Flushed
from abreast.pipeline.resume import Correct, ResumePoint, Said
from abreast.text.segmenting.partials import Revision
from abreast.text.segmenting.segmenter import Reason

Answer = Flushed | Done | Drained


class Item(NamedTuple):
    """A word, the end of a segment, both, or a change."""

    arrived_at: float
    word: str | None = None
    end: Reason | None = None
    said: Said | None = None
    message_place: ResumePoint = ResumePoint()
    number: int = 0
    """Among its message's items."""
    answer: Answer | None = None
    change: Correct | Revision | None = None
    """Of words that came before."""
    language: str | None = None
    """If a recognizer detected it."""

    @property
    def place(self) -> ResumePoint:
        """From where a replay gives this item and all after it."""
        return replace(self.message_place, skip=self.number)


class Backlog:
    """One thread may add and publish while another takes."""

    def __init__(self) -> None:
        self._parts: deque[Iterator[Item]] = deque()
        self._first: Item | None = None
        self._added = self._taken = 0
        self._published = 0, ResumePoint()

    def __len__(self) -> int:
        return self._published[0] - self._taken

    def add(self, items: Iterable[Item], count: int = 1) -> None:
        self._parts.append(iter(items))
        self._added += count

    def publish(self, next_place: ResumePoint) -> None:
        """Let all that was added be taken. A replay from `next_place` gives what follows it."""
        self._published = self._added, next_place

    def next_place(self) -> ResumePoint:
        """From where a replay gives all that has not been taken."""
        count, place = self._published
        return self._peek().place if count > self._taken else place

    def take(self) -> Item:
        item, self._first = self._peek(), None
        self._taken += 1
        return item

    def clear(self) -> None:
        self._parts.clear()
        self._taken = self._published[0]

    def _peek(self) -> Item:
        while not (item := self._first or next(self._parts[0], None)):
            self._parts.popleft()
        self._first = item
        return item
