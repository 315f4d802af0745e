"""The input of a text stream, from the caller's messages to whole words with their times."""

import math
from dataclasses import replace
from time import perf_counter

from abreast.options import Stamp, StreamOptions
from abreast.pipeline import timing
from abreast.pipeline.events import Done, Drained, Flushed
from abreast.pipeline.inputs.backlog import Answer, Item
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.resume import Correct, ResumePoint
from abreast.pipeline.timing import Spread
from abreast.text.segmenting.partials import MOST_WORDS, Partials, Revision
from abreast.text.segmenting.segmenter import Reason
from abreast.text.words import WordSplitter

_RETRY_SECONDS = 0.01


class TextInput(Input):
    def __init__(self, splitter: WordSplitter, options: StreamOptions, start: ResumePoint) -> None:
        super().__init__(start)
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
        self._skip = start.skip
        self._publish()

    @property
    def tail(self) -> list[str]:
        return self._partials.tail

    def add_text(self, text: str, ends_word: bool, final: bool, stamp: Stamp) -> None:
        self._change_speaker(stamp.speaker, text)
        self._take_text(text, ends_word, final, stamp)

    def add_partial(self, text: str, stamp: Stamp) -> None:
        """A repeat does not even put off the idle flush."""
        words, before = self._splitter.split(text)[:MOST_WORDS], self._partials.tail
        self._change_speaker(stamp.speaker, "")
        if self._stable_after:
            self._complete_word()
        stable, tail = self._partials.add(words), self._partials.tail
        self._clock, start, end = timing.follow(self._clock, stamp)
        if stable or tail != before:
            self._queue(stable, Spread(self._clock, words, start, end), len(words) - len(tail))

    def add_correction(self, request: Correct) -> None:
        self._append(change=request)

    def add_flush(self, answer: Flushed | Done) -> None:
        self._pause()
        self._append("client", answer)

    def add_mark(self) -> None:
        with self._reading:
            self._append(answer=Drained())
            self._publish()

    def flush_if_idle(self) -> float:
        """A replay has no pauses, so each item here has a place of its own."""
        if perf_counter() < self._idle_at:
            return self._idle_at
        if not self._reading.acquire(blocking=False):
            return perf_counter() + _RETRY_SECONDS
        try:
            if perf_counter() >= self._idle_at:
                self._pause()
                self._place, self._number = self._current_place(), 0
                self._append("idle")
                self._publish()
            return self._idle_at
        finally:
            self._reading.release()

    def _finish_message(self) -> None:
        self._skip = 0
        self._publish()

    def _publish(self) -> None:
        """Hand a message's items over all at once, and note the place of the next."""
        self._place, self._number = self._current_place(), 0
        self.waiting.publish(self._place)

    def _pause(self) -> None:
        self._complete_word()
        self._partials.note_pause()
        self._idle_at = math.inf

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
        self._append("client")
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
            self._append(change=revision)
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
        now, place, first, count = perf_counter(), self._place, self._number, len(words)

        def item(at: int) -> Item:
            ends = end if at + 1 == count else None
            return Item(now, words[at], ends, said[said_end - count + at], place, first + at)

        if new := range(max(0, self._skip - first), count):
            self.waiting.add(map(item, new), len(new))
        self._number += count
        if end and not words:
            self._append(end)
        self._idle_at = now + self._idle_seconds

    def _append(
        self,
        end: Reason | None = None,
        answer: Answer | None = None,
        change: Correct | Revision | None = None,
    ) -> None:
        if self._number >= self._skip or answer:
            self.waiting.add(
                [Item(perf_counter(), None, end, None, self._place, self._number, answer, change)]
            )
        self._number += 1
