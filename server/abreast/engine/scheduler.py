"""Batches the graph calls of all streams and requests, on one worker thread per core.

A task is a generator that reads like sequential code. It yields a call, and is resumed with the
result once a batch has run it. It yields `Wait` when it has no input.
"""

import logging
import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Generator
from dataclasses import dataclass
from enum import IntEnum
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from abreast.errors import EngineError
from abreast_models.runtime import Call, Encode, Network

MAX_BATCH_ROWS = 32
MAX_BATCH_PIECES = 128
_BATCH_TURN_SECONDS = 0.2
"""However many live calls wait, batch work gets a turn this often."""
_LIVE_MEMORY_SECONDS = 1.0
"""For this long after a live call, one worker is kept free of other work, ready for the next word."""

logger = logging.getLogger(__name__)


class Wait(NamedTuple):
    """Sleep until `Scheduler.wake`, or until this time on `perf_counter`'s clock."""

    until: float = math.inf


Result = TypeVar("Result")
Steps = Generator[Call | Wait, Any, Result]


class Priority(IntEnum):
    LIVE = 0
    BATCH = 1
    DRAFT = 2


@dataclass(eq=False, slots=True)
class Task:
    steps: Steps[None]
    on_failure: Callable[[EngineError], None]
    priority: Priority = Priority.LIVE
    woken: bool = False
    cancelled: bool = False


class Queued(NamedTuple):
    task: Task
    call: Call
    since: float


class BatchReport(NamedTuple):
    graph: str
    """Such as `forward_decoder`."""
    waits: list[float]
    """The seconds that each of the batch's calls spent queued."""
    seconds: float


