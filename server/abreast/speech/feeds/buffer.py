"""Holds a feed's sound until it has been captioned."""

import logging
import threading
from bisect import bisect_right
from collections import deque
from operator import attrgetter
from time import time
from typing import NamedTuple

from abreast.speech.media.samples import BYTES_A_SECOND, SAMPLE_RATE

MOST_HELD_SECONDS = 900

logger = logging.getLogger(__name__)


class Sound(NamedTuple):
    start: int
    """In samples since the feed's first."""
    pcm: bytes

    @property
    def end(self) -> int:
        return self.start + len(self.pcm) // 2


class SoundBuffer:
    """One thread adds, and others read."""

    def __init__(self) -> None:
        self._sounds: deque[Sound] = deque()
        self._size, self._changed = 0, threading.Condition()
        self.is_closed = self._is_losing = False
        self.began: float | None = None
        """The Unix time of the first sound."""
        self.end = 0

    def add(self, sound: Sound) -> None:
        """If it is full, a feed that is ahead of real time has to wait. For any other, the oldest is lost."""
        with self._changed:
            self.began = self.began or time()
            ahead = self.began + sound.start / SAMPLE_RATE - time()
            self._changed.wait_for(lambda: self.is_closed or not self._is_full, max(ahead, 0))
            if self.is_closed:
                return
            if self._is_full and not self._is_losing:
                self._is_losing = True
                logger.warning(
                    "The server is %d minutes behind, so sound is being lost", MOST_HELD_SECONDS / 60
                )
            while self._is_full:
                self._size -= len(self._sounds.popleft().pcm)
            self._sounds.append(sound)
            self._size, self.end = self._size + len(sound.pcm), sound.end
            self._changed.notify_all()

    def after(self, sample: int, timeout: float | None = None) -> Sound | None:
        """The next sound from there on. None if none has come by then, or none will."""
        with self._changed:
            self._changed.wait_for(lambda: self.is_closed or self._has(sample), timeout)
            if not self._has(sample):
                return None
            start, pcm = self._sounds[bisect_right(self._sounds, sample, key=attrgetter("end"))]
            return Sound(max(start, sample), pcm[2 * max(sample - start, 0) :])

    def release(self, sample: int) -> None:
        """What is before it will not be asked for again."""
        with self._changed:
            while self._sounds and self._sounds[0].end <= sample:
                self._size -= len(self._sounds.popleft().pcm)
            self._is_losing &= self._size > MOST_HELD_SECONDS * BYTES_A_SECOND / 2
            self._changed.notify_all()

    def close(self) -> None:
        with self._changed:
            self.is_closed = True
            self._changed.notify_all()

    @property
    def _is_full(self) -> bool:
        return self._size >= MOST_HELD_SECONDS * BYTES_A_SECOND

    def _has(self, sample: int) -> bool:
        return bool(self._sounds) and self._sounds[-1].end > sample
