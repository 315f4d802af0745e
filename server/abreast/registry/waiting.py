"""Work that may have to wait for a model is a generator, so a thread, a coroutine or a task can run it."""

import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

REPORT_SECONDS = 2
"""How often a client that waits for a model is told so."""

Result = TypeVar("Result")


@dataclass(frozen=True, slots=True)
class Loading:
    """A request waits for a model that is being fetched. A stream repeats it every few seconds."""

    model: str
    downloaded: int
    size: int
    """Both are in bytes, and `size` is an estimate."""


class Pending(NamedTuple):
    """Resume the generator once `future` is done. Others share the future, so never cancel it."""

    future: Future[Any]
    progress: Callable[[], Loading] | None = None
    """Set where a model is being fetched, which may take minutes. Other waits take a second or two."""


Waiting = Generator[Pending, None, Result]


def result_of(future: Future[Result], progress: Callable[[], Loading] | None = None) -> Waiting[Result]:
    if not future.done():
        yield Pending(future, progress)
    return future.result()


def within(seconds: float, future: Future[Any]) -> Future[None]:
    """Done when `future` is, or after `seconds`."""
    either: Future[None] = Future()

    def finish(*_: object) -> None:
        timer.cancel()
        with suppress(InvalidStateError):
            either.set_result(None)

    timer = threading.Timer(seconds, finish)
    timer.daemon = True
    timer.start()
    future.add_done_callback(finish)
    return either


def block_on(waiting: Waiting[Result], on_progress: Callable[[Loading], None] = lambda _: None) -> Result:
    with closing(waiting):
        while True:
            try:
                pending = next(waiting)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            while wait([pending.future], timeout=0.25).not_done:
                if pending.progress:
                    on_progress(pending.progress())
