"""What a stream needs of its input."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from abreast.errors import InputError
from abreast.options import Stamp
from abreast.pipeline.events import Done, Event, Flushed
from abreast.pipeline.inputs.backlog import Backlog
from abreast.pipeline.resume import Correct, ResumePoint
from abreast.scheduling.tasks import Priority, Steps

_NO_TEXT = "an audio stream takes sound, `flush` and `end`, but no text"


class Downstream(NamedTuple):
    """What an input that works in a task of its own may do."""

    emit: Callable[[Event], None]
    """Sends the speaker an event."""
    wake: Callable[[], None]
    """Says that there are new items, or a new tail."""
    prioritize: Callable[[Priority], None]


class Input(ABC):
    """Any thread may add to it, inside `message`."""

    detects_language = False
    """Whether its items say which language they are in."""

    def __init__(self, start: ResumePoint) -> None:
        self.waiting, self.has_ended, self._next_message = Backlog(), False, start.message
        self.sending = threading.RLock()
        """Held while an event is stamped and sent, so that each point to resume from fits those before it."""
        self._reading = threading.Lock()
        """Held while a message is read, which may take long. So a worker never waits for it."""

    @contextmanager
    def message(self) -> Iterator[None]:
        """Each message has a number, even one that is refused."""
        with self._reading:
            self._next_message += 1
            if self.has_ended:
                raise InputError("stream_ended", "the stream has ended and takes no more input")
            try:
                yield
            finally:
                self._finish_message()

    def add_text(self, text: str, ends_word: bool, final: bool, stamp: Stamp) -> None:
        raise InputError("invalid_message", _NO_TEXT)

    def add_partial(self, text: str, stamp: Stamp) -> None:
        raise InputError("invalid_message", _NO_TEXT)

    def add_sound(self, pcm: bytes | bytearray | memoryview) -> None:
        raise InputError("binary_frame", "sound needs a stream with audio=pcm16: send JSON in text frames")

    @abstractmethod
    def add_correction(self, request: Correct) -> None: ...

    @abstractmethod
    def add_flush(self, answer: Flushed | Done) -> None: ...

    @abstractmethod
    def add_mark(self) -> None:
        """It is not a message."""

    def close(self) -> None:
        """Refuse further messages. It takes no lock, since the garbage collector may call it."""
        self.has_ended = True

    @property
    @abstractmethod
    def tail(self) -> list[str]:
        """A recognizer's guess at the next words."""

    @property
    def backlog(self) -> int:
        """In words."""
        return len(self.waiting)

    @property
    def has_room(self) -> bool:
        """Whether to send more now."""
        return True

    @property
    def seconds(self) -> float:
        """How much sound it has been sent."""
        return 0

    @property
    def is_behind(self) -> bool:
        """Whether it is taking larger steps to keep up with a live speaker."""
        return False

    def listen(self, downstream: Downstream) -> Steps[None] | None:
        """The work that makes its items, if that needs a model."""
        return None

    def flush_if_idle(self) -> float:
        """Called while no item waits. Returns when to call it again."""
        return math.inf

    def stamp(self, event: Event) -> Event:
        """Sees each event for the speaker, in the order of sending, and adds what only it can tell."""
        return event

    def _finish_message(self) -> None:  # noqa: B027  Sound is handed over as it is heard.
        """Called after each message, refused or not."""
