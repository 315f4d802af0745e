"""The clock by which short pieces of work are timed."""

from collections.abc import Callable
from functools import cache
from time import perf_counter, thread_time

_LONGEST_TICK = 0.0005


@cache
def work_clock() -> Callable[[], float]:
    """The thread's own, which other work does not mislead, unless it is too coarse to time a model's call.

    Windows and some sandboxes move it only every 10 to 16 ms, whatever resolution they state.
    """
    return thread_time if min(_tick(), _tick()) < _LONGEST_TICK else perf_counter


def clock_for(device: str) -> Callable[[], float]:
    """To time a model by. A thread's own clock does not see a GPU work."""
    return work_clock() if device == "cpu" else perf_counter


def least_seconds(run: Callable[[], object], tries: int, clock: Callable[[], float]) -> float:
    times = []
    for _ in range(tries):
        started = clock()
        run()
        times.append(clock() - started)
    return min(times)


def _tick() -> float:
    started = thread_time()
    while (now := thread_time()) == started:
        pass
    return now - started
