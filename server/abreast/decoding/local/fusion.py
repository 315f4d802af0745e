"""Chooses each piece by P_forward + w * P_backward, running the backward model only when it could matter."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from abreast.decoding.local.doubt import doubt_by_view
from abreast.decoding.local.predictors import Calls, LookingBackPredictor, Predictor
from abreast.decoding.local.source import Source
from abreast.registry.vocabulary import Allowed
from abreast_models.runtime import Guess, Prediction


class FusedModels:
    """A model's networks, with their state for one segment."""

    def __init__(
        self,
        predictors: list[Predictor],
        source: Source,
        weight: float,
        digits_allowed: Callable[[], bool],
        view: LookingBackPredictor | None = None,
    ) -> None:
        """`view` measures doubt for a leader that has no head for it."""
        self._predictors, self.source, self._vocabulary = predictors, source, source.vocabulary
        self._weight = weight if len(predictors) > 1 else 0
        self._digits_allowed, self._view = digits_allowed, view
        self._last: tuple[Prediction, int]
        """The leader's prediction at the last choice, and its mask."""

    @property
    def cache_bytes(self) -> int:
        return sum(predictor.state.cache_bytes for predictor in self._with_view)

    def add_context(self, source: str, translation: str) -> None:
        self.source.add_context(source, translation)
        for predictor in self._with_view:
            predictor.restart()

    def follow_source(self) -> Calls[None]:
        for predictor in self._predictors:
            yield from predictor.follow_source()

    def choose(
        self,
        target: list[int],
        allowed: Allowed,
        would_wait: Callable[[float], bool] | None = None,
        guess: Sequence[int] = (),
    ) -> Calls[int]:
        """The best piece to follow `target`.

        If the caller `would_wait` at the leader's doubt, it does not matter which word would start next.
        The steps after each piece of `guess` may be run along with this one.
        """
        leader = self._predictors[0]
        yield from leader.catch_up()
        mask = self._mask(allowed)
        guesses = [Guess(piece, self._mask(self._vocabulary.allowed_after(piece))) for piece in guess]
        first = yield from leader.predict(target, mask, guesses)
        self._last = first, mask
        if not self._weight or self._is_settled(first, would_wait):
            return first.best
        return first.best_with((yield from self._predictors[1].ask(target, mask)), self._weight)

    def doubt(self, target: list[int]) -> Calls[float]:
        """The leader's, about the last choice, which followed `target`."""
        first, mask = self._last
        return (yield from doubt_by_view(self._view, first, target, mask)) if self._view else first.doubt

    def guess(self, target: list[int], allowed: Allowed) -> Calls[int]:
        """The leader's choice, which binds nothing."""
        return (yield from self._predictors[0].guess(target, self._mask(allowed))).best

    def probabilities(self, target: list[int], allowed: Allowed) -> Calls[NDArray[np.float32]]:
        """The whole fused distribution, which always takes both networks."""
        mask, fused = self._mask(allowed), np.zeros(self._vocabulary.size, np.float32)
        for predictor, weight in zip(self._predictors, (1, self._weight), strict=False):
            fused += weight * (yield from predictor.ask(target, mask)).probabilities
        return fused / np.float32(1 + self._weight)

    def fork(self) -> Self:
        """The state of another hypothesis on the same source."""
        twin = copy.copy(self)
        twin._predictors = [predictor.fork() for predictor in self._predictors]
        return twin

    def release_target(self) -> None:
        for predictor in self._predictors:
            predictor.state.clear_target()

    def release(self) -> None:
        for predictor in self._with_view:
            predictor.state.clear()

    @property
    def _with_view(self) -> list[Predictor]:
        return [*self._predictors, self._view] if self._view else self._predictors

    def _mask(self, allowed: Allowed) -> int:
        return self._vocabulary.mask(allowed, self._digits_allowed())

    def _is_settled(self, first: Prediction, would_wait: Callable[[float], bool] | None) -> bool:
        """Whether the partner can sit this step out."""
        if not self._predictors[1].can_skip:
            return False
        # It adds at most its weight to a piece, so one further behind cannot win.
        weight, is_boundary = self._weight, self._vocabulary.is_boundary
        if first.runner_up + weight < first.lead:
            return True
        if would_wait and weight < first.lead and is_boundary[first.best] and would_wait(first.doubt):
            return all(is_boundary[piece] for piece in first.rivals(weight))
        return False
