"""Estimates how many speakers this machine carries, by timing a full batch of each of a model's graphs."""

from abreast.decoding.local.backend import fusion_cost
from abreast.registry.model import Model
from abreast.scheduling.clock import clock_for, least_seconds
from abreast.scheduling.cores import usable_cores
from abreast_models.runtime import Choices, Decode, Encode, State

WORDS_A_SECOND = 2.5
"""A speaker at 150 words a minute."""
SECOND_LOOK_COST = 1.4
"""Of a stream with second looks against one without, on TED talks at k=5."""

# A word of TED talks at k=5, as `benchmarks` counts it.
_WINDOW_PIECES = 4
_DECODER_STEPS = 2.6
_PYTHON_SECONDS = 0.001
_HEADROOM = 0.6
"""Near full load, queues grow and latency with them. And a shared machine's speed drifts."""
_HEADROOM_FOR_SOUND = 0.8
"""Less is kept spare, since a recognizer that falls behind takes larger and cheaper steps."""

_ROWS = 16
_TRIES = 3


def speaker_capacity(model: Model, threads: int) -> int:
    network, piece = model.leader, model.vocabulary.end
    choices = Choices(model.manifest.task.pairs[0].target, ())
    states = [State(network) for _ in range(_ROWS)]
    clock = clock_for(model.device)
    windows = [Encode(state, 0, [piece] * _WINDOW_PIECES) for state in states]
    steps = [Decode(state, 0, [piece], choices=choices) for state in states]
    try:
        encoding = least_seconds(lambda: network.encode(windows), _TRIES, clock) / _ROWS
        decoding = least_seconds(lambda: network.decode(steps), _TRIES, clock) / _ROWS
    finally:
        for state in states:
            state.clear()
    word = (encoding + _DECODER_STEPS * decoding) * fusion_cost(model, model.backward_weight)
    cores = min(threads, usable_cores())
    return max(1, int(_HEADROOM * cores / (word + _PYTHON_SECONDS) / WORDS_A_SECOND))


def listener_capacity(cores_for_each: float, threads: int) -> float:
    """How many speakers can be recognized, if nothing is translated."""
    return _HEADROOM_FOR_SOUND * min(threads, usable_cores()) / cores_for_each
