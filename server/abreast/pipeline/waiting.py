"""Waits for models inside a task, so that no worker is held up."""

from collections.abc import Callable
from contextlib import closing
from time import perf_counter

from abreast.registry.waiting import REPORT_SECONDS, Loading, Result, Waiting
from abreast.scheduling.tasks import Steps, Wait


def as_steps(waiting: Waiting[Result], report: Callable[[Loading], None] | None = None) -> Steps[Result]:
    """`report` is called when a fetch is first waited for, and then every few seconds."""
    with closing(waiting):
        while True:
            try:
                future, progress = next(waiting)
            except StopIteration as stop:
                result: Result = stop.value
                return result
            report_at, is_watched = perf_counter(), False
            while not future.done():
                if perf_counter() >= report_at:
                    report_at = perf_counter() + REPORT_SECONDS
                    if report and progress:
                        report(progress())
                yield Wait(report_at, None if is_watched else future)
                is_watched = True
