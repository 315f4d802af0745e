"""Chooses each piece by P_forward + w * P_backward, running the backward model only when it could matter."""

import numpy as np

from abreast.engine.model import Plan
from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast.engine.vocabulary import Allowed
from abreast_models.runtime import Decode, Encode, Prediction, State


class FusedModels:
    """Both models' cached state for one segment."""

    def __init__(self, plan: Plan, source: Source) -> None:
        self._source = source
        self._is_boundary = plan.model.vocabulary.is_boundary
        self._weight = np.float32(plan.backward_weight)
        self._forward = State(plan.model.forward)
        self._backward = State(plan.model.backward) if plan.model.backward and self._weight else None

    def follow_source(self) -> Steps[None]:
        """Catch up with a read."""
        if self._backward:
            self._backward.clear()  # It reads from the newest word, so all its states are out of date.
        if self._source.window_is_full:
            yield from self._encode_window()

    def choose(self, target: list[int], allowed: Allowed, any_boundary: bool = False) -> Steps[int]:
        """The best piece to follow `target`. With `any_boundary`, the caller treats all boundaries alike."""
        yield from self._encode_window()
        forward: Prediction = yield Decode(self._forward, len(target) - 1, target[-1:], allowed)
        if self._backward is None or self._is_settled(forward, any_boundary):
            return forward.best
        backward = yield from self._predict_backward(self._backward, target, allowed)
        return int(np.argmax(forward.probabilities + self._weight * backward.probabilities))

    def release(self) -> None:
        self._forward.clear()
        if self._backward:
            self._backward.clear()

    def _is_settled(self, forward: Prediction, any_boundary: bool) -> bool:
        """The backward model adds at most its weight to a piece, so one further behind cannot win."""
        lead = forward.probabilities[forward.best]
        if forward.runner_up + self._weight < lead:
            return True
        if any_boundary and self._is_boundary[forward.best]:
            return bool(self._is_boundary[forward.probabilities + self._weight >= lead].all())
        return False

    def _encode_window(self) -> Steps[None]:
        source = self._source
        if self._forward.memory.length < len(source.pieces):
            yield Encode(self._forward, source.window_start, source.pieces[source.window_start :])
            if source.finished:
                self._forward.close_source()

    def _predict_backward(self, state: State, target: list[int], allowed: Allowed) -> Steps[Prediction]:
        if not state.memory.length:
            yield Encode(state, 0, self._source.pieces[::-1])
            state.close_source()
        start = min(state.decoder.length, len(target) - 1)
        prediction: Prediction = yield Decode(state, start, target[start:], allowed)
        return prediction
