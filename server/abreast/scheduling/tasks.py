"""A task is a generator that reads like sequential code: it yields a call, and is resumed with the result."""

import math
import sys
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, NamedTuple, TypeVar

from abreast.errors import EngineError

Runner = Callable[[list[Any]], Sequence[Any] | None]
"""Runs a batch of requests, and returns their results if they have any. A failed batch may be run again."""


class Call(NamedTuple):
    key: str
    """Calls with the same key and runner may share a batch. Reports name the batch by it."""
    cost: int
    runner: Runner
    request: Any


TURN = Call("turn", sys.maxsize, lambda requests: None, None)
"""Yielded by long work that needs no model, so that all live work and earlier batch work goes first. At that
cost, each is a batch of its own."""
_SHORT_WORD = 32
"""Any word costs about as much as this many more characters do."""
_WORDS_A_TURN = 16
_FLOOD = 128
"""A shorter backlog may be a speaker's, and keeps its priority."""


class Wait(NamedTuple):
    """Sleep until `Scheduler.wake`, until this time on `perf_counter`'s clock, or until `future` is done."""

    until: float = math.inf
    future: Future[Any] | None = None


Result = TypeVar("Result")
Steps = Generator[Call | list[Call] | Wait, Any, Result]
"""Work that waits for calls. A list of calls is answered by the list of their results."""
Events = Generator[Result | Call | list[Call] | Wait, Any, None]
"""Work that also gives out events as it goes."""


class Priority(IntEnum):
    LIVE = 0
    SHORT = 1
    """A request of a sentence or two, for which somebody waits."""
    BATCH = 2
    DRAFT = 3


@dataclass(eq=False, slots=True)
class Task:
    steps: Steps[None]
    on_failure: Callable[[EngineError], None]
    priority: Priority = Priority.LIVE
    unbroken: int = 0
    """Its work since it was last resumed."""
    # The rest is the scheduler's.
    woken: bool = False
    cancelled: bool = False
    unanswered: int = 0
    result: Any = None
    error: BaseException | None = None

    def must_give_way(self, word: str | None, backlog: Callable[[], int]) -> bool:
        """Words that need no model, such as bare numbers, must not keep a worker for as long as they last."""
        self.unbroken += _SHORT_WORD + len(word or "")
        words = self.unbroken / _SHORT_WORD
        return words > _WORDS_A_TURN and (words > 2 * _FLOOD or backlog() > _FLOOD)


def wait_for(future: Future[Result]) -> Steps[Result]:
    """The task sleeps meanwhile, so no worker is held up."""
    if not future.done():
        yield Wait(future=future)
    while not future.done():
        yield Wait()
    return future.result()


def gather(branches: Sequence[Generator[Call, Any, Result]]) -> Steps[list[Result]]:
    """Run `branches` side by side, so that their calls can share batches, and return their results."""
    finished: dict[int, Result] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(branches)))
    while True:
        calls = {}
        for place, answer in answers.items():
            try:
                calls[place] = branches[place].send(answer)
            except StopIteration as stop:
                finished[place] = stop.value
        if not calls:
            return [finished[place] for place in range(len(branches))]
        answers = dict(zip(calls, (yield list(calls.values())), strict=True))
