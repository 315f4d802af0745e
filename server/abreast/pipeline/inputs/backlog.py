"""The items that a stream has yet to take. A long message's are made only as they are taken."""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

from abreast.pipeline.events import Done, Drained, Flushed
from abreast.pipeline.resume import Correct, ResumePoint, Said
from abreast.pipeline.timing import Spread
from abreast.text.segmenting.partials import Revision
from abreast.text.segmenting.segmenter import Reason

Answer = Flushed | Done | Drained


class Item(NamedTuple):
    """A word, the end of a segment, both, or a change."""

    word: str | None
    end: Reason | None
    answer: Answer | None
    arrived_at: float
    message_place: ResumePoint
    number: int
    """Among its message's items."""
    said: Said | None = None
    change: Correct | Revision | None = None
    """Of words that came before."""
    language: str | None = None
    """If a recognizer detected it."""

    @property
    def place(self) -> ResumePoint:
        """From where a replay gives this item and all after it."""
        return replace(self.message_place, skip=self.number)


@dataclass(slots=True)
class WordRun:
    """The items for `words[skip:]`. `end` goes with the last."""

    words: list[str]
    skip: int
    end: Reason | None
    arrived_at: float
    message_place: ResumePoint
    first_number: int
    said: Spread
    first_said: int
    """The place of `words[0]` in `said`."""

    def __len__(self) -> int:
        return len(self.words) - self.skip

    def __getitem__(self, index: int) -> Item:
        index += self.skip
        end, number = self.end if index + 1 == len(self.words) else None, self.first_number + index
        said = self.said[self.first_said + index]
        return Item(self.words[index], end, None, self.arrived_at, self.message_place, number, said)


Part = WordRun | tuple[Item]


class Backlog:
    """One thread may add while another takes."""

    def __init__(self) -> None:
        self._parts: deque[Part] = deque()
        self._added = self._taken = self._at = 0

    def __len__(self) -> int:
        return max(0, self._added - self._taken)

    def add(self, part: Part) -> None:
        self._parts.append(part)
        self._added += len(part)

    def peek(self) -> Item:
        return self._parts[0][self._at]

    def take(self) -> Item:
        taken, self._at = self.peek(), self._at + 1
        if self._at == len(self._parts[0]):
            self._parts.popleft()
            self._at = 0
        self._taken += 1
        return taken

    def clear(self) -> None:
        self._parts.clear()
        self._taken, self._at = self._added, 0
