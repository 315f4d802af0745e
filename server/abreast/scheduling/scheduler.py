"""Batches the calls of all tasks, and runs the batches on a few worker threads."""

import logging
import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable
from time import perf_counter
from typing import NamedTuple

from abreast.errors import EngineError
from abreast.scheduling.tasks import TURN, Call, Priority, Runner, Task, Wait

MAX_BATCH_ROWS = 64
MAX_BATCH_COST = 128
_BATCH_TURN_SECONDS = 0.2
"""However many live calls wait, batch work gets a turn this often."""
_LIVE_MEMORY_SECONDS = 1.0
"""For this long after a live call, one worker is kept free for the next word, if any stream still waits."""
_TURNS_SECONDS = 0.01
"""Once turns have taken this long, they go to the back, since there is no end to a long queue of them."""
_REST_FOR_TURNS = 2
"""They hold the interpreter's lock, so beside live work they then rest for this many times as long."""

logger = logging.getLogger(__name__)


class Queued(NamedTuple):
    task: Task
    call: Call
    since: float
    place: int | None = None
    """In the list of calls that the task yielded, if it yielded a list."""


class BatchReport(NamedTuple):
    graph: str
    """The key of the batch's calls, such as `forward_decoder`."""
    waits: list[float]
    """The seconds that each of them spent queued."""
    seconds: float


