"""The figures that the two papers print for English to German."""

from typing import NamedTuple

from abreast_training.recipe import K
from experiments import systems
from experiments.systems import System


class FusionFigures(NamedTuple):
    bleu: float
    ap: float
    al: float


class AgreementFigures(NamedTuple):
    bleu: float
    million_parameters: float
    training_speed: int
    decoding_speed: int
    similarity: float


def _by_k(*figures: tuple[float, float, float]) -> dict[K, FusionFigures]:
    return {k: FusionFigures(*each) for k, each in zip((3, 5, 7), figures, strict=True)}


FUSION: dict[System, dict[K, FusionFigures]] = {
    systems.FORWARD: _by_k((23.45, 0.65, 3.43), (26.26, 0.71, 5.09), (26.68, 0.78, 6.99)),
    systems.TWO_FORWARD: _by_k((22.68, 0.65, 3.40), (25.78, 0.71, 5.13), (27.30, 0.79, 6.96)),
    systems.SUFFIX: _by_k((8.54, 0.66, 2.91), (7.11, 0.73, 4.42), (8.57, 0.78, 6.02)),
    systems.FUSED_SUFFIX: _by_k((23.59, 0.66, 3.46), (26.34, 0.73, 5.17), (27.39, 0.79, 7.01)),
}
"""The first paper's Table 2, on IWSLT14. Its backward model is the one that reads the suffix."""

AGREEMENT = {
    systems.BASELINE: AgreementFigures(27.28, 93.3, 9950, 150, 36.2),
    systems.LOSS: AgreementFigures(28.11, 93.3, 9850, 150, 48.3),
    systems.ENHANCED: AgreementFigures(28.38, 93.9, 9780, 146, 57.6),
}
"""The second paper's Tables 1 to 3, for Transformer (Base) on WMT14. Speeds are in tokens a second."""
