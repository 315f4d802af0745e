"""Cuts a stream's words into segments, and notes from where a client could resume after each."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from abreast.pipeline.chain import Stage
from abreast.pipeline.inputs.backlog import Item
from abreast.pipeline.resume import ResumePoint, Said
from abreast.pipeline.revisions import Reviser
from abreast.scheduling.tasks import Events
from abreast.text.segmenting.partials import Revision
from abreast.text.segmenting.segmenter import Read, Segmenter


class StreamRead(NamedTuple):
    """A read, with its place in the stream."""

    read: Read
    segment: int
    offset: int
    arrived_at: float
    resume: ResumePoint | None = None
    """If it ends its segment."""
    language: str | None = None
    """If it was detected, by a recognizer or by the next stage."""
    said: tuple[Said, ...] = ()
    """If it ends its segment, the times of all its words."""


class SegmentStage(Stage[Item, StreamRead]):
    def __init__(
        self,
        segmenter: Segmenter,
        start: ResumePoint,
        next_place: Callable[[], ResumePoint],
        reviser: Reviser | None = None,
    ) -> None:
        self.segmenter, self._next_place, self._reviser = segmenter, next_place, reviser
        self._said: list[Said] = []
        self._language: str | None = None
        self.number, self._offset, self._words = start.segment, start.offset, 0
        self._held: deque[Item] = deque()
        """The words that the segmenter has taken and not yet let through."""

    def take(self, event: Item) -> Events[StreamRead]:
        if self._reviser and event.word:
            self._reviser.add(event.word)
        elif self._reviser and isinstance(event.change, Revision):
            self._reviser.revise(event.change)
        if event.word:
            self._held.append(event)
            reads = self.segmenter.add(event.word, event.end)
        else:
            reads = self.segmenter.end(event.end) if event.end else []
        for read in reads:
            if read.word:
                word = self._held.popleft()
                self._said += filter(None, [word.said])
                self._language = self._language if self._words else word.language
                self._words += 1
            placed = StreamRead(read, self.number, self._offset, event.arrived_at, language=self._language)
            if read.end:
                if self._reviser:
                    self._reviser.finish(self.number, range(self._offset, self._offset + self._words))
                self.number, self._offset, self._words = self.number + 1, self._offset + self._words, 0
                # The end may have been shown by the next segment's first words, or by a flush.
                again = self._held[0] if self._held else None if read.word else event
                placed = placed._replace(resume=self.resume_point(again), said=tuple(self._said))
                self._said.clear()
            yield placed

    def resume_point(self, first: Item | None = None) -> ResumePoint:
        """From where a replay gives `first`, or else the next input, and all after it."""
        point = replace(
            first.place if first else self._next_place(), segment=self.number, offset=self._offset
        )
        return replace(point, unsettled=self._reviser.unsettled(point)) if self._reviser else point
