"""Steps that are run ahead of time, or left out."""

from collections import Counter

import pytest

from abreast.evaluation.research import submit
from abreast.pipeline.events import joined_text
from abreast.scheduling.scheduler import Scheduler
from experiments.gating import Gate, GatedOptions
from tests.support.running import eventually, stream_events
from tests.support.shortcuts import ignore_guesses
from tests.support.text import SENTENCES, TALK


@pytest.fixture
def run(monkeypatch):
    """Returns the translations, and the calls of each graph."""

    def run(translator, **options):
        calls = Counter()
        observers = [lambda batch: calls.update({batch.graph: len(batch.waits)})]
        monkeypatch.setattr(translator.engine.scheduler, "observers", observers)
        options = GatedOptions(**{"target": "de", "k": 5, "backward_weight": 0} | options)
        return list(map(joined_text, submit(translator.engine, SENTENCES, options).result())), calls

    ignore_guesses(monkeypatch)
    return run


@pytest.mark.parametrize(
    "options", [{"k": 2}, {"k": 5, "backward_weight": 0.3}, {"k": 4, "policy": "adaptive"}], ids=str
)
def test_time_to_guess_between_words_changes_nothing(translator, monkeypatch, options):
    expected = stream_events(translator, [TALK], **options)
    monkeypatch.setattr(Scheduler, "is_quiet", True)
    with translator.stream("de", idle_flush_ms=0, **options) as stream:
        for word in TALK.split():
            eventually(lambda: translator.engine.scheduler.is_idle)
            stream.send_words([word])
        stream.end()
        assert list(stream) == expected


@pytest.mark.parametrize(
    "gate", [Gate(after_source=True), Gate(least_doubt=0.1), Gate(most_lead=0.1)], ids=str
)
def test_a_gate_spares_the_backward_model_some_steps(translator, run, gate):
    _, always = run(translator, backward_weight=1)
    _, gated = run(translator, backward_weight=1, gate=gate)
    assert 0 < gated["backward_decoder"] < 0.7 * always["backward_decoder"]


def test_a_gate_that_never_opens_leaves_the_forward_model_alone(translator, run):
    assert run(translator, backward_weight=1, gate=Gate(least_doubt=1)) == run(translator)
