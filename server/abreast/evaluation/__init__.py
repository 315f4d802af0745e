"""Quality against lag, measured on the engine that serves."""

from abreast.evaluation.scoring import Score, evaluate
from abreast.evaluation.talks import TalkScore, evaluate_talks

__all__ = ["Score", "TalkScore", "evaluate", "evaluate_talks"]
