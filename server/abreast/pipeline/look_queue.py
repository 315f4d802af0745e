"""One language's second looks. They run in turn, behind live work, and none is dropped for lack of time."""

import threading
from collections.abc import Callable, Container
from contextlib import suppress
from dataclasses import replace
from time import perf_counter

from abreast.errors import EngineError
from abreast.pipeline.events import Event, Segment
from abreast.pipeline.second_look import Look
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Priority, Steps, Task, Wait

MOST_LOOKS = 32
"""With so many waiting, the language's next segment waits too. A channel's history holds more segments."""
_MOST_READS = 600
_URGENT_SHARE = 1 / 4
"""Of those limits. Beyond it, the looks run at the stream's own priority."""
_REPLAY_SECONDS = 2


class LookQueue:
    def __init__(
        self,
        scheduler: Scheduler,
        emit: Callable[[Event], None],
        live_priority: Callable[[], Priority],
        on_progress: Callable[[], None],
    ) -> None:
        self._scheduler, self._emit = scheduler, emit
        self._live_priority, self._on_progress = live_priority, on_progress
        self._lock = threading.RLock()
        self.pending: dict[int, Look] = {}
        """By segment. A look leaves only after its correction is sent."""
        self._running: Task | None = None
        self._held_until = 0.0
        self._is_awaited = self._is_closed = False

    @property
    def is_full(self) -> bool:
        return self._share_taken() >= 1

    def send(self, segment: Segment, look: Look | None) -> None:
        """Both at once, so that the segment's point to resume from has its look."""
        with self._lock:
            if look:
                self.pending[segment.segment] = look
                segment = replace(segment, awaits_look=True)
            self._emit(segment)
            self._held_until = 0
            self._go_on()

    def recover(self, number: int, look: Look) -> None:
        """One that an earlier connection left. It lets the client's replay go first, which may correct it."""
        with self._lock:
            self.pending[number], self._held_until = look, perf_counter() + _REPLAY_SECONDS
            self._go_on()

    def hurry(self) -> None:
        """The client waits for all that are pending."""
        with self._lock:
            self._is_awaited, self._held_until = True, 0
            self._go_on()

    def drop(self, numbers: Container[int]) -> None:
        """A person has changed these segments. After this, nothing is emitted for them."""
        with self._lock:
            if self._running and next(iter(self.pending)) in numbers:
                self._scheduler.cancel(self._running)
                self._running = None
            self.pending = {number: look for number, look in self.pending.items() if number not in numbers}
            self._go_on()
        self._on_progress()

    def close(self) -> None:
        """It takes no lock, since the garbage collector may call it."""
        self._is_closed = True
        if task := self._running:
            self._scheduler.cancel(task)

    def _share_taken(self) -> float:
        looks = self.pending.copy().values()
        return max(len(looks) / MOST_LOOKS, sum(len(look.reads) for look in looks) / _MOST_READS)

    def _is_urgent(self) -> bool:
        return self._is_awaited or self._share_taken() > _URGENT_SHARE

    def _go_on(self) -> None:
        if not self.pending or self._is_closed:
            self._is_awaited = False
            return
        priority = self._live_priority() if self._is_urgent() else Priority.BATCH
        if task := self._running:
            task.priority = priority
            self._scheduler.wake(task)
            return
        number, look = next(iter(self.pending.items()))
        # A look that fails is logged, and the live text stands.
        task = self._running = Task(self._take(number, look), lambda _: self.drop([number]), priority)
        with suppress(EngineError):  # The engine is closing, and will tell the stream so.
            self._scheduler.start(task)

    def _take(self, number: int, look: Look) -> Steps[None]:
        while perf_counter() < self._held_until:
            yield Wait(self._held_until)
        if not self._is_urgent():
            yield TURN
        correction = yield from look.take(number)
        with self._lock:
            if correction and number in self.pending and not self._is_closed:
                self._emit(correction)
            self.drop([number])
