"""What a partner knows that its leader does not, with both made to follow the reference under wait-k."""

from concurrent.futures import Future
from dataclasses import dataclass
from itertools import pairwise

from abreast.decoding.local.predictors import Calls
from abreast.engine import Engine
from abreast.evaluation.research import ResearchBackend, submit
from abreast.evaluation.scoring import writing_backend
from abreast.pipeline.route import Hop
from abreast.registry.vocabulary import Allowed
from abreast.scheduling.tasks import Steps, Task, gather
from abreast.text.protecting.glossary import Glossary
from experiments.evaluator import Evaluator
from experiments.systems import System

K = 5
LINES = 150
CLOSE_LEAD = 0.1
_LINES_AT_ONCE = 32


@dataclass
class Oracle:
    """Counts of steps. A model is right if its best piece is the reference's."""

    steps: int = 0
    wrong: int = 0
    """The leader's."""
    rescued: int = 0
    """The leader is wrong, and the partner right."""
    spoilt: int = 0
    """The leader is right, and the partner wrong."""
    close: int = 0
    """The leader's best two pieces are close, so that fusion could change its choice."""
    close_gain: int = 0
    """Of those, the rescued less the spoilt."""

    def count(self, leader_is_right: bool, partner_is_right: bool, is_close: bool) -> None:
        self.steps += 1
        self.wrong += not leader_is_right
        self.rescued += partner_is_right and not leader_is_right
        self.spoilt += leader_is_right and not partner_is_right
        self.close += is_close
        self.close_gain += is_close * (partner_is_right - leader_is_right)


def consult(evaluator: Evaluator, system: System) -> Oracle:
    held_out, system = evaluator.held_out, System("", system.runs, weight=1)
    sample = held_out.part(slice(None, None, max(1, len(held_out.sources) // LINES)))

    def work() -> Oracle:
        with evaluator.engine(system) as engine:
            backend = writing_backend(submit(engine, [], evaluator.options(system, K)))
            assert isinstance(backend, ResearchBackend)
            return _follow_all(engine, backend, list(zip(sample.sources, sample.references, strict=True)))

    return evaluator.remember(Oracle, system, "oracle", work)


def _follow_all(engine: Engine, backend: ResearchBackend, pairs: list[tuple[str, str]]) -> Oracle:
    oracle, done = Oracle(), Future[Oracle]()

    def steps() -> Steps[None]:
        for start in range(0, len(pairs), _LINES_AT_ONCE):
            yield from gather(
                [_follow(backend, *pair, oracle) for pair in pairs[start : start + _LINES_AT_ONCE]]
            )
        done.set_result(oracle)

    engine.scheduler.start(Task(steps(), done.set_exception))
    return done.result()


def _follow(backend: ResearchBackend, text: str, reference: str, oracle: Oracle) -> Calls[None]:
    vocabulary, source = backend.model.vocabulary, backend.new_source()
    predictors = [backend.predictor(network, source) for network in backend.networks]
    unread, written = Hop(backend, Glossary({})).splitter().split(text), 0
    pieces = [vocabulary.start, *vocabulary.tokenizer.encode_target(reference), vocabulary.end]
    for length, (_, wanted) in enumerate(pairwise(pieces), 1):
        written += bool(vocabulary.is_boundary[wanted])
        while unread and backend.policy.should_read(source.length, max(written - 1, 0)):
            source.add_word(unread.pop(0), is_last=not unread)
            for predictor in predictors:
                yield from predictor.follow_source()
        predictions = []
        for predictor in predictors:
            yield from predictor.catch_up()
            predictions.append((yield from predictor.predict(pieces[:length], Allowed.ANY)))
        first, second = predictions
        oracle.count(
            first.best == wanted, second.best == wanted, bool(first.lead - first.runner_up < CLOSE_LEAD)
        )
    for predictor in predictors:
        predictor.state.clear()
