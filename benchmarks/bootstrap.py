"""How much of a BLEU score, or of a difference between two, is due to the choice of test sentences."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.bleu import BLEU

from abreast.errors import InputError


class Estimate(NamedTuple):
    """A value on the whole test set, and the range of the middle 95% of its resamples."""

    value: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


class PairedBootstrap:
    """Draws test sets with replacement, once, and scores every system on those same draws."""

    def __init__(self, bleu: BLEU, references: Sequence[str], resamples: int = 1000, seed: int = 0) -> None:
        if not (lines := len(references)):
            raise InputError("invalid_text", "the reference has no lines")
        self.resamples = resamples
        self._bleu, self._references = bleu, references
        draws = np.random.default_rng(seed).multinomial(lines, np.full(lines, 1 / lines), resamples)
        self._draws = np.vstack([np.ones(lines, np.int64), draws])
        """[1 + resamples, lines] how often each line counts. The first row is the test set itself."""
        self._scored: dict[tuple[str, ...], NDArray[np.float64]] = {}

    def score(self, translations: Sequence[str]) -> Estimate:
        return _estimate(self._scores(translations))

    def difference(self, translations: Sequence[str], baseline: Sequence[str]) -> Estimate:
        """Positive where `translations` score higher."""
        return _estimate(self._scores(translations) - self._scores(baseline))

    def mean_difference(self, pairs: Sequence[tuple[Sequence[str], Sequence[str]]]) -> Estimate:
        """The mean of `difference` over several pairs, such as one for each k or each seed."""
        return _estimate(np.mean([self._scores(own) - self._scores(other) for own, other in pairs], axis=0))

    def _scores(self, translations: Sequence[str]) -> NDArray[np.float64]:
        if len(translations) != len(self._references):
            problem = f"{len(translations)} lines but the reference has {len(self._references)}"
            raise InputError("invalid_text", f"the translation has {problem}")
        if (key := tuple(translations)) not in self._scored:
            statistics = np.array(list(map(self._line_statistics, translations, self._references)))
            self._scored[key] = np.array(list(map(self._bleu_of, (self._draws @ statistics).tolist())))
        return self._scored[key]

    def _line_statistics(self, translation: str, reference: str) -> list[int]:
        line = self._bleu.corpus_score([translation], [[reference]])
        return [line.sys_len, line.ref_len, *line.counts, *line.totals]

    def _bleu_of(self, statistics: list[int]) -> float:
        length, reference_length, *ngrams = statistics
        bleu, orders = self._bleu, self._bleu.max_ngram_order
        return bleu.compute_bleu(
            correct=ngrams[:orders],
            total=ngrams[orders:],
            sys_len=length,
            ref_len=reference_length,
            smooth_method=bleu.smooth_method,
            smooth_value=bleu.smooth_value,
            effective_order=bleu.effective_order,
            max_ngram_order=orders,
        ).score


def _estimate(scores: NDArray[np.float64]) -> Estimate:
    low, high = np.percentile(scores[1:], [2.5, 97.5])
    return Estimate(float(scores[0]), float(low), float(high))
