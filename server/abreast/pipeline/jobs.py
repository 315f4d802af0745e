"""Finished texts, whose segments are translated side by side."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count, groupby, islice
from typing import NamedTuple

from abreast.errors import EngineError, InputError
from abreast.pipeline.context import Earlier, as_context
from abreast.pipeline.events import Correction, Segment
from abreast.pipeline.route import Route
from abreast.pipeline.second_look import Look
from abreast.pipeline.translation import Translation
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import TURN, Priority, Steps, Task, wait_for
from abreast.text.segmenting.segmenter import Read, Segmenter
from abreast.text.words import CountedWords

_STARTS_A_TURN = 4
_MOST_WORDS_IF_SHORT = 50

logger = logging.getLogger(__name__)


class _Part(NamedTuple):
    """One segment of a job."""

    text: int
    segment: int
    offset: int
    reads: list[Read]
    earlier: tuple[Future[Segment], ...]
    """The last segments before it in its document, as far as the model has use for them."""
    live: Future[Segment]

    @property
    def words(self) -> int:
        return sum(read.word is not None for read in self.reads)


class Documents(NamedTuple):
    """Which of a job's texts go on from one another, so that context may come from the text before."""

    names: Sequence[object]
    """One for each text. Neighbours with the same name are one document."""
    opening: Sequence[Segment] = ()
    """What came before the first text, in an earlier job."""

    @staticmethod
    def one(texts: Sequence[str], opening: Sequence[Segment] = ()) -> "Documents":
        return Documents([0] * len(texts), opening)


def _parts(
    texts: Sequence[CountedWords], segmenter: Segmenter, documents: Documents | None, context: int
) -> Iterator[_Part]:
    names, opening = documents if documents and context else (range(len(texts)), ())
    runs = [list(run) for _, run in groupby(range(len(texts)), names.__getitem__)]
    # The longest come first, or the last of them would run on alone in batches of one.
    for run in sorted(runs, key=lambda run: -sum(len(texts[text]) for text in run)):
        earlier = deque(map(_settled, () if run[0] else opening), maxlen=context)
        for text in run:
            offset = 0
            for segment, reads in enumerate(segmenter.split(texts[text])):
                yield (item := _Part(text, segment, offset, reads, tuple(earlier), Future()))
                earlier.append(item.live)
                offset += item.words


def _settled(segment: Segment) -> Future[Segment]:
    future = Future[Segment]()
    future.set_result(segment)
    return future


class Job:
    """`future` gives each text's segments. Cancelling it stops the work, begun or not."""

    def __init__(
        self,
        route: Route,
        texts: Sequence[CountedWords],
        segmenter: Segmenter,
        make_chain: Callable[[Route, list[Read], Earlier], Translation],
        second_look: bool = False,
        documents: Documents | None = None,
    ) -> None:
        """`make_chain` is called for each segment, with all of its reads and its context."""
        self.route, self.make_chain, self.second_look = route, make_chain, second_look
        self.corrected = 0
        """How many segments a second look has changed. Their `delays` are still the live text's."""
        self.future: Future[list[list[Segment]]] = Future()
        self.cost = max((hop.backend.capabilities.hypotheses for hop in route.hops), default=1)
        """The slots that each of its segments takes."""
        self.waiting = _parts(texts, segmenter, documents, route.context_segments)
        """Cut as they are needed, so that a large job does not hold up the interpreter."""
        self.words = self.words_left = sum(map(len, texts))
        self.priority = Priority.SHORT if self.words * self.cost <= _MOST_WORDS_IF_SHORT else Priority.BATCH
        self._results: list[list[Segment]] = [[] for _ in texts]
        if not self.words:
            self.future.set_result(self._results)

    def result(self, on_progress: Callable[[float], None] = lambda share: None) -> list[list[Segment]]:
        """Block until all is done. A caller that is interrupted cancels the rest."""
        try:
            # `wait` never counts a future as done that was cancelled outside an executor.
            while wait([self.future], timeout=0.25).not_done and not self.future.cancelled():
                on_progress(1 - self.words_left / self.words)
            return self.future.result()
        finally:
            self.future.cancel()

    def translate(self, item: _Part) -> Steps[tuple[Segment, Correction | None]]:
        earlier = yield from self._context_of(item)
        with closing(self.make_chain(self.route, item.reads, earlier)) as chain:
            commit = (yield from chain.feed(*item.reads))[-1]
            reviews = chain.reviews() if self.second_look else []
        segment = commit.segment
        assert segment
        if commit.problem:  # A request can be sent again, and half of an answer is of no use to it.
            self.fail(commit.problem)
            return segment, None
        item.live.set_result(segment)
        look = Look(self.route, item.reads, earlier, segment, reviews)
        return segment, (yield from look.take(item.segment))

    def _context_of(self, item: _Part) -> Steps[Earlier]:
        """Only a segment that wants it waits. Those before it have been started already."""
        segments = []
        if item.earlier and self.route.wants_context([x.word for x in item.reads if x.word]):
            for each in item.earlier:
                segments.append((yield from wait_for(each)))
        return as_context(segments)

    def record(self, item: _Part, segment: Segment, correction: Correction | None) -> None:
        if correction:
            segment = replace(segment, text=correction.text, warnings=correction.warnings)
            self.corrected += 1
        language = self.route.pair.source if self.route.is_detected else None
        self._results[item.text].append(
            replace(segment, segment=item.segment, offset=item.offset, source_language=language)
        )
        self.words_left -= item.words
        if not self.words_left:
            with suppress(InvalidStateError):  # Cancelled at the last moment.
                self.future.set_result(
                    [sorted(each, key=lambda done: done.segment) for each in self._results]
                )

    def fail(self, error: EngineError | InputError) -> None:
        with suppress(InvalidStateError):
            self.future.set_exception(error)


