"""A stream's input, from the caller's messages to the words that the engine reads."""

import math
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import NamedTuple

from abreast.engine.events import Done, Flushed
from abreast.errors import InputError
from abreast.options import StreamOptions
from abreast.text.partials import Partials
from abreast.text.segmenter import Reason
from abreast.text.words import WordSplitter


class Input(NamedTuple):
    """A word, the end of a segment, or both."""

    word: str | None
    end: Reason | None
    arrived_at: float
    answer: Flushed | Done | None = None


class Inbox:
    """Any thread may add to it. The stream's task takes from `waiting`."""

    def __init__(self, splitter: WordSplitter, options: StreamOptions) -> None:
        self.waiting: deque[Input] = deque()
        self.partials = Partials(options.stable_partials)
        self.idle_at = math.inf
        self.ended = False
        self._splitter = splitter
        self._commits_partials = options.stable_partials > 0
        self._idle_seconds = options.idle_ms / 1000 or math.inf
        self._lock = threading.Lock()

    def add_words(self, words: Iterable[str], final: bool) -> None:
        with self._accepting():
            self._queue(
                self.partials.confirm(self._splitter.add_words(words), final), "client" if final else None
            )

    def add_text(self, text: str, final: bool) -> None:
        with self._accepting():
            self._queue(
                self.partials.confirm(self._splitter.add_text(text, final), final),
                "client" if final else None,
            )

    def add_partial(self, text: str) -> bool:
        """Returns whether anything changed. A repeat does not even put off the idle flush."""
        with self._accepting():
            words, before = self._splitter.split(text), self.partials.tail
            stable = (self._complete_word() if self._commits_partials else []) + self.partials.add(words)
            if changed := bool(stable) or self.partials.tail != before:
                self._queue(stable)
            return changed

    def add_flush(self, answer: Flushed | Done) -> None:
        with self._accepting():
            self._flush("client", answer)
            self.ended = isinstance(answer, Done)

    def flush_if_idle(self) -> None:
        with self._lock:
            if perf_counter() >= self.idle_at:
                self._flush("idle")

    @contextmanager
    def _accepting(self) -> Iterator[None]:
        with self._lock:
            if self.ended:
                raise InputError("stream_ended", "the stream has ended and takes no more input")
            yield

    def _flush(self, reason: Reason, answer: Flushed | Done | None = None) -> None:
        self._queue(self._complete_word())
        self.waiting.append(Input(None, reason, perf_counter(), answer))
        self.idle_at = math.inf

    def _complete_word(self) -> list[str]:
        words = self._splitter.add_words([])
        return self.partials.confirm(words, final=False) if words else []

    def _queue(self, words: list[str], end: Reason | None = None) -> None:
        """`end` goes with the last word, or alone if there is none."""
        now = perf_counter()
        self.waiting.extend(Input(word, None, now) for word in words[:-1])
        if words or end:
            self.waiting.append(Input(words[-1] if words else None, end, now))
        self.idle_at = now + self._idle_seconds
