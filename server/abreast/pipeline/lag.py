"""How far a translation trails its source, in words, as SimulEval defines it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Self


@dataclass(frozen=True, slots=True)
class Lag:
    al: float
    """Average Lagging."""
    laal: float
    """Length-Adaptive Average Lagging, which does not reward an overlong output."""
    ap: float
    """Average Proportion."""
    dal: float
    """Differentiable Average Lagging."""

    @classmethod
    def measure(cls, delays: Sequence[int], source_length: int, reference_length: int | None = None) -> Self:
        """`delays[t]` is the number of source words read when target word t was written."""
        delays = delays or [source_length]  # A segment that could not be translated.
        target_length = reference_length or len(delays)
        return cls(
            al=_average_lagging(delays, source_length, target_length),
            laal=_average_lagging(delays, source_length, max(target_length, len(delays))),
            ap=sum(delays) / (source_length * target_length),
            dal=_differentiable_average_lagging(delays, source_length),
        )

    @classmethod
    def mean(cls, lags: Sequence["Lag"]) -> Self:
        return cls(*map(fmean, zip(*((lag.al, lag.laal, lag.ap, lag.dal) for lag in lags), strict=True)))


def _average_lagging(delays: Sequence[int], source_length: int, target_length: int) -> float:
    """The mean distance behind an ideal translator, up to the first word that had the whole source."""
    pace = source_length / target_length
    counted = next((t for t, delay in enumerate(delays, 1) if delay >= source_length), len(delays))
    return fmean(delay - t * pace for t, delay in enumerate(delays[:counted]))


def _differentiable_average_lagging(delays: Sequence[int], source_length: int) -> float:
    """Writing a word takes as long as the ideal translator needs, so lag once gained is never lost."""
    pace = source_length / len(delays)
    worst = total = 0.0
    for t, delay in enumerate(delays):
        worst = max(worst, delay - t * pace)
        total += worst
    return total / len(delays)
