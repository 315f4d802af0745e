"""When a text stream's words were said, and by whom."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from time import time

from abreast.options import Stamp
from abreast.pipeline.resume import Clock, Said


def started(clock: Clock, speaker: str | None) -> Clock:
    return replace(clock, zero=clock.zero or time(), speaker=clock.speaker or speaker)


def follow(clock: Clock, stamp: Stamp) -> tuple[Clock, float, float]:
    """The clock after a message, and the message's times. Once a client has given one, its clock runs on."""
    if given := [each for each in (stamp.start, stamp.end) if each is not None]:
        return replace(clock, zero=time() - given[-1], is_clients=True), given[0], given[-1]
    now = max(time() - clock.zero, 0)
    return clock, now, now


def said(clock: Clock, start: float, end: float) -> Said:
    return Said(start, end, clock.speaker, None if clock.is_clients else clock.zero)


class Spread:
    """The times of a message's words, which share its time by their lengths."""

    def __init__(
        self,
        clock: Clock,
        words: Sequence[str],
        start: float,
        end: float,
        first: tuple[float, float | None] | None = None,
    ) -> None:
        """`first` is what an earlier message has settled of the first word's start and end."""
        self._clock, self._start, self._end, self._first = clock, start, end, first
        self._places = [0, *accumulate(map(len, words))]

    def __getitem__(self, word: int) -> Said:
        clock, start, end = self._clock, self._time(word), self._time(word + 1)
        if self._first and not word:
            start, end = self._first[0], end if self._first[1] is None else self._first[1]
        return said(clock, start, end)

    def _time(self, word: int) -> float:
        return round(
            self._start + (self._end - self._start) * self._places[word] / (self._places[-1] or 1), 3
        )