class JobQueue:
    """Keeps about `slots` hypotheses in the scheduler, which bounds memory. Jobs get equal shares of them."""

    def __init__(self, scheduler: Scheduler, slots: int) -> None:
        self._scheduler, self._slots = scheduler, slots
        self._jobs: dict[Job, None] = {}
        """Those with segments left to start, the one that has waited longest first."""
        self._running: dict[Job, set[Task]] = {}
        self._taken = 0
        self._lock = threading.RLock()  # A future's callbacks may submit.
        self._cutting = threading.Lock()
        """Cutting a segment may run a model, so only workers take this lock."""

    def submit(self, job: Job) -> None:
        with self._lock:
            self._jobs[job], self._running[job] = None, set()
        job.future.add_done_callback(lambda _: self._forget(job))
        self._refill_soon(job.priority)

    def _refill_soon(self, priority: Priority = Priority.BATCH) -> None:
        def refill() -> Steps[None]:
            yield TURN
            yield from self._refill()

        self._begin(Task(refill(), self._fail_waiting, priority))

    def _refill(self) -> Steps[None]:
        for started in count(1):
            with self._cutting:
                if not (job := self._next_job()):
                    return
                self._start_segment(job)
            if not started % _STARTS_A_TURN:
                yield TURN

    def _next_job(self) -> Job | None:
        """A job with nothing running need not wait for the others' slow segments to end."""
        with self._lock:
            job = min(islice(self._jobs, self._slots), key=self._share_of, default=None)
            if job and self._taken < self._slots * (1 if self._running[job] else 2):
                self._jobs[job] = self._jobs.pop(job)
                return job
            return None

    def _share_of(self, job: Job) -> int:
        return job.cost * len(self._running[job])

    def _start_segment(self, job: Job) -> None:
        def translate(item: _Part) -> Steps[None]:
            yield TURN  # Its words may need no model, and the next segment's neither.
            result = yield from job.translate(item)
            with self._lock:
                if job in self._running:
                    self._running[job].remove(task)
                    self._taken -= job.cost
                    job.record(item, *result)
            yield from self._refill()

        try:
            item = next(job.waiting, None)
        except Exception:
            logger.exception("A text could not be cut into segments")
            job.fail(EngineError("the text could not be cut into segments; the log has the details"))
            return
        with self._lock:
            if not item:
                self._jobs.pop(job, None)
            elif job in self._running:
                self._running[job].add(task := Task(translate(item), job.fail, job.priority))
                self._taken += job.cost
                self._begin(task)

    def _begin(self, task: Task) -> None:
        try:
            self._scheduler.start(task)
        except EngineError as error:  # The engine is closed.
            task.on_failure(error)
            self._fail_waiting(error)

    def _fail_waiting(self, error: EngineError) -> None:
        with self._lock:
            waiting, self._jobs = self._jobs, {}
        for job in waiting:
            job.fail(error)

    def _forget(self, job: Job) -> None:
        """A job that was cancelled, or failed, gives up its slots at once."""
        with self._lock:
            self._jobs.pop(job, None)
            tasks = self._running.pop(job)
            self._taken -= job.cost * len(tasks)
        for task in tasks:
            self._scheduler.cancel(task)
        if tasks and self._jobs:
            self._refill_soon()
