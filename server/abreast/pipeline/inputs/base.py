"""What a stream needs of its input."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, NoReturn

from abreast.errors import InputError
from abreast.options import Stamp
from abreast.pipeline.events import Done, Event, Flushed
from abreast.pipeline.inputs.backlog import Backlog
from abreast.pipeline.resume import Correct, ResumePoint
from abreast.scheduling.tasks import Priority, Steps


class Downstream(NamedTuple):
    """What an input that works in a task of its own may do."""

    emit: Callable[[Event], None]
    """Sends the speaker an event."""
    wake: Callable[[], None]
    """Says that there are new items, or a new tail."""
    prioritize: Callable[[Priority], None]


class Input(ABC):
    """Any thread may add to it. Each message has a number, even one that is refused."""

    detects_language = False
    """Whether its items say which language they are in."""

    def __init__(self) -> None:
        self.waiting = Backlog()
        self.waits_for_room = False
        """Whether its task sleeps until an item is taken."""
        self.sending = threading.RLock()
        """Held while an event is stamped and sent, so that each point to resume from fits those before it."""

    def add_text(self, text: str, ends_word: bool, final: bool, stamp: Stamp) -> None:
        self._refuse_text()

    def add_partial(self, text: str, stamp: Stamp) -> None:
        self._refuse_text()

    def add_sound(self, pcm: bytes | bytearray | memoryview) -> None:
        self.count_message()
        raise InputError("binary_frame", "sound needs a stream with audio=pcm16: send JSON in text frames")

    @abstractmethod
    def add_correction(self, request: Correct) -> None: ...

    @abstractmethod
    def add_flush(self, answer: Flushed | Done) -> None: ...

    @abstractmethod
    def add_mark(self) -> None: ...

    @abstractmethod
    def count_message(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Refuse further messages. It takes no lock, since the garbage collector may call it."""

    @abstractmethod
    def next_place(self) -> ResumePoint:
        """From where a replay gives all that has not been taken."""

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
        """Whether to send more now. While it has none, an event comes before that changes."""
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

    def _refuse_text(self) -> NoReturn:
        self.count_message()
        raise InputError("invalid_message", "an audio stream takes sound, `flush` and `end`, but no text")
