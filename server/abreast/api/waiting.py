"""Waits for models without holding up the event loop, or a thread."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import closing, suppress
from typing import Any

from abreast.registry.waiting import REPORT_SECONDS, Loading, Result, Waiting


async def wait_for(
    waiting: Waiting[Result], report: Callable[[Loading], Awaitable[None]] | None = None
) -> Result:
    """`report` is called when a fetch is first waited for, and then every few seconds."""
    with closing(waiting):
        while True:
            try:
                future, progress = next(waiting)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            done = _event_of(future)
            while not done.is_set():
                if report and progress:
                    await report(progress())
                with suppress(TimeoutError):
                    async with asyncio.timeout(REPORT_SECONDS):
                        await done.wait()


def _event_of(future: Future[Any]) -> asyncio.Event:
    """Not `wrap_future`, with which a client that leaves would cancel the future for all."""
    loop, done = asyncio.get_running_loop(), asyncio.Event()

    def tell(_: object) -> None:
        with suppress(RuntimeError):  # The loop has closed, at shutdown.
            loop.call_soon_threadsafe(done.set)

    future.add_done_callback(tell)
    return done
