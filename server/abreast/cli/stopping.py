"""What Ctrl-C and SIGTERM do to `abreast stream`."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from time import monotonic

PATIENCE_SECONDS = 10


class Stop:
    """The first signal lets a live input finish. Any other raises `KeyboardInterrupt` in the main thread."""

    def __init__(self) -> None:
        self.is_asked = False
        self._finish: Callable[[], None] | None = None
        self._news_at, self._is_over = 0.0, threading.Event()

    def finish_with(self, finish: Callable[[], None]) -> None:
        """It is called on another thread, and is to end the input."""
        self._finish = finish

    def note_news(self, _: object = None) -> None:
        """Finishing is given up once the server has been silent for a while."""
        self._news_at = monotonic()

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        with ExitStack() as handlers:
            handlers.callback(self._is_over.set)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, self._handle))
            yield

    def _handle(self, *_: object) -> None:
        was_asked, self.is_asked = self.is_asked, True
        if was_asked or not self._finish:
            self._is_over.set()
            raise KeyboardInterrupt
        threading.Thread(target=self._wait_for, args=(self._finish,), daemon=True).start()

    def _wait_for(self, finish: Callable[[], None]) -> None:
        self.note_news()
        finish()
        while not self._is_over.wait(self._news_at + PATIENCE_SECONDS - monotonic()):
            if monotonic() >= self._news_at + PATIENCE_SECONDS:
                return os.kill(os.getpid(), signal.SIGTERM)
        return None
