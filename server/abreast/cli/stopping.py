"""What Ctrl-C and SIGTERM do to `abreast stream`."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

PATIENCE_SECONDS = 10

logger = logging.getLogger(__name__)


class Stop:
    """The first signal lets a live input finish. Any other raises `KeyboardInterrupt` in the main thread."""

    def __init__(self) -> None:
        self.is_connected: Callable[[], bool] = lambda: False
        """Finishing is given up once the server has been away for a while."""
        self._finish: Callable[[], None] | None = None
        self._is_asked, self._is_over = False, threading.Event()

    def finish_with(self, finish: Callable[[], None]) -> None:
        """It is called on another thread, and is to end the input."""
        self._finish = finish

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        with ExitStack() as handlers:
            handlers.callback(self._is_over.set)
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM):
                    handlers.callback(signal.signal, number, signal.signal(number, self._handle))
            yield

    def _handle(self, *_: object) -> None:
        was_asked, self._is_asked = self._is_asked, True
        if was_asked or not self._finish:
            self._is_over.set()
            raise KeyboardInterrupt
        threading.Thread(target=self._wait_for, args=(self._finish,), daemon=True).start()

    def _wait_for(self, finish: Callable[[], None]) -> None:
        logger.info("Finishing the captions. Press Ctrl-C again to stop at once")
        finish()
        seconds_away = 0
        while not self._is_over.wait(1):
            if (seconds_away := 0 if self.is_connected() else seconds_away + 1) >= PATIENCE_SECONDS:
                os.kill(os.getpid(), signal.SIGTERM)
