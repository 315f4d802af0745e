"""The input of a text stream, from the caller's messages to whole words with their times."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter

from abreast.errors import InputError
from abreast.options import Stamp, StreamOptions
from abreast.pipeline import timing
from abreast.pipeline.events import Done, Drained, Flushed
from abreast.pipeline.inputs.backlog import Answer, Item, Part, WordRun
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.resume import Correct, ResumePoint
from abreast.pipeline.timing import Spread
from abreast.text.segmenting.partials import MOST_WORDS, Partials, Revision
from abreast.text.segmenting.segmenter import Reason
from abreast.text.words import WordSplitter

_RETRY_SECONDS = 0.01


class TextInput(Input):
    def __init__(self, splitter: WordSplitter, options: StreamOptions, start: ResumePoint) -> None:
        super().__init__()
        self._ended = False
        self._partials = Partials(
            options.stable_partials, start.recent, start.early, start.unconfirmed, start.has_paused
        )
        self._clock = timing.started(start.clock, options.speaker)
        self._splitter = splitter
        splitter.unfinished, splitter.attached = start.unfinished, start.attached
        self._stable_after = options.stable_partials
        self._idle_seconds = options.idle_ms / 1000 or math.inf
        self._idle_at = (
            perf_counter() + self._idle_seconds if start.unfinished and not start.skip else math.inf
        )
        self._lock = threading.Lock()
        """Held while a message is read, which may take long. So a worker never waits for it."""
        self._publishing = threading.Lock()
        self._unpublished: list[Part] = []
        self._next_message, self._skip = start.message, start.skip
        self._place = self._next_place = self._current_place()
        self._number = 0

    @property
    def tail(self) -> list[str]:
        return self._partials.tail

    def add_text(self, text: str, ends_word: bool, final: bool, stamp: Stamp) -> None:
        with self._message():
            self._change_speaker(stamp.speaker, text)
            self._take_text(text, ends_word, final, stamp)

    def add_partial(self, text: str, stamp: Stamp) -> None:
        """A repeat does not even put off the idle flush."""
        with self._message():
            words, before = self._splitter.split(text)[:MOST_WORDS], self._partials.tail
            self._change_speaker(stamp.speaker, "")
            if self._stable_after:
                self._complete_word()
            stable, tail = self._partials.add(words), self._partials.tail
            self._clock, start, end = timing.follow(self._clock, stamp)
            if stable or tail != before:
                self._queue(stable, Spread(self._clock, words, start, end), len(words) - len(tail))

    def add_correction(self, request: Correct) -> None:
        with self._message():
            self._append(None, None, change=request)

    def add_flush(self, answer: Flushed | Done) -> None:
        with self._message():
            self._complete_word()
            self._partials.note_pause()
            self._append(None, "client", answer)
            self._idle_at, self._ended = math.inf, isinstance(answer, Done)

    def add_mark(self) -> None:
        with self._lock:
            self._append(None, None, Drained())
            self._publish()

    def count_message(self) -> None:
        with self._lock:
            self._next_message += 1
            self._publish()

    def flush_if_idle(self) -> float:
        """A replay has no pauses, so each item here has a place of its own."""
        if perf_counter() < self._idle_at:
            return self._idle_at
        if not self._lock.acquire(blocking=False):
            return perf_counter() + _RETRY_SECONDS
        try:
            if perf_counter() >= self._idle_at:
                self._complete_word()
                self._partials.note_pause()
                self._place, self._number = self._current_place(), 0
                self._append(None, "idle")
                self._idle_at = math.inf
                self._publish()
            return self._idle_at
        finally:
            self._lock.release()

    def close(self) -> None:
        self._ended = True

    def next_place(self) -> ResumePoint:
        with self._publishing:
            return self.waiting.peek().place if self.waiting else self._next_place

    @contextmanager
    def _message(self) -> Iterator[None]:
        with self._lock:
            self._next_message += 1
            try:
                if self._ended:
                    raise InputError("stream_ended", "the stream has ended and takes no more input")
                yield
            finally:
                self._skip = 0
                self._publish()

    def _publish(self) -> None:
        """Hand a message's items over all at once, and note the place of the next."""
        self._place, self._number = self._current_place(), 0
        with self._publishing:
            for part in self._unpublished:
                self.waiting.add(part)
            self._next_place = self._place
        self._unpublished.clear()

    def _current_place(self) -> ResumePoint:
        recent, early = self._partials.memory()
        splitter = self._splitter
        return ResumePoint(
            self._next_message,
            unfinished=splitter.unfinished,
            attached=splitter.attached,
            recent=recent,
            early=early,
            unconfirmed=self._partials.unconfirmed,
            has_paused=self._partials.has_paused,
            clock=self._clock,
        )

    def _change_speaker(self, speaker: str | None, text: str) -> None:
        if speaker is None or (speaker or None) == self._clock.speaker:
            return
        self._splitter.split(text)  # If it is refused, nothing has changed.
        self._complete_word()
        self._append(None, "client")
        self._partials = Partials(self._stable_after)
        self._clock = replace(self._clock, speaker=speaker or None)

    def _complete_word(self) -> None:
        if self._splitter.unfinished:
            self._take_text(" ", True, False, Stamp())
        self._splitter.attached = False

    def _take_text(self, text: str, ends_word: bool, final: bool, stamp: Stamp) -> None:
        begun = self._splitter.unfinished
        words = self._splitter.add_text(text, ends_word)
        said = self._time(begun, [*words, *filter(None, [self._splitter.unfinished])], stamp)
        new = self._partials.confirm(words, final)
        if revision := self._partials.revision:
            self._append(None, None, change=revision)
        self._queue(new, said, len(words), "client" if final else None)

    def _time(self, begun: str, words: list[str], stamp: Stamp) -> Spread:
        """The first word may have `begun` in an earlier message, and the last may be unfinished."""
        clock, start, end = timing.follow(self._clock, stamp)
        if not (begun and clock.unfinished):
            said = Spread(clock, words, start, end)
        elif words[0] == begun:
            said = Spread(clock, ["", *words[1:]], start, end, first=clock.unfinished)
        else:
            said = Spread(clock, words, start, end, first=(clock.unfinished[0], None))
        unfinished = said[len(words) - 1][:2] if self._splitter.unfinished else None
        self._clock = clock if unfinished == clock.unfinished else replace(clock, unfinished=unfinished)
        return said

    def _queue(self, words: list[str], said: Spread, said_end: int, end: Reason | None = None) -> None:
        """`said[:said_end]` ends with the words' times. `end` goes with the last word, or else alone."""
        if (skip := max(0, self._skip - self._number)) < len(words):
            self._unpublished.append(
                WordRun(
                    words, skip, end, perf_counter(), self._place, self._number, said, said_end - len(words)
                )
            )
        self._number += len(words)
        if end and not words:
            self._append(None, end)
        self._idle_at = perf_counter() + self._idle_seconds

    def _append(
        self,
        word: str | None,
        end: Reason | None,
        answer: Answer | None = None,
        change: Correct | Revision | None = None,
    ) -> None:
        if self._number >= self._skip or answer:
            self._unpublished.append(
                (Item(word, end, answer, perf_counter(), self._place, self._number, change=change),)
            )
        self._number += 1
