"""Quality against lag, measured on the engine that serves."""

from abreast.evaluation.scoring import Score, evaluate

__all__ = ["Score", "evaluate"]
