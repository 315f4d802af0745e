"""One speaker: words go in on the caller's thread, and events come out on a worker's."""

from collections.abc import Callable, Iterable

from abreast.engine.drafts import Drafter
from abreast.engine.events import Delta, Done, Event, Failed, Flushed
from abreast.engine.inbox import Inbox
from abreast.engine.plan import Plan
from abreast.engine.scheduler import Scheduler, Steps, Task, Wait
from abreast.engine.translation import Translation
from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.text.segmenter import Read, Segmenter


class Stream:
    """No method blocks. `emit` gets each event, and must be quick."""

    def __init__(
        self,
        scheduler: Scheduler,
        plan: Plan,
        segmenter: Segmenter,
        options: StreamOptions,
        emit: Callable[[Event], None],
    ) -> None:
        if plan.sees_future:
            raise InputError(
                "invalid_option", f"{plan.model.name} sees the future, so it cannot take a stream"
            )
        self.plan = plan
        self._scheduler, self._segmenter, self._emit = scheduler, segmenter, emit
        self._inbox = Inbox(plan.splitter(), options)
        self._drafter = Drafter(scheduler, plan, emit, on_done=self._wake) if options.drafts else None
        self._translation: Translation | None = None
        self._segment = self._offset = 0
        self._started_at, self._has_output = 0.0, False
        self._task = Task(self._run(), on_failure=lambda error: emit(Failed(error)))
        scheduler.start(self._task)

    @property
    def backlog(self) -> int:
        """Words and flushes that the engine has yet to take."""
        return len(self._inbox.waiting)

    def send_words(self, words: Iterable[str], final: bool = False) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        self._inbox.add_words([words] if isinstance(words, str) else words, final)
        self._wake()

    def send_text(self, text: str, final: bool = False) -> None:
        """Raw text, cut anywhere. A word is complete at whitespace, `final`, `send_words` or a flush."""
        self._inbox.add_text(text, final)
        self._wake()

    def send_partial(self, text: str) -> None:
        """A recognizer's unstable tail. It replaces the last; `send_words` and `send_text` clear it."""
        if self._inbox.add_partial(text):
            self._wake()

    def flush(self) -> None:
        """End the open segment, if there is one. `Flushed` follows its output."""
        self._inbox.add_flush(Flushed())
        self._wake()

    def end(self) -> None:
        """End the open segment and the stream. `Done` follows all output."""
        self._inbox.add_flush(Done())
        self._wake()

    def close(self) -> None:
        """Drop unfinished work and free the stream's state."""
        self._inbox.ended = True
        self._scheduler.cancel(self._task)

    def _wake(self) -> None:
        self._scheduler.wake(self._task)

    def _run(self) -> Steps[None]:
        inbox, drafter = self._inbox, self._drafter
        try:
            while True:
                while not inbox.waiting:
                    if drafter:
                        drafter.request(
                            self._segment, self._translation, self._segmenter, inbox.partials.tail
                        )
                    yield Wait(inbox.idle_at)
                    inbox.flush_if_idle()
                if drafter:
                    drafter.abandon()
                word, end, arrived_at, answer = inbox.waiting.popleft()
                for read in self._segmenter.add(word, end) if word else self._segmenter.end(end or "client"):
                    yield from self._read(read, arrived_at)
                if answer:
                    self._emit(answer)
                if isinstance(answer, Done):
                    return
        finally:
            inbox.waiting.clear()
            if drafter:
                drafter.abandon()
            if self._translation:
                self._translation.release()

    def _read(self, read: Read, arrived_at: float) -> Steps[None]:
        if self._translation is None:
            self._translation = Translation(self.plan)
            self._started_at, self._has_output = arrived_at, False
        translation = self._translation
        text = yield from translation.read(read)
        words_read = len(translation.words)
        if text:
            self._emit(
                Delta(self._segment, text, words_read, arrived_at, self._started_at, not self._has_output)
            )
            self._has_output = True
        if read.end:
            translation.release()
            self._emit(translation.result(self._segment, self._offset, read.end))
            self._translation = None
            self._segment += 1
            self._offset += words_read
