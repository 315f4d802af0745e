"""Chooses each piece by P_forward + w * P_backward, running the backward model only when it could matter."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from abreast.engine.plan import Plan
from abreast.engine.policy import WholeSentence
from abreast.engine.readers import BackwardReader, ForwardReader, Reader
from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast.engine.vocabulary import Allowed
from abreast_models.runtime import Guess, Prediction


class FusedModels:
    """A model's networks, with their state for one segment."""

    def __init__(self, plan: Plan, source: Source, digits_allowed: Callable[[], bool]) -> None:
        self._vocabulary, self._digits_allowed = plan.model.vocabulary, digits_allowed
        self._weight = np.float32(plan.backward_weight if len(plan.networks) > 1 else 0)
        self.doubt = 0.0
        """The leader's, at the last choice."""
        self._readers: list[Reader] = [
            ForwardReader(network, source, isinstance(plan.policy, WholeSentence))
            if network.direction == "forward"
            else BackwardReader(network, source)
            for network in plan.networks
        ]

    def follow_source(self) -> Steps[None]:
        for reader in self._readers:
            yield from reader.follow_source()

    def choose(
        self,
        target: list[int],
        allowed: Allowed,
        any_boundary: bool = False,
        likely: Sequence[int] = (),
        tolerance: float = math.inf,
    ) -> Steps[int]:
        """The best piece to follow `target`.

        With `any_boundary`, or with more doubt than `tolerance`, the caller treats all boundaries alike.
        The steps after each of the `likely` pieces may be run along with this one.
        """
        leader, *partners = self._readers
        guesses = [Guess(piece, self._mask(self._vocabulary.allowed_after(piece))) for piece in likely]
        first = yield from leader.predict(target, self._mask(allowed), guesses)
        self.doubt, any_boundary = first.doubt, any_boundary or first.doubt > tolerance
        if not partners or (partners[0].can_skip and self._is_settled(first, any_boundary)):
            return first.best
        return int(np.argmax((yield from self._fuse(first, target, allowed))))

    def guess(self, target: list[int], allowed: Allowed) -> Steps[int]:
        """The leader's choice, which binds nothing."""
        return (yield from self._readers[0].predict(target, self._mask(allowed))).best

    def probabilities(self, target: list[int], allowed: Allowed) -> Steps[NDArray[np.float32]]:
        """The whole fused distribution, which always takes both networks."""
        first = yield from self._readers[0].predict(target, self._mask(allowed))
        return (yield from self._fuse(first, target, allowed)) / (1 + self._weight)

    def fork(self) -> Self:
        """The state of another hypothesis on the same source."""
        twin = copy.copy(self)
        twin._readers = [reader.fork() for reader in self._readers]
        return twin

    def release_target(self) -> None:
        for reader in self._readers:
            reader.state.clear_target()

    def release(self) -> None:
        for reader in self._readers:
            reader.state.clear()

    def _mask(self, allowed: Allowed) -> int:
        return self._vocabulary.mask(allowed, self._digits_allowed())

    def _fuse(self, first: Prediction, target: list[int], allowed: Allowed) -> Steps[NDArray[np.float32]]:
        fused = first.probabilities
        for partner in self._readers[1:]:
            fused = (
                fused + self._weight * (yield from partner.predict(target, self._mask(allowed))).probabilities
            )
        return fused

    def _is_settled(self, first: Prediction, any_boundary: bool) -> bool:
        """The backward model adds at most its weight to a piece, so one further behind cannot win."""
        lead = first.lead
        if first.runner_up + self._weight < lead:
            return True
        if any_boundary and self._vocabulary.is_boundary[first.best]:
            return bool(self._vocabulary.is_boundary[first.probabilities + self._weight >= lead].all())
        return False
