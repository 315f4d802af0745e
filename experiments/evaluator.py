"""Scores systems on the engine that serves, and keeps each result on disk."""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from time import process_time
from typing import Protocol, Self, TypeVar

from pydantic import TypeAdapter, ValidationError

from abreast.engine import Engine
from abreast.evaluation import Score, evaluate
from abreast.evaluation.research import EvaluationOptions, paired_model
from abreast.evaluation.scoring import bleu_for
from abreast_models import Bundle, load_bundle
from abreast_models.config import Unit
from abreast_models.runtime import Device
from abreast_training.data.text import count_pairs, read_lines
from abreast_training.errors import TrainingError
from abreast_training.recipe import Data, K
from benchmarks.bootstrap import Estimate, PairedBootstrap
from experiments.gating import GatedOptions
from experiments.systems import TABLE_KS, System

Result = TypeVar("Result")

logger = logging.getLogger(__name__)


class Models(Protocol):
    @property
    def folder(self) -> Path: ...
    def checkpoint(self, name: str) -> str | Path: ...


@dataclass(frozen=True)
class HeldOut:
    """A dev or test set."""

    name: str
    sources: list[str]
    references: list[str]
    tokenized: bool
    language: str = "de"
    unit: Unit = "word"

    @classmethod
    def read(cls, stem: Path, data: Data, tokenized: bool, unit: Unit = "word") -> Self:
        source, reference = (Path(f"{stem}.{each}") for each in (data.source_language, data.target_language))
        return cls.from_files(source, reference, data.target_language, tokenized, unit)

    @classmethod
    def from_files(
        cls, source: Path, reference: Path, language: str, tokenized: bool, unit: Unit = "word"
    ) -> Self:
        if not count_pairs(source, reference):
            raise TrainingError(f"{source} is empty")
        lines = (list(read_lines(source)), list(read_lines(reference)))
        return cls(source.stem, *lines, tokenized, language, unit)

    def part(self, lines: slice) -> Self:
        return replace(self, sources=self.sources[lines], references=self.references[lines])


@dataclass(frozen=True)
class _Timed(Score):
    cpu_seconds: float


class Evaluator:
    def __init__(self, models: Models, held_out: HeldOut) -> None:
        self.held_out, self._models, self._device = held_out, models, Device("cpu")
        self.precision = self._device.best_precision
        self._bundle = cache(self._load)
        self._score = cache(self._recall_or_evaluate)

    @cached_property
    def bootstrap(self) -> PairedBootstrap:
        held_out = self.held_out
        return PairedBootstrap(bleu_for(held_out.language, held_out.tokenized), held_out.references)

    def score(self, system: System, k: K) -> Score:
        return self._score(system._replace(label=""), k)

    def gain(self, pairs: Sequence[tuple[System, System]], ks: Sequence[K]) -> Estimate:
        """Each pair's first system less its second, as a mean over the pairs and the lags."""
        return self.bootstrap.mean_difference(
            [(self.score(a, k).translations, self.score(b, k).translations) for a, b in pairs for k in ks]
        )

    def cost(self, system: System, baseline: System) -> float:
        """The ratio of their CPU times."""
        own, other = (
            sum(self._score(each._replace(label=""), k).cpu_seconds for k in TABLE_KS)
            for each in (system, baseline)
        )
        return own / other

    def in_rotation(self, system: System) -> tuple[list[str], float]:
        """The lines take the lags in turn, which estimates their mean in one pass. And its CPU seconds."""
        translations, seconds, step = self.held_out.sources.copy(), 0.0, len(TABLE_KS)
        for first, k in enumerate(TABLE_KS):
            score = self._score(system._replace(label=""), k, first, step)
            translations[first::step], seconds = score.translations, seconds + score.cpu_seconds
        return translations, seconds

    @contextmanager
    def engine(self, system: System, threads: int | None = None) -> Iterator[Engine]:
        leader, *partner = map(self._bundle, system.runs)
        with closing(Engine([paired_model(leader, self._device, *partner)], threads=threads)) as engine:
            yield engine

    def evaluate(self, engine: Engine, options: EvaluationOptions, lines: slice = slice(None)) -> Score:
        """Translate these lines afresh."""
        part = self.held_out.part(lines)
        return evaluate(engine, part.sources, part.references, options, tokenized=part.tokenized)

    def options(self, system: System, k: K) -> EvaluationOptions:
        held_out = self.held_out
        return GatedOptions(
            target=held_out.language, k=k, unit=held_out.unit, backward_weight=system.weight, gate=system.gate
        )

    def remember(self, kind: type[Result], system: System, what: str, work: Callable[[], Result]) -> Result:
        """The file is named after its inputs' content, so that a model trained further is measured again."""
        fingerprints = [self._bundle(name).fingerprint for name in system.runs]
        inputs = [fingerprints, self.held_out, system.weight, system.gate]
        digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
        path = self._models.folder / "evaluations" / f"{'&'.join(system.runs)}-{what}-{digest}.json"
        with suppress(FileNotFoundError, ValidationError):  # The latter after a write that was cut off.
            return TypeAdapter(kind).validate_json(path.read_bytes())
        result = work()
        logger.info("Evaluated %s on %s: %s", " with ".join(system.runs), self.held_out.name, what)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(TypeAdapter(kind).dump_json(result, indent=2))
        return result

    def _load(self, name: str) -> Bundle:
        return load_bundle(self._models.checkpoint(name), self.precision)

    def _recall_or_evaluate(self, system: System, k: K, first: int = 0, step: int = 1) -> _Timed:
        def work() -> _Timed:
            with self.engine(system, threads=1) as engine:  # With one worker, CPU times can be compared.
                started = process_time()
                score = self.evaluate(engine, self.options(system, k), slice(first, None, step))
                return _Timed(**vars(score), cpu_seconds=process_time() - started)

        return self.remember(_Timed, system, f"k={k}" + (f"-part{first}" if step > 1 else ""), work)