class Scheduler:
    def __init__(self, workers: int) -> None:
        self.observers: list[Callable[[BatchReport], None]] = []
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        # A task is in one of these three, or else in a worker's hands.
        self._ready: deque[Task] = deque()
        self._sleeping: dict[Task, float] = {}
        self._queues: dict[tuple[Priority, str, Runner], deque[Queued]] = defaultdict(deque)
        """An empty queue is deleted, since its key would keep a model alive."""
        self._next_alarm = math.inf
        self._served_at = dict.fromkeys(Priority, -math.inf)
        self._turns_ended_at = self._turns_rest_until = self._turns_took = 0.0
        self._not_live: set[threading.Thread] = set()
        """The workers that are running batch work or drafts."""
        self._resting = 0
        self._closed = self._has_cancellations = False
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
        with self._lock:
            return self._resting >= len(self._workers) - 1 and not (self._ready or self._queues)

    @property
    def is_idle(self) -> bool:
        """Whether every task is asleep."""
        with self._lock:
            return self._resting == len(self._workers) and not (self._ready or self._queues)

    def start(self, task: Task) -> None:
        with self._lock:
            if self._closed:
                raise EngineError("the engine is closed")
            self._ready.append(task)
            self._changed.notify()

    def wake(self, task: Task) -> None:
        with self._lock:
            if self._sleeping.pop(task, None) is None:
                task.woken = True  # It may be on its way to sleep.
            else:
                self._ready.append(task)
                self._changed.notify()

    def cancel(self, task: Task) -> None:
        """No more of its calls start. Once none is running, a worker closes its generator."""
        # The queues are left to a worker: the garbage collector may call this while one is looking at them.
        with self._lock:
            task.cancelled = True
            self._has_cancellations |= task.unanswered > 0
            self.wake(task)
            self._changed.notify()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._changed.notify_all()
        for worker in self._workers:
            worker.join()
        with self._lock:
            queued = [each.task for queue in self._queues.values() for each in queue]
            unfinished = dict.fromkeys([*self._ready, *self._sleeping, *queued])
            for tasks in (self._ready, self._sleeping, self._queues):
                tasks.clear()
        for task in unfinished:
            _stop(task, EngineError("the engine was closed"))

    def _work(self) -> None:
        while work := self._take():
            started, is_turn = perf_counter(), not isinstance(work, Task) and work[0].call is TURN
            tasks = deque([work] if isinstance(work, Task) else self._run(work))
            del work  # A resting worker must not keep a model alive.
            while tasks:
                self._advance(tasks.popleft())
            if is_turn:
                self._count_turn(started)

    def _count_turn(self, started: float) -> None:
        with self._lock:
            self._turns_took += (now := perf_counter()) - started
            if self._turns_took > _TURNS_SECONDS:
                self._turns_ended_at, self._turns_rest_until = now, now + _REST_FOR_TURNS * self._turns_took
                self._turns_took = 0

    def _take(self) -> Task | list[Queued] | None:
        """A task to start or wake, else a batch of calls; None when closed."""
        worker = threading.current_thread()
        with self._lock:
            self._not_live.discard(worker)
            while not self._closed:
                self._ring_alarms()
                self._withdraw_cancelled()
                if self._ready:
                    return self._ready.popleft()
                if key := self._most_urgent(now := perf_counter()):
                    self._served_at[priority := key[0]] = now
                    if priority is not Priority.LIVE:
                        self._not_live.add(worker)
                    batch = _pop_batch(self._queues[key])
                    if not self._queues[key]:
                        del self._queues[key]
                    if self._queues:
                        self._changed.notify()
                    return batch
                self._resting += 1
                are_resting = self._queues and now < self._turns_rest_until
                until = min(self._next_alarm, self._turns_rest_until if are_resting else math.inf)
                self._changed.wait(None if until == math.inf else until - now)
                self._resting -= 1
            return None

    def _most_urgent(self, now: float) -> tuple[Priority, str, Runner] | None:
        """Within a priority, the queue that has waited longest."""
        keys = list(self._queues)
        if any(key[0] is not Priority.LIVE for key in keys) and self._expects_words(now):
            if 0 < len(self._not_live) == len(self._workers) - 1:
                keys = [key for key in keys if key[0] is Priority.LIVE]
            elif now < self._turns_rest_until:
                keys = [key for key in keys if key[:2] != (Priority.BATCH, TURN.key)]
        due = Priority.BATCH if now - self._served_at[Priority.BATCH] > _BATCH_TURN_SECONDS else None
        return min(keys, key=lambda key: (key[0] is not due, key[0], self._waiting_since(key)), default=None)

    def _expects_words(self, now: float) -> bool:
        was_live = now - self._served_at[Priority.LIVE] < _LIVE_MEMORY_SECONDS
        return was_live and any(task.priority is Priority.LIVE for task in self._sleeping.copy())

    def _waiting_since(self, key: tuple[Priority, str, Runner]) -> float:
        first = self._queues[key][0]
        return max(first.since, self._turns_ended_at) if first.call is TURN else first.since

    def _ring_alarms(self) -> None:
        if (now := perf_counter()) >= self._next_alarm:
            # A copy, since the garbage collector may close a forgotten stream on this very thread.
            for task in [task for task, until in self._sleeping.copy().items() if until <= now]:
                self.wake(task)
            self._next_alarm = min(self._sleeping.values(), default=math.inf)

    def _withdraw_cancelled(self) -> None:
        while self._has_cancellations:
            self._has_cancellations = False
            queues, self._queues = self._queues, defaultdict(deque)
            for key, queue in queues.items():
                for each in queue:
                    if each.task.cancelled:
                        self._ready += self._answered([each])
                    else:
                        self._queues[key].append(each)

    def _run(self, batch: list[Queued]) -> list[Task]:
        """Returns the tasks that now have all their results."""
        started, call = perf_counter(), batch[0].call
        try:
            results = call.runner([each.call.request for each in batch])
            for each, result in zip(batch, [None] * len(batch) if results is None else results, strict=True):
                if each.place is None:
                    each.task.result = result
                else:
                    each.task.result[each.place] = result
        except BaseException as error:
            if len(batch) > 1:  # Only the call at fault need fail.
                return [task for each in batch for task in self._run([each])]
            batch[0].task.error = error
        else:
            for observer in self.observers if call is not TURN else ():
                waits = [started - each.since for each in batch]
                _guarded(observer, BatchReport(call.key, waits, perf_counter() - started))
        with self._lock:
            return self._answered(batch)

    def _answered(self, calls: list[Queued]) -> list[Task]:
        for each in calls:
            each.task.unanswered -= 1
        return list(dict.fromkeys(each.task for each in calls if not each.task.unanswered))

    def _advance(self, task: Task) -> None:
        """Run the task's own code, up to what it next waits for."""
        if task.cancelled or task.error:
            _stop(task, task.error)
            return
        result, task.result, task.unbroken = task.result, None, 0
        try:
            step = task.steps.send(result)
        except StopIteration:
            return
        except BaseException as error:
            _stop(task, error)
            return
        if isinstance(step, Wait) and step.future:
            step.future.add_done_callback(lambda _: self.wake(task))
        with self._lock:
            if not isinstance(step, Wait):
                self._queue(task, step)
            elif task.woken:
                task.woken = False
                self._ready.append(task)
            else:
                self._sleeping[task] = step.until
                self._next_alarm = min(self._next_alarm, step.until)

    def _queue(self, task: Task, step: Call | list[Call]) -> None:
        now = perf_counter()
        if isinstance(step, list):
            task.result = [None] * len(step)
            calls = [Queued(task, call, now, place) for place, call in enumerate(step)]
        else:
            calls = [Queued(task, step, now)]
        if task.cancelled or not calls:
            self._ready.append(task)
            return
        task.unanswered = len(calls)
        priority = Priority.BATCH if step is TURN and task.priority is Priority.LIVE else task.priority
        for each in calls:
            self._queues[priority, each.call.key, each.call.runner].append(each)


def _pop_batch(queue: deque[Queued]) -> list[Queued]:
    batch = [queue.popleft()]
    cost = batch[0].call.cost
    while queue and len(batch) < MAX_BATCH_ROWS and (cost := cost + queue[0].call.cost) <= MAX_BATCH_COST:
        batch.append(queue.popleft())
    return batch


def _stop(task: Task, error: BaseException | None) -> None:
    _guarded(task.steps.close)
    if error is None or task.cancelled:
        return
    if not isinstance(error, EngineError):
        logger.error("A translation failed", exc_info=error)
        error = EngineError(f"the translation failed with {type(error).__name__}; the log has the details")
    _guarded(task.on_failure, error)


def _guarded(callback: Callable[..., object], *arguments: object) -> None:
    """Whatever a caller's code raises, the worker goes on to serve the others."""
    try:
        callback(*arguments)
    except BaseException:
        logger.exception("A callback failed")
