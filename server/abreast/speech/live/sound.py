"""A stream's sound, from the caller's frames to the portions that the recognizer hears."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from operator import attrgetter
from time import perf_counter
from typing import NamedTuple

from abreast.errors import InputError
from abreast.pipeline.inputs.backlog import Answer
from abreast.pipeline.resume import SoundPoint
from abreast.speech.live.pacing import Arrivals

MOST_QUEUED_SECONDS = 30
_MOST_QUEUED_MESSAGES = 10_000
_PORTIONS_A_SECOND = 8
"""A portion is shorter than the recognizer's block, so what it gives out does not depend on the frames."""
_MARKS_A_SECOND = 50
"""At most, so that tiny frames take no more memory than others."""
_BYTE = attrgetter("byte")
_SAMPLE_BYTES = 2
_SIGNATURE_BYTES = 4
_CONTAINERS = {
    b"RIFF": "a WAV",
    b"OggS": "an Ogg",
    b"fLaC": "a FLAC",
    b"\x1a\x45\xdf\xa3": "a WebM",
    b"ID3\x03": "an MP3",
    b"ID3\x04": "an MP3",
}


def copy_samples(array: memoryview) -> bytes:
    """Floats or two channels would pass for noise, so they are refused."""
    if array.format not in ("B", "h", "<h") or (array.shape or ())[1:] not in ((), (1,)):
        found = f"{array.format!r} in the shape {array.shape}"
        raise InputError("invalid_audio", f"sound must be bytes or 16-bit mono samples, not {found}")
    return array.tobytes()


class Mark(NamedTuple):
    """A replay from `message` on gives the stream's sound from `byte` on."""

    byte: int
    message: int
    arrived_at: float
    half: int | None = None
    """The byte to put before the replay, where a flush came in the middle of a sample."""


class _Message(NamedTuple):
    number: int | None
    """None for the rest of a frame, and for a mark."""
    content: memoryview | Answer
    arrived_at: float


class SoundQueue:
    """One thread may add to it while the stream's task takes."""

    def __init__(self, sample_rate: int, idle_seconds: float, message: int, start: SoundPoint) -> None:
        self._rate, self._idle_seconds = sample_rate, idle_seconds
        self._waiting: deque[_Message] = deque()
        self._skip = start.skip
        self._taken = self._added = self._byte_at(start.speech.start)
        self._marks = [Mark(self._taken - start.skip, message, perf_counter(), start.half)]
        """Which of the client's messages held the recent sound, and when each came."""
        self._floor = self._marks[0].byte
        """No replay starts before it, or a flush would be answered twice."""
        self._portion = sample_rate // _PORTIONS_A_SECOND * _SAMPLE_BYTES
        self._opening, self._last_byte = b"", 0
        self.arrivals = Arrivals()
        self.idle_at = math.inf
        """When the speech so far is to be flushed, unless more sound comes."""
        self.waited = 0.0
        """For how long the last portion was queued."""
        if start.half is not None:
            self.add_sound(None, bytes([start.half]))

    @property
    def seconds_added(self) -> float:
        return self._added / _SAMPLE_BYTES / self._rate

    @property
    def seconds_taken(self) -> float:
        return self._taken / _SAMPLE_BYTES / self._rate

    @property
    def seconds_queued(self) -> float:
        return self.seconds_added - self.seconds_taken if self._waiting else 0

    @property
    def has_room(self) -> bool:
        return self.seconds_queued < MOST_QUEUED_SECONDS and len(self._waiting) < _MOST_QUEUED_MESSAGES

    @property
    def has_half_a_sample(self) -> bool:
        return self._added % _SAMPLE_BYTES != 0

    def add_sound(self, number: int | None, pcm: bytes) -> None:
        new, self._skip = memoryview(pcm)[self._skip :], max(self._skip - len(pcm), 0)
        if new:
            self._added += len(new)
            self._waiting.append(
                _Message(number if len(new) == len(pcm) else None, new, now := perf_counter())
            )
            self.arrivals.note(len(new) / _SAMPLE_BYTES / self._rate, now, is_held_back=not self.has_room)

    def add_answer(self, number: int | None, answer: Answer) -> None:
        self._waiting.append(_Message(number, answer, perf_counter()))

    def clear(self) -> None:
        self._waiting.clear()

    def take(self) -> bytes | Answer | None:
        """The next portion or flush, if there is one."""
        if not self._waiting:
            return None
        number, content, arrived_at = self._waiting[0]
        if not isinstance(content, memoryview):
            self._waiting.popleft()
            if number is not None:
                odd = self._taken % _SAMPLE_BYTES
                half = self._last_byte if odd else None
                self._floor, self.idle_at = self._taken - odd, math.inf
                self._marks.append(Mark(self._floor, number + 1, arrived_at, half))
            return content
        if number is not None and self._taken >= self._marks[-1].byte + self._byte_at(1 / _MARKS_A_SECOND):
            self._marks.append(Mark(self._taken, number, arrived_at))
        size = self._portion - self._taken % self._portion
        if rest := content[size:]:
            self._waiting[0] = _Message(None, rest, arrived_at)
        else:
            self._waiting.popleft()
        portion = bytes(content[:size])
        self._refuse_a_container(portion)
        self._taken += len(portion)
        self._last_byte, self.waited = portion[-1], perf_counter() - arrived_at
        self.idle_at = arrived_at + self._idle_seconds
        return portion

    def take_idle_flush(self) -> bool:
        if is_due := not self._waiting and perf_counter() >= self.idle_at:
            self.idle_at = math.inf
        return is_due

    def arrival_of(self, time: float) -> float:
        """When the sound at `time` came, on `perf_counter`'s clock."""
        return self._marks[max(bisect_left(self._marks, self._byte_at(time), key=_BYTE) - 1, 0)].arrived_at

    def replay_from(self, time: float) -> tuple[Mark, int]:
        """Where a replay would start, and how many bytes it would skip, to give the sound from `time` on."""
        self._floor = max(self._byte_at(time), self._floor)
        del self._marks[: bisect_right(self._marks, self._floor, key=_BYTE) - 1]
        return self._marks[0], self._floor - self._marks[0].byte

    def _byte_at(self, time: float) -> int:
        return round(time * self._rate) * _SAMPLE_BYTES

    def _refuse_a_container(self, portion: bytes) -> None:
        if self._taken < _SIGNATURE_BYTES:
            self._opening = (self._opening + portion)[:_SIGNATURE_BYTES]
            if kind := _CONTAINERS.get(self._opening):
                problem = f"the sound starts as {kind} file does: send bare 16-bit samples, with no header"
                raise InputError("invalid_audio", problem)
