"""One speaker: words or sound go in on the caller's thread, and events come out on the workers'.

    input -> dispatcher -> an output for each language -> its second looks
                                                        -> the voice

Each part is a task with a bounded queue before it, so a slow one delays only what follows it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Protocol, TypedDict, Unpack

from abreast.errors import EngineError, InputError
from abreast.options import Stamp, StreamOptions
from abreast.pipeline.context import RecentSegments
from abreast.pipeline.corrections import checked_source
from abreast.pipeline.dispatcher import Dispatcher
from abreast.pipeline.events import Done, Event, Failed, Flushed, Resumable
from abreast.pipeline.inputs.base import Downstream, Input
from abreast.pipeline.output import Output
from abreast.pipeline.resume import Correct, Resume
from abreast.pipeline.routes import Routes
from abreast.scheduling.scheduler import Scheduler
from abreast.scheduling.tasks import Priority, Steps, Task

Emit = Callable[[Event], None]
"""Called on a worker's thread, so it must be quick."""


class Stamped(TypedDict, total=False):
    """The fields of a `Stamp`, as keywords."""

    start: float | None
    end: float | None
    speaker: str | None


class Voicing(Protocol):
    """Speaks the speaker's translation."""

    def start(self, emit: Emit) -> None: ...

    def take(self, event: Event) -> Event | None:
        """Sees each of the speaker's events, and returns it. It keeps `Done` until all is said."""

    def close(self) -> None: ...


class Stream:
    """No method blocks."""

    _dispatcher: Dispatcher

    def __init__(
        self,
        scheduler: Scheduler,
        source: Input,
        emits: Sequence[Emit],
        routes: Routes,
        options: StreamOptions,
        resume: Resume,
        voice: Voicing | None = None,
    ) -> None:
        """`emits` has a receiver for each route, the speaker's first. The stream releases the routes."""
        self._scheduler, self.input, self._emit_own, self._routes = scheduler, source, emits[0], routes
        self.error: EngineError | InputError | None = None
        """Why it has failed, if it has."""
        self._is_over, self._tasks = False, list[Task]()
        self._voice = voice
        recent = RecentSegments(resume.point.earlier)
        new_output = partial(
            Output,
            scheduler,
            on_progress=lambda: self._dispatcher.note_progress(),
            recent=recent,
            undispatched=lambda: source.backlog,
            second_look=options.takes_second_look,
            first_segment=min((each.segment for each in resume.point.lagging), default=resume.point.segment),
        )
        self._outputs = [new_output(self._emit, committed=resume.deltas), *map(new_output, emits[1:])]
        dispatcher = self._dispatcher = Dispatcher(
            scheduler, source, self._outputs, routes, options, resume.point, recent
        )
        listening = source.listen(Downstream(self._emit, dispatcher.wake, self._prioritize))
        # A listener that is far ahead sleeps until a word is taken.
        dispatcher.task = self._add_task(dispatcher.run(self._wake if listening else lambda: None))
        self._first_task = self._add_task(listening) if listening else dispatcher.task
        for output in self._outputs:
            may_guess = output is self._outputs[0] and not options.drafts
            output.task = self._add_task(output.run(lambda: self.backlog, may_guess))
        if voice:
            voice.start(self._emit)
        for task in self._tasks:
            scheduler.start(task)

    @property
    def backlog(self) -> int:
        """Words and flushes that have yet to be translated."""
        return self.input.backlog + max(len(output.queue) for output in self._outputs)

    @property
    def cache_bytes(self) -> int:
        """What its open segments hold of the attention caches."""
        return sum(chain.cache_bytes for output in self._outputs if (chain := output.translation))

    def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        """Little-endian 16-bit mono samples, cut anywhere."""
        with self._message():
            self.input.add_sound(pcm)

    def send_words(self, words: Iterable[str], final: bool = False, **stamp: Unpack[Stamped]) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        text = words if isinstance(words, str) else " ".join(words)
        with self._message():
            self.input.add_text(f" {text}", True, final, Stamp.of(stamp))

    def send_text(self, text: str, final: bool = False, **stamp: Unpack[Stamped]) -> None:
        """Raw text, cut anywhere. A word is complete at whitespace, `final`, `send_words` or a flush."""
        with self._message():
            self.input.add_text(text, final, final, Stamp.of(stamp))

    def send_partial(self, text: str, **stamp: Unpack[Stamped]) -> None:
        """A recognizer's unstable tail. It replaces the last; `send_words` and `send_text` clear it."""
        with self._message():
            self.input.add_partial(text, Stamp.of(stamp))

    def correct(self, segment: int, source: str, language: str | None = None) -> None:
        """Replace a finished segment's source, or withdraw it with "". `Correction` or `Refused` follows."""
        with self._message():
            self.input.add_correction(Correct(segment, checked_source(source), language))
        self._dispatcher.wake()

    def flush(self, clears: bool = False) -> None:
        """End the open segment, if there is one. `Flushed` follows its output."""
        with self._message():
            self.input.add_flush(Flushed(clears=clears))

    def end(self) -> None:
        """End the open segment and the stream, unless it has ended. `Done` follows all output."""
        with suppress(InputError), self._message():
            self.input.add_flush(Done())
            self.input.has_ended = True

    def count_unreadable(self) -> None:
        """A message that never got here still has its number."""
        with suppress(InputError), self._message():
            pass

    def mark(self) -> None:
        """`Drained` follows all output for the input so far. The segment stays open."""
        self.input.add_mark()
        self._wake()

    def close(self) -> None:
        """Drop unfinished work and free the stream's state."""
        self._is_over = True
        self.input.close()
        for task in self._tasks:
            self._scheduler.cancel(task)
        for output in self._outputs:
            output.looks.close()
        if self._voice:
            self._voice.close()
        self._routes.release()

    def _add_task(self, steps: Steps[None]) -> Task:
        self._tasks.append(Task(steps, lambda error: self._emit(Failed(error))))
        return self._tasks[-1]

    def _wake(self) -> None:
        self._scheduler.wake(self._first_task)

    @contextmanager
    def _message(self) -> Iterator[None]:
        with self.input.message():
            yield
        self._wake()

    def _prioritize(self, priority: Priority) -> None:
        for task in self._tasks:
            task.priority = priority

    def _emit(self, event: Event) -> None:
        """Each of the speaker's events passes here, from whichever task."""
        with self.input.sending:
            if self._is_over:
                return
            event = self.input.stamp(event)
            if not (passed := self._voice.take(event) if self._voice else event):
                return
            event = passed
            if isinstance(event, Resumable) and event.resume:
                event = replace(event, resume=self._dispatcher.complete(event.resume))
            if isinstance(event, Done | Failed):
                self.error = event.error if isinstance(event, Failed) else None
                self.close()
            self._emit_own(event)
