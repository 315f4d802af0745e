"""A chain of stages, each of which turns one kind of event into the next."""

from abc import ABC, abstractmethod
from copy import copy
from typing import Any, Generic, Self, TypeVar

from abreast.decoding.interface import Review
from abreast.scheduling.tasks import Call, Events, Steps, Wait

In = TypeVar("In", contravariant=True)
Out = TypeVar("Out", covariant=True)
Next = TypeVar("Next")

_FOR_THE_SCHEDULER = (Call, list, Wait)
_ENDED: Any = object()


class Stage(ABC, Generic[In, Out]):
    @abstractmethod
    def take(self, event: In) -> Events[Out]:
        """Each event that this yields goes through all later stages before it is resumed."""

    @property
    def cache_bytes(self) -> int:
        return 0

    def guess(self) -> Steps[bool]:
        """Use spare time to prepare for the next event. Returns whether more of it would help."""
        yield from ()
        return False

    def reviews(self) -> list[Review]:
        """Asked once the segment is written: the second opinions that its models offer."""
        return []

    def fork(self) -> "Stage[In, Out]":
        """A copy for a draft. A stage that changes a list or an object in place must copy that too."""
        return copy(self)

    def close(self) -> None:
        """Free what the stage holds. It may be called at any time, and more than once."""


class Chain(Generic[In, Out]):
    """Stages that work in one task. A stream has a task for each chain, with a queue before it."""

    def __init__(self, first: Stage[In, Out]) -> None:
        self._stages: list[Stage[Any, Any]] = [first]

    def then(self, rest: "Stage[Out, Next] | Chain[Out, Next]") -> "Chain[In, Next]":
        """A longer chain. The type checker sees to it that neighbours fit."""
        longer: Chain[In, Any] = Chain(self._stages[0])
        longer._stages = self._stages + (rest._stages if isinstance(rest, Chain) else [rest])
        return longer

    def feed(self, *events: In) -> Steps[list[Out]]:
        """Pass each event down the chain, and return all that the last stage gave out."""
        stages, outputs, answer, last = self._stages, [], None, len(self._stages)
        working: list[Events[Any]] = [(event for event in events)]  # `working[n]` feeds `stages[n]`.
        try:
            while working:
                # Unlike `send`, `next` need not raise an exception at the end.
                item = next(working[-1], _ENDED) if answer is None else _resumed(working[-1], answer)
                answer = None
                if item is _ENDED:
                    del working[-1]
                elif isinstance(item, _FOR_THE_SCHEDULER):
                    answer = yield item
                elif len(working) <= last:
                    working.append(stages[len(working) - 1].take(item))
                else:
                    outputs.append(item)
        finally:
            for each in reversed(working):
                each.close()
        return outputs

    @property
    def cache_bytes(self) -> int:
        return sum(stage.cache_bytes for stage in self._stages)

    def guess(self) -> Steps[bool]:
        for stage in self._stages:
            if (yield from stage.guess()):
                return True
        return False

    def reviews(self) -> list[Review]:
        return [review for stage in self._stages for review in stage.reviews()]

    def fork(self) -> Self:
        twin = copy(self)
        twin._stages = [stage.fork() for stage in self._stages]
        return twin

    def close(self) -> None:
        for stage in self._stages:
            stage.close()


def _resumed(events: Events[Any], answer: object) -> Any:
    try:
        return events.send(answer)
    except StopIteration:
        return _ENDED
