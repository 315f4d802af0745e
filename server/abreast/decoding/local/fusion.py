"""Chooses each piece by P_forward + w * P_backward, running the backward model only when it could matter."""

import copy
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from abreast.decoding.local.predictors import Calls, Predictor
from abreast.decoding.local.source import Source
from abreast.registry.vocabulary import Allowed
from abreast_models.runtime import Guess, Prediction

_INSIDE_A_WORD = (Allowed.ANY, Allowed.CONTINUATION)


class FusedModels:
    """A model's networks, with their state for one segment."""

    def __init__(
        self,
        predictors: list[Predictor],
        source: Source,
        weight: float,
        lazy_doubt: float,
        digits_allowed: Callable[[], bool],
    ) -> None:
        self._predictors, self.source, self._vocabulary = predictors, source, source.vocabulary
        self._weight = np.float32(weight if len(predictors) > 1 else 0)
        self._lazy_doubt, self._digits_allowed = lazy_doubt, digits_allowed
        self.doubt = 0.0
        """The leader's, at the last choice."""
        self._sure: tuple[list[int], bool, Prediction] | None = None
        """The last step's target, whether it allowed digits, and its prediction, if that needs no source."""

    @property
    def cache_bytes(self) -> int:
        return sum(predictor.state.cache_bytes for predictor in self._predictors)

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
        leader, *partners = self._predictors
        digits, sure, self._sure = self._digits_allowed(), self._sure, None
        mask, is_open = self._vocabulary.mask(allowed, digits), not self.source.finished
        if sure and is_open and allowed is Allowed.WORD_OR_END and sure[0] == target and sure[1] == digits:
            self.doubt = sure[2].doubt
            return sure[2].best
        if not (self._lazy_doubt and is_open and allowed in _INSIDE_A_WORD):
            yield from leader.catch_up()
        guesses = [Guess(piece, self._mask(self._vocabulary.allowed_after(piece))) for piece in guess]
        first = yield from leader.predict(target, mask, guesses)
        if leader.is_behind and self._needs_source(first):
            yield from leader.catch_up()
            first = yield from leader.predict(target, mask)
        self.doubt = first.doubt
        if self._starts_word_surely(first):
            self._sure = (target.copy(), digits, first)
        if not partners or self._is_settled(first, would_wait):
            return first.best
        return int(np.argmax((yield from self._fuse(first, target, allowed))))

    def _needs_source(self, first: Prediction) -> bool:
        """Doubt about the next word can wait: that step is run again after the next read."""
        return first.doubt >= self._lazy_doubt and not self._vocabulary.is_boundary[first.best]

    def _starts_word_surely(self, first: Prediction) -> bool:
        return (
            first.doubt < self._lazy_doubt
            and first.best != self._vocabulary.end
            and bool(self._vocabulary.is_boundary[first.best])
            and self._leads_safely(first, None)
        )

    def guess(self, target: list[int], allowed: Allowed) -> Calls[int]:
        """The leader's choice, which binds nothing."""
        return (yield from self._predictors[0].guess(target, self._mask(allowed))).best

    def probabilities(self, target: list[int], allowed: Allowed) -> Calls[NDArray[np.float32]]:
        """The whole fused distribution, which always takes both networks."""
        self._sure = None
        yield from self._predictors[0].catch_up()
        first = yield from self._predictors[0].predict(target, self._mask(allowed))
        return (yield from self._fuse(first, target, allowed)) / (1 + self._weight)

    def fork(self) -> Self:
        """The state of another hypothesis on the same source."""
        twin = copy.copy(self)
        twin._predictors = [predictor.fork() for predictor in self._predictors]
        return twin

    def release_target(self) -> None:
        for predictor in self._predictors:
            predictor.state.clear_target()

    def release(self) -> None:
        for predictor in self._predictors:
            predictor.state.clear()

    def _mask(self, allowed: Allowed) -> int:
        return self._vocabulary.mask(allowed, self._digits_allowed())

    def _fuse(self, first: Prediction, target: list[int], allowed: Allowed) -> Calls[NDArray[np.float32]]:
        fused = first.probabilities
        for partner in self._predictors[1:]:
            yield from partner.catch_up()
            fused = (
                fused + self._weight * (yield from partner.predict(target, self._mask(allowed))).probabilities
            )
        return fused

    def _is_settled(self, first: Prediction, would_wait: Callable[[float], bool] | None) -> bool:
        """Whether the partner can sit this step out."""
        return self._predictors[1].can_skip and self._leads_safely(first, would_wait)

    def _leads_safely(self, first: Prediction, would_wait: Callable[[float], bool] | None) -> bool:
        """The backward model adds at most its weight to a piece, so one further behind cannot win."""
        lead = first.lead
        if first.runner_up + self._weight < lead:
            return True
        if would_wait and self._vocabulary.is_boundary[first.best] and would_wait(first.doubt):
            return bool(self._vocabulary.is_boundary[first.probabilities + self._weight >= lead].all())
        return False
