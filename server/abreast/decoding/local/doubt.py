"""How much a piece depends on source that is yet to come, for a network without a doubt head."""

import numpy as np

from abreast.decoding.local.predictors import Calls, LookingBackPredictor
from abreast_models.runtime import Prediction

MOST_DOUBT = 0.17
"""That of two views with nothing in common. Tuned on TED tst2013, so that k gives a doubt head's lag."""
SURE = 0.93
"""A piece as likely as this needs no second view."""


def doubt_by_view(
    view: LookingBackPredictor, prediction: Prediction, target: list[int], mask: int
) -> Calls[float]:
    """The total variation between the forward prediction and the backward view's."""
    if prediction.lead >= SURE:
        return 0
    other = yield from view.ask(target, mask)
    return MOST_DOUBT * float(np.abs(prediction.probabilities - other.probabilities).sum()) / 2
