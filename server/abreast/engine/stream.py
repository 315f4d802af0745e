"""One speaker: words go in on the caller's thread, and events come out on a worker's."""

import math
import threading
from collections import deque
from collections.abc import Callable, Iterable
from time import perf_counter
from typing import NamedTuple

from abreast.engine.events import Delta, Done, Event, Failed, Flushed
from abreast.engine.plan import Plan
from abreast.engine.scheduler import Scheduler, Steps, Task, Wait
from abreast.engine.translation import Translation
from abreast.errors import InputError
from abreast.text.segmenter import Read, Reason, Segmenter
from abreast.text.words import WordSplitter


class _Input(NamedTuple):
    word: str | None
    end: Reason | None
    arrived_at: float
    answer: Flushed | Done | None = None


class Stream:
    """No method blocks. `emit` gets each event, and must be quick."""

    def __init__(
        self,
        scheduler: Scheduler,
        plan: Plan,
        segmenter: Segmenter,
        idle_ms: int,
        emit: Callable[[Event], None],
    ) -> None:
        if plan.sees_future:
            raise InputError(
                "invalid_option", f"{plan.model.name} sees the future, so it cannot take a stream"
            )
        self.plan = plan
        self._scheduler, self._segmenter, self._emit = scheduler, segmenter, emit
        self._idle_seconds = idle_ms / 1000 or math.inf

        # The caller's side.
        self._lock = threading.Lock()
        self._splitter = WordSplitter()
        self._inputs: deque[_Input] = deque()
        self._idle_at = math.inf
        self._ended = False

        # The worker's side.
        self._translation: Translation | None = None
        self._segment = self._offset = 0
        self._started_at = 0.0

        self._task = Task(self._run(), on_failure=lambda error: emit(Failed(error)))
        scheduler.start(self._task)

    @property
    def backlog(self) -> int:
        """Words and flushes that the engine has yet to take."""
        return len(self._inputs)

    def send_words(self, words: Iterable[str], final: bool = False) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        words = [words] if isinstance(words, str) else words
        self._send(lambda: self._splitter.add_words(words), final)

    def send_text(self, text: str, final: bool = False) -> None:
        """Raw text, cut anywhere. A word is complete at whitespace, or at any other input."""
        self._send(lambda: self._splitter.add_text(text, final), final)

    def flush(self) -> None:
        """End the open segment, if there is one. `Flushed` follows its output."""
        self._send(lambda: self._splitter.add_words([]), answer=Flushed())

    def end(self) -> None:
        """End the open segment and the stream. `Done` follows all output."""
        self._send(lambda: self._splitter.add_words([]), answer=Done())

    def close(self) -> None:
        """Drop unfinished work and free the stream's state."""
        self._ended = True
        self._scheduler.cancel(self._task)

    def _send(
        self, split: Callable[[], list[str]], final: bool = False, answer: Flushed | Done | None = None
    ) -> None:
        with self._lock:
            if self._ended:
                raise InputError("stream_ended", "the stream has ended and takes no more input")
            words, now = split(), perf_counter()
            self._queue_words(words, now, "client" if final else None)
            if answer or (final and not words):
                self._inputs.append(_Input(None, "client", now, answer))
            self._idle_at = now + self._idle_seconds
            self._ended = isinstance(answer, Done)
        self._scheduler.wake(self._task)

    def _queue_words(self, words: list[str], now: float, end: Reason | None = None) -> None:
        self._inputs.extend(
            _Input(word, end if count == len(words) else None, now) for count, word in enumerate(words, 1)
        )

    def _flush_if_idle(self) -> None:
        with self._lock:
            if (now := perf_counter()) >= self._idle_at:
                self._queue_words(self._splitter.add_words([]), now)
                self._inputs.append(_Input(None, "idle", now))
                self._idle_at = math.inf

    def _run(self) -> Steps[None]:
        try:
            while True:
                while not self._inputs:
                    yield Wait(self._idle_at)
                    self._flush_if_idle()
                word, end, arrived_at, answer = self._inputs.popleft()
                for read in self._segmenter.add(word, end) if word else self._segmenter.end(end or "client"):
                    yield from self._read(read, arrived_at)
                if answer:
                    self._emit(answer)
                if isinstance(answer, Done):
                    return
        finally:
            self._inputs.clear()
            if self._translation:
                self._translation.release()

    def _read(self, read: Read, arrived_at: float) -> Steps[None]:
        if self._translation is None:
            self._translation, self._started_at = Translation(self.plan), arrived_at
        translation = self._translation
        text = yield from translation.read(read)
        words_read = len(translation.source.words)
        if text:
            self._emit(Delta(self._segment, text, words_read, arrived_at, self._started_at))
        if read.end:
            translation.release()
            self._emit(translation.result(self._segment, self._offset, read.end))
            self._translation = None
            self._segment += 1
            self._offset += words_read
