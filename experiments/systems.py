"""What is evaluated: a model alone or two fused, and at which lags."""

from typing import NamedTuple

from abreast_training.recipe import K
from experiments.gating import Gate

TABLE_KS: tuple[K, ...] = (3, 5, 7)
CURVE_KS: tuple[K, ...] = (1, 3, 5, 7, 9)
AGREEMENT_KS: tuple[K, ...] = (*TABLE_KS, "full")


class System(NamedTuple):
    label: str
    runs: tuple[str, ...]
    """One model's name, or a leader's and that of the partner fused with it."""
    weight: float | None = None
    """The partner's. By default, the first paper's."""
    gate: Gate | None = None


FORWARD = System("Forward alone", ("baseline",))
SECOND_SEED = System("Forward alone, second seed", ("baseline+seed2",))

BACKWARD = System("Backward alone", ("backward",))
FUSED = System("Fused", ("baseline", "backward"))
CORRECTED = System("Fused, trained through the fusion", ("baseline", "corrector"))
TWO_FORWARD = System("Two forward models", ("baseline", "baseline+seed2"))
SUFFIX = System("Backward alone, suffix", ("suffix",))
FUSED_SUFFIX = System("Fused, suffix", ("baseline", "suffix"))
FUSION = (FORWARD, SECOND_SEED, BACKWARD, FUSED, TWO_FORWARD, SUFFIX, FUSED_SUFFIX)
PARTNERSHIPS = (FUSED, CORRECTED, TWO_FORWARD)
"""These also get a weight that is chosen on the dev set."""
WEIGHTS = (0.1, 0.3, 1)

MANY_K = System("Trained over many k", FORWARD.runs)
K3 = System("Trained at k=3", ("k3",))
K7 = System("Trained at k=7", ("k7",))
CURVES = (MANY_K, K3, K7)

BASELINE = System("Baseline", FORWARD.runs)
LOSS = System("Agreement loss", ("loss",))
ENHANCED = System("Loss and enhanced source", ("enhanced",))
AGREEMENT = (BASELINE, LOSS, ENHANCED)


def alone(run: str) -> System:
    return System(run, (run,))
