"""Fusion at some steps only, to see whether a partner earns its cost there."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic import Field

from abreast.decoding.interface import Context
from abreast.decoding.local.backend import LocalBackend
from abreast.decoding.local.fusion import FusedModels
from abreast.decoding.local.source import Source
from abreast.evaluation.research import EvaluationOptions, ResearchBackend, fields_of
from abreast_models.config import Record
from abreast_models.runtime import Prediction


class Gate(Record):
    """The steps of greedy search at which a partner is fused. By default, all."""

    after_source: bool = False
    """Only once the segment's source is complete."""
    least_doubt: float = Field(0, ge=0, le=1)
    """Only where the leader has at least this doubt."""
    most_lead: float = Field(1, ge=0, le=1)
    """Only where the leader's best piece is at most this far ahead of its second."""


class GatedOptions(EvaluationOptions):
    gate: Gate | None = None

    def adapt(self, backend: LocalBackend) -> ResearchBackend:
        adapted = super().adapt(backend)
        return _GatedBackend(**fields_of(adapted), gate=self.gate) if self.gate else adapted


@dataclass(eq=False)
class _GatedBackend(ResearchBackend):
    gate: Gate = field(kw_only=True)

    def fuse(self, source: Source, context: Context) -> FusedModels:
        return _GatedModels(super().fuse(source, context), self.gate)


class _GatedModels(FusedModels):
    def __init__(self, models: FusedModels, gate: Gate) -> None:
        vars(self).update(vars(models))
        self._gate = gate

    def _is_settled(self, first: Prediction, would_wait: Callable[[float], bool] | None) -> bool:
        return self._is_shut(first) or super()._is_settled(first, would_wait)

    def _is_shut(self, first: Prediction) -> bool:
        gate, lead = self._gate, float(first.lead - first.runner_up)
        is_early = gate.after_source and not self.source.finished
        return is_early or first.doubt < gate.least_doubt or lead > gate.most_lead