class Scheduler:
    def __init__(self, workers: int) -> None:
        self.observers: list[Callable[[BatchReport], None]] = []
        self._changed = threading.Condition()
        # A task is in one of these three, or else in a worker's hands.
        self._ready: deque[Task] = deque()
        self._queues: dict[tuple[Network, type, Priority], deque[Queued]] = defaultdict(deque)
        self._sleeping: dict[Task, float] = {}
        self._next_alarm = math.inf
        self._served_at = dict.fromkeys(Priority, -math.inf)
        self._not_live: set[threading.Thread] = set()
        """The workers that are running batch work or drafts."""
        self._resting = 0
        self._closed = False
        self._workers = [
            threading.Thread(target=self._work, name=f"abreast-worker-{index}", daemon=True)
            for index in range(workers)
        ]
        for worker in self._workers:
            worker.start()

    @property
    def is_running(self) -> bool:
        return not self._closed and all(worker.is_alive() for worker in self._workers)

    @property
    def is_quiet(self) -> bool:
        """Asked by a task: whether it is the only one with anything to do."""
        with self._changed:
            return self._resting >= len(self._workers) - 1 and not (self._ready or any(self._queues.values()))

    def start(self, task: Task) -> None:
        with self._changed:
            if self._closed:
                raise EngineError("the engine is closed")
            self._ready.append(task)
            self._changed.notify()

    def wake(self, task: Task) -> None:
        with self._changed:
            if self._sleeping.pop(task, None) is None:
                task.woken = True  # It may be on its way to sleep.
            else:
                self._ready.append(task)
                self._changed.notify()

    def cancel(self, task: Task) -> None:
        """A worker closes the task's generator, which frees its state, before it costs another call."""
        with self._changed:
            task.cancelled = True
            # A draft's call might otherwise wait, and hold its state, for as long as we are busy.
            if task.priority is Priority.DRAFT:
                for queue in self._queues.values():
                    for queued in [each for each in queue if each.task is task]:
                        queue.remove(queued)
                        self._ready.append(task)
                        self._changed.notify()
            self.wake(task)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()
        with self._changed:
            unfinished = [
                *self._ready,
                *self._sleeping,
                *(q.task for queue in self._queues.values() for q in queue),
            ]
            for tasks in (self._ready, self._sleeping, self._queues):
                tasks.clear()
        for task in unfinished:
            _fail(task, EngineError("the engine was closed"))

    def _work(self) -> None:
        while work := self._take():
            if isinstance(work, Task):
                self._advance(work, None)
            else:
                self._run(work)

    def _take(self) -> Task | list[Queued] | None:
        """A task to start or wake, else a batch of calls; None when closed."""
        worker = threading.current_thread()
        with self._changed:
            self._not_live.discard(worker)
            while not self._closed:
                self._ring_alarms()
                if self._ready:
                    return self._ready.popleft()
                if queue := self._most_urgent(now := perf_counter()):
                    priority = queue[0].task.priority
                    self._served_at[priority] = now
                    if priority is not Priority.LIVE:
                        self._not_live.add(worker)
                    batch = _pop_batch(queue)
                    if any(self._queues.values()):
                        self._changed.notify()
                    return batch
                self._resting += 1
                self._changed.wait(
                    None if self._next_alarm == math.inf else self._next_alarm - perf_counter()
                )
                self._resting -= 1
            return None

    def _most_urgent(self, now: float) -> deque[Queued] | None:
        """Within a priority, the queue that has waited longest."""
        is_last_free = 0 < len(self._not_live) == len(self._workers) - 1
        live_only = is_last_free and now - self._served_at[Priority.LIVE] < _LIVE_MEMORY_SECONDS
        batch_is_due = now - self._served_at[Priority.BATCH] > _BATCH_TURN_SECONDS

        def urgency(queue: deque[Queued]) -> tuple[int, float]:
            priority = queue[0].task.priority
            return -1 if priority is Priority.BATCH and batch_is_due else priority, queue[0].since

        queues = [
            queue
            for (_, _, priority), queue in self._queues.items()
            if queue and (priority is Priority.LIVE or not live_only)
        ]
        return min(queues, key=urgency, default=None)

    def _ring_alarms(self) -> None:
        if (now := perf_counter()) >= self._next_alarm:
            # A copy, since the garbage collector may close a forgotten stream on this very thread.
            for task in [task for task, until in self._sleeping.copy().items() if until <= now]:
                self.wake(task)
            self._next_alarm = min(self._sleeping.values(), default=math.inf)

    def _run(self, batch: list[Queued]) -> None:
        live = []
        for queued in batch:
            if queued.task.cancelled:
                queued.task.steps.close()
            else:
                live.append(queued)
        if not live:
            return
        started = perf_counter()
        try:
            graph, results = _execute([queued.call for queued in live])
        except Exception as error:
            if len(live) == 1:
                _fail(live[0].task, error)
                return
            for queued in live:  # Calls can be repeated, so only the one at fault need fail.
                self._run([queued])
            return
        for observer in self.observers:
            observer(
                BatchReport(graph, [started - queued.since for queued in live], perf_counter() - started)
            )
        for queued, result in zip(live, results, strict=True):
            self._advance(queued.task, result)

    def _advance(self, task: Task, result: object) -> None:
        if task.cancelled:
            task.steps.close()
            return
        try:
            step = task.steps.send(result)
        except StopIteration:
            return
        except Exception as error:
            _fail(task, error)
            return
        with self._changed:
            if not isinstance(step, Wait):
                self._queues[step.state.network, type(step), task.priority].append(
                    Queued(task, step, perf_counter())
                )
            elif task.woken:
                task.woken = False
                self._ready.append(task)
            else:
                self._sleeping[task] = step.until
                self._next_alarm = min(self._next_alarm, step.until)


def _pop_batch(queue: deque[Queued]) -> list[Queued]:
    batch = [queue.popleft()]
    pieces = len(batch[0].call.pieces)
    while (
        queue
        and len(batch) < MAX_BATCH_ROWS
        and (pieces := pieces + len(queue[0].call.pieces)) <= MAX_BATCH_PIECES
    ):
        batch.append(queue.popleft())
    return batch


def _execute(calls: list[Any]) -> tuple[str, list[Any]]:
    network = calls[0].state.network
    if isinstance(calls[0], Encode):
        network.encode(calls)
        return f"{network.direction}_encoder", [None] * len(calls)
    return f"{network.direction}_decoder", network.decode(calls)


def _fail(task: Task, error: Exception) -> None:
    task.steps.close()
    if not isinstance(error, EngineError):
        logger.error("A translation failed", exc_info=error)
        error = EngineError(f"the translation failed with {type(error).__name__}; the log has the details")
    task.on_failure(error)
