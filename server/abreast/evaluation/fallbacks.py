"""Keeps a local model's work from passing for a language model's in a score."""

from collections.abc import Callable

from abreast.engine import Engine
from abreast.errors import BusyError
from abreast.options import Options
from abreast.pipeline.events import Segment
from abreast.pipeline.jobs import Job

_OWN_FAULTS = ("nonsense", "rejected")


class Fallbacks:
    """Counts them from now until its job is done."""

    def __init__(self, engine: Engine, options: Options) -> None:
        self._model = engine.language_model if engine.takes_language_model(options) else None
        self._reasons: list[str] = []
        self._observers = self._model.fallback_observers if self._model else []
        self._observers.append(self._note)

    def watch(self, job: Job, on_progress: Callable[[float], None]) -> list[list[Segment]]:
        """The job's result. An outage stops it, since that says nothing of the model."""

        def report(share: float) -> None:
            self._require_no_outage()
            on_progress(share)

        try:
            result = job.result(report)
        finally:
            self._observers.remove(self._note)
        self._require_no_outage()
        return result

    def share_of(self, job: Job) -> float | None:
        return len(self._reasons) / sum(map(len, job.result())) if self._model else None

    def _note(self, reason: str) -> None:
        self._reasons.append(reason)

    def _require_no_outage(self) -> None:
        if reason := next((each for each in self._reasons if each not in _OWN_FAULTS), None):
            problem = f"the language model cannot be scored while it is unavailable ({reason})"
            raise BusyError("model_unavailable", problem)
