"""Beam search, for whole sentences."""

from typing import NamedTuple

import numpy as np

from abreast.decoding.local.fusion import FusedModels
from abreast.decoding.local.predictors import Calls
from abreast.registry.vocabulary import Allowed, Vocabulary
from abreast.scheduling.tasks import Steps, gather


class _Hypothesis(NamedTuple):
    score: float
    """The sum of its pieces' log probabilities."""
    target: list[int]
    models: FusedModels
    """Its parent's state, until `_separate` gives it its own."""


def beam_search(models: FusedModels, width: int) -> Steps[list[int]]:
    """Of the first `width` targets to end, the best by mean log probability, with its start piece."""
    vocabulary, cap = models.source.vocabulary, models.source.output_cap
    beam, owned = [_Hypothesis(0.0, [vocabulary.start], models)], {models}
    ended: list[tuple[float, list[int]]] = []
    try:
        while beam and len(ended) < width and len(beam[0].target) <= cap:
            children = yield from gather([_extend(hypothesis, vocabulary, width) for hypothesis in beam])
            beam, candidates = [], [child for each in children for child in each]
            for rank, candidate in enumerate(sorted(candidates, key=lambda each: -each.score)):
                if candidate.target[-1] != vocabulary.end:
                    beam.append(candidate)
                elif rank < width:
                    ended.append((candidate.score / (len(candidate.target) - 1), candidate.target[:-1]))
            beam = _separate(beam[:width], owned)
    finally:
        for each in owned:
            each.release_target()
    return max(ended)[1] if ended else beam[0].target


def _extend(parent: _Hypothesis, vocabulary: Vocabulary, width: int) -> Calls[list[_Hypothesis]]:
    """Enough children to fill the beam, even if one of them ends."""
    allowed = vocabulary.allowed_after(parent.target[-1]) if len(parent.target) > 1 else Allowed.WORD
    probabilities = yield from parent.models.probabilities(parent.target, allowed)
    count = min(width + 1, len(probabilities))
    return [
        _Hypothesis(
            parent.score + float(np.log(probabilities[piece])), [*parent.target, int(piece)], parent.models
        )
        for piece in np.sort(np.argpartition(probabilities, -count)[-count:])
        if probabilities[piece] > 0
    ]


def _separate(beam: list[_Hypothesis], owned: set[FusedModels]) -> list[_Hypothesis]:
    """A parent's first child takes over its state, and the others get copies. The childless are freed."""
    unclaimed = {hypothesis.models for hypothesis in beam}
    for childless in owned - unclaimed:
        childless.release_target()
        owned.remove(childless)
    separated = []
    for hypothesis in beam:
        models = hypothesis.models if hypothesis.models in unclaimed else hypothesis.models.fork()
        unclaimed.discard(models)
        owned.add(models)
        separated.append(hypothesis._replace(models=models))
    return separated
