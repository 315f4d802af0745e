"""A stream's drafts: provisional translations of the rest of a segment, made when no other work waits."""

import threading
from collections.abc import Callable
from contextlib import closing, suppress
from itertools import pairwise

from abreast.errors import EngineError
from abreast.pipeline.events import Draft, Event
from abreast.pipeline.route import Route
from abreast.pipeline.translation import Translation, along_route
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import Priority, Steps, Task
from abreast.text.segmenting.segmenter import Read, Segmenter

_MOST_WORDS = 100


class Drafter:
    """One draft runs at a time. Committed input cancels it; a newer partial waits, or none would finish."""

    def __init__(
        self, scheduler: Scheduler, emit: Callable[[Event], None], on_done: Callable[[], None]
    ) -> None:
        self._scheduler, self._emit, self._on_done = scheduler, emit, on_done
        self._lock = threading.Lock()
        self._running: Task | None = None
        self._drafted_tail: list[str] | None = None
        self._shown = ""

    def request(
        self,
        segment: int,
        route: Route,
        translation: Translation | None,
        segmenter: Segmenter,
        tail: list[str],
    ) -> None:
        """Draft the open `translation` and the `tail` after it, unless that is done or a draft is running."""
        if self._running or tail == self._drafted_tail:
            return
        self._drafted_tail, segmenter = tail, segmenter.branch()
        reads = [read for sentence in segmenter.split(tail[:_MOST_WORDS]) for read in sentence]
        reads += segmenter.end("client")
        twin = translation.fork() if translation else None

        def draft() -> Steps[None]:
            text = yield from self._translate(route.for_whole_sentences(is_draft=True), twin, reads)
            with self._lock:
                if self._running is not task:
                    return
                if text or self._shown:
                    self._emit(Draft(segment, text, route.language))
                self._running, self._shown = None, text
            self._on_done()

        # A failed draft is logged, and the stream goes on without it.
        task = self._running = Task(draft(), on_failure=lambda _: None, priority=Priority.DRAFT)
        with suppress(EngineError):  # The engine is closing, and will tell the stream so.
            self._scheduler.start(task)

    def abandon(self) -> None:
        """After this, nothing is emitted for what was requested."""
        with self._lock:
            task, self._running, self._drafted_tail = self._running, None, None
        if task:
            self._scheduler.cancel(task)

    def _translate(self, route: Route, begun: Translation | None, reads: list[Read]) -> Steps[str]:
        parts = []
        for start, end in pairwise([0, *(count for count, read in enumerate(reads, 1) if read.end)]):
            with closing(begun or along_route(route)) as chain:
                parts.append("".join(commit.text for commit in (yield from chain.feed(*reads[start:end]))))
            begun = None
        return " ".join(parts)
