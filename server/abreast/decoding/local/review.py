"""The second look: what was written early is scored again, with the whole source in view."""

import math

from abreast.decoding.local.predictors import Calls, Predictor

MOST_REGRET = 2.4
"""On TED tst2013 at k=5, it corrects just under a quarter of the segments."""
_LEAST_PROBABILITY = 1e-9


def regrets(judge: Predictor, words: list[str], target: list[int]) -> Calls[list[float]]:
    """For each piece, the gap in log probability to the one that `judge` would write."""
    steps = yield from judge.score(words, target)
    return [
        math.log(step.lead / max(step.probabilities[piece], _LEAST_PROBABILITY))
        for step, piece in zip(steps, target[1:], strict=True)
    ]
