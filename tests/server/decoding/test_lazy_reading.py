"""New words are encoded only when the model doubts its next piece."""

from collections import Counter

import pytest
from sacrebleu import corpus_chrf

from abreast.evaluation.research import EvaluationOptions, submit
from abreast.pipeline.events import joined_text
from abreast.scheduling.scheduler import Scheduler
from abreast_models.runtime import Network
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


def test_it_saves_calls_and_writes_nearly_the_same(translator, run):
    (eager, eager_calls), (lazy, calls) = run(translator, lazy_doubt=0), run(translator)
    assert calls["forward_encoder"] < 0.75 * eager_calls["forward_encoder"]
    assert calls["forward_decoder"] < 0.95 * eager_calls["forward_decoder"]
    assert corpus_chrf(lazy, [eager]).score > 85


def test_a_model_without_a_doubt_head_reads_every_word(stock_translator, run):
    assert run(stock_translator, lazy_doubt=1) == run(stock_translator, lazy_doubt=0)


def test_however_sure_the_model_is_the_work_for_a_word_is_bounded(translator, monkeypatch):
    sizes, encode = [], Network.encode

    def noted(network, calls):
        sizes.extend(len(call.pieces) for call in calls)
        encode(network, calls)

    monkeypatch.setattr(Network, "encode", noted)
    text = " ".join(["the old house and the new car"] * 12)
    options = EvaluationOptions(target="de", k=70, backward_weight=0, lazy_doubt=1)
    submit(translator.engine, [text], options, "manual").result()
    assert len(sizes) > 8
    assert max(sizes) <= 17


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
