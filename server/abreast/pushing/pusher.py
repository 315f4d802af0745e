"""Delivers lines to one platform, on a thread of its own, so that a slow one delays nothing else."""

import logging
import random
import threading
from collections import deque
from collections.abc import Hashable
from itertools import count
from time import monotonic, sleep, time

import httpx

from abreast.pushing.lines import LineGatherer
from abreast.pushing.platforms import Line, Platform

RETRY_SECONDS: float = 5
"""Zoom asks for random waits of up to 0.1 s, 0.2 s, 0.4 s and so on, and then for the next caption."""
TIMEOUT_SECONDS: float = 3
STALE_SECONDS: float = 30
"""An older line would only confuse, and would hold up the present ones."""
CLOSING_SECONDS: float = 5
_FIRST_WAIT, _POLL_SECONDS, _MOST_QUEUED = 0.1, 0.25, 200

logger = logging.getLogger(__name__)


class Pusher:
    def __init__(self, platform: Platform) -> None:
        self._platform, self._gatherer = platform, LineGatherer()
        self._lines: deque[Line] = deque(maxlen=_MOST_QUEUED)
        self._changed, self._is_closing = threading.Condition(), False
        self._trouble: str | None = ""
        self._thread = threading.Thread(target=self._run, name=platform.name, daemon=True)
        self._thread.start()

    def add(self, key: Hashable, language: str, speaker: str | None, text: str, *, is_whole: bool) -> None:
        """More of a sentence, or at its end all of it."""
        with self._changed:
            gather = self._gatherer.finish if is_whole else self._gatherer.add
            self._lines += gather(key, language, speaker, text, time())
            self._changed.notify()

    def clear(self) -> None:
        """What has been sent cannot be taken back."""
        with self._changed:
            self._lines.clear()
            self._gatherer.clear()

    def close(self) -> None:
        with self._changed:
            self._is_closing = True
            self._lines += self._gatherer.overdue(float("inf"))
            self._changed.notify()
        self._thread.join(CLOSING_SECONDS)

    def _run(self) -> None:
        with httpx.Client(timeout=TIMEOUT_SECONDS) as http:
            while line := self._next_line():
                is_stale = line.at < time() - STALE_SECONDS
                self._report(self._trouble or "it is too slow" if is_stale else self._deliver(http, line))

    def _next_line(self) -> Line | None:
        with self._changed:
            while True:
                self._lines += self._gatherer.overdue(time())
                if self._lines or self._is_closing:
                    return self._lines.popleft() if self._lines else None
                self._changed.wait(_POLL_SECONDS)

    def _deliver(self, http: httpx.Client, line: Line) -> str | None:
        """Returns what went wrong. An exception's own words might quote the URL."""
        platform = self._platform
        platform.prepare(http)
        deadline, attempts = monotonic() + RETRY_SECONDS, count()
        while True:
            request = platform.request(line)
            request.extensions["timeout"] = http.timeout.as_dict()
            try:
                platform.note_answer(answer := http.send(request))
                if answer.is_success:
                    return None
                advice = platform.advice.get(answer.status_code)
                trouble = f"it answers {answer.status_code}" + (f": {advice}" if advice else "")
                may_retry = platform.may_retry(answer)
            except httpx.HTTPError as error:
                trouble, may_retry = f"it does not answer ({type(error).__name__})", platform.may_retry(error)
            wait = random.uniform(0, _FIRST_WAIT * 2 ** next(attempts))
            if not may_retry or monotonic() + wait > deadline:
                return trouble
            sleep(wait)

    def _report(self, trouble: str | None) -> None:
        if trouble != self._trouble:
            self._trouble = trouble
            if trouble:
                logger.warning("%s is missing captions, because %s", self._platform.name, trouble)
            else:
                logger.info("%s is taking the captions", self._platform.name)
