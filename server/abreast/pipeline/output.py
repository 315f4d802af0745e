"""One target language of a stream. It has a task of its own, so a slow model delays no other language."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from abreast.decoding.interface import Unread
from abreast.pipeline.context import Earlier, RecentSegments
from abreast.pipeline.events import Delta, Event, Refused
from abreast.pipeline.look_queue import LookQueue
from abreast.pipeline.resume import Committed
from abreast.pipeline.route import Route
from abreast.pipeline.second_look import Look
from abreast.pipeline.stages.commit import Commit, merged
from abreast.pipeline.stages.segment import StreamRead
from abreast.pipeline.stages.share import SharedHop
from abreast.pipeline.translation import Translation, along_route
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Steps, Task, Wait
from abreast.text.segmenting.segmenter import Read
from abreast.text.words import continues_word

_FEW_ITEMS = 4
"""So many of the input's may all be marks, flushes and held words, which no read will come of."""


class RoutedRead(NamedTuple):
    placed: StreamRead
    route: Route
    shared: SharedHop | None


class Output:
    task: Task

    def __init__(
        self,
        scheduler: Scheduler,
        emit: Callable[[Event], None],
        on_progress: Callable[[], None],
        recent: RecentSegments,
        undispatched: Callable[[], int],
        second_look: bool,
        first_segment: int,
        committed: Sequence[Committed] = (),
    ) -> None:
        """`committed` is what a client that resumes already has of the first segment."""
        self._scheduler, self.emit, self._on_progress = scheduler, emit, on_progress
        self.looks = LookQueue(scheduler, emit, lambda: self.task.priority, self._note_look)
        self._second_look = second_look
        self.queue: deque[RoutedRead | Event] = deque()
        """An item leaves once it is dealt with. An event is sent on in its turn."""
        self.translation: Translation | None = None
        """The open segment's."""
        self.finished = first_segment
        """The number of the first segment that it has yet to send."""
        self._recent, self._undispatched = recent, undispatched
        self._earlier: Earlier = ()
        self._deltas, self._started_at = len(committed), 0.0
        self._committed = committed
        self._reads: list[Read] = []
        self._remade = ""

    @property
    def is_catching_up(self) -> bool:
        return bool(self._committed)

    def put(self, item: RoutedRead | Event) -> None:
        self.queue.append(item)
        self._scheduler.wake(self.task)

    def run(self, backlog: Callable[[], int], may_guess: bool) -> Steps[None]:
        queue, task = self.queue, self.task
        try:
            while True:
                while not queue:
                    if not (may_guess and (yield from self._guess(backlog))) and not queue:
                        unbroken = task.unbroken
                        yield Wait()
                        task.unbroken = unbroken if backlog() > 1 else 0  # A flood comes in small portions.
                if isinstance(item := queue[0], RoutedRead):
                    if task.must_give_way(item.placed.read.word, backlog):
                        yield TURN
                    yield from self._read(*item)
                else:
                    self.emit(item)
                queue.popleft()
                self._on_progress()
        finally:
            self._close_translation()

    def _note_look(self) -> None:
        self._scheduler.wake(self.task)
        self._on_progress()

    def _guess(self, backlog: Callable[[], int]) -> Steps[bool]:
        if self.translation and not backlog() and self._scheduler.is_quiet:
            return (yield from self.translation.guess())
        return False

    def _read(self, placed: StreamRead, route: Route, shared: SharedHop | None) -> Steps[None]:
        read, number, offset, arrived_at, resume, language, said = placed
        if self.translation is None:
            while self.looks.is_full:
                yield Wait()
            shared = None if self._committed else shared  # It may have to start again, by itself.
            self._earlier = self._recent.before(route, number)
            self.translation = along_route(
                route, warn=True, earlier=self._earlier, shared=shared, unread=self._unread
            )
            self._started_at, self._reads = arrived_at, []
        self._reads.append(read)
        commit = merged((yield from self.translation.feed(read)))
        if self._committed:
            commit = yield from self._catch_up(read, commit, route)
        if commit.text:
            times = arrived_at, self._started_at
            self.emit(Delta(number, commit.text, commit.read, *times, self._deltas, route.language))
            self._deltas += 1
        if segment := commit.segment:
            reviews = self.translation.reviews() if self._second_look else []
            is_looked_at = reviews or route.reviewer
            look = Look(route, self._reads, self._earlier, segment, reviews) if is_looked_at else None
            self._close_translation()
            self._deltas = 0
            if problem := route.problem or commit.problem:
                self.emit(Refused(problem, number))
            segment = replace(segment, segment=number, offset=offset, resume=resume, source_language=language)
            if route.is_a_turn:
                segment = replace(segment, source_language=route.pair.source, language=route.language)
            self._recent.add(route, segment)
            self.looks.send(segment.timed(said), look)
            self.finished = number + 1

    def _unread(self) -> Unread:
        later = [item.placed.read for item in self.queue.copy() if isinstance(item, RoutedRead)][1:]
        if any(read.end for read in later):
            return "end"
        return "words" if later or self._undispatched() > _FEW_ITEMS else "nothing"

    def _catch_up(self, read: Read, commit: Commit, route: Route) -> Steps[Commit]:
        """The same words make the same text again. Return only what the client lacks."""
        self._remade += commit.text
        committed, remade = self._committed, self._remade
        delivered = "".join(delta.text for delta in committed)
        if remade.startswith(delivered) and not continues_word(delivered, remade[len(delivered) :]):
            self._committed = ()
            return commit._replace(text=remade[len(delivered) :])
        if delivered.startswith(remade) and not read.end and commit.read <= committed[-1].read:
            return commit._replace(text="")
        # Another bundle or processor wrote the committed text. It stands, and we go on from it.
        self._close_translation()
        self._committed = ()
        self.translation = along_route(
            route, warn=True, committed=committed, earlier=self._earlier, unread=self._unread
        )
        return merged((yield from self.translation.feed(*self._reads)))

    def _close_translation(self) -> None:
        if self.translation:
            self.translation.close()
        self.translation = None
