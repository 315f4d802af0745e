"""Tells a gain from noise, of which there are two kinds: the test set's and the training seed's."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from abreast_training.recipe import K
from benchmarks.bootstrap import Estimate, PairedBootstrap
from experiments.systems import FORWARD, SECOND_SEED, TABLE_KS, System


class Verdict(StrEnum):
    GAIN = "a gain"
    LOSS = "a loss"
    SEED_NOISE = "within the seed gap"
    TEST_NOISE = "within test noise"


class Comparison(NamedTuple):
    difference: Estimate
    seed_gap: float

    @property
    def verdict(self) -> Verdict:
        if not self.difference.excludes_zero:
            return Verdict.TEST_NOISE
        if abs(self.difference.value) <= self.seed_gap:
            return Verdict.SEED_NOISE
        return Verdict.GAIN if self.difference.value > 0 else Verdict.LOSS


class Judge:
    def __init__(self, bootstrap: PairedBootstrap, translate: Callable[[System, K], Sequence[str]]) -> None:
        self.bootstrap = bootstrap
        self._translate = translate

    def bleu(self, system: System, k: K) -> Estimate:
        return self.bootstrap.score(self._translate(system, k))

    def difference(self, system: System, baseline: System, k: K) -> Estimate:
        return self.bootstrap.difference(self._translate(system, k), self._translate(baseline, k))

    def seed_gap(self, k: K) -> float:
        """The largest of several, since two seeds may tie at one k by chance."""
        return max(abs(self.difference(SECOND_SEED, FORWARD, each).value) for each in (*TABLE_KS, k))

    def compare(self, system: System, baseline: System, k: K) -> Comparison:
        return Comparison(self.difference(system, baseline, k), self.seed_gap(k))

    def finding(self, system: System, baseline: System, ks: Sequence[K]) -> str:
        """Such as "a gain at k=3 (+0.91); within test noise at k=5 (+0.10) and k=7 (-0.04)"."""
        comparisons = {k: self.compare(system, baseline, k) for k in ks}
        clauses = []
        for verdict in Verdict:
            places = [
                f"k={k} ({each.difference.value:+.2f})"
                for k, each in comparisons.items()
                if each.verdict is verdict
            ]
            if places:
                clauses.append(f"{verdict} at {_listed(places)}")
        return "; ".join(clauses)


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
