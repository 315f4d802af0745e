"""The adaptive policy, with a doubt head and with a backward view."""

import math
from contextlib import ExitStack, closing

import pytest

from abreast import InputError
from abreast.decoding.local.predictors import LookingBackPredictor
from abreast.decoding.policies import POLICIES, Adaptive
from abreast.engine import Engine
from abreast.evaluation.research import EvaluationOptions, submit
from abreast.options import Options
from abreast.scheduling.scheduler import Scheduler
from abreast_models.config import LanguagePair
from tests.support.remote import Shouter
from tests.support.running import deltas, eventually, segments, stream_events
from tests.support.shortcuts import fuse_at_every_step, ignore_guesses, read_afresh
from tests.support.text import SENTENCES, TALK

TEXT = " ".join(SENTENCES)


@pytest.fixture(params=["translator", "stock_translator"], ids=["head", "view"])
def either(request):
    return request.getfixturevalue(request.param)


def adaptive(translator, chunks, k=3, **options):
    return stream_events(translator, chunks, k=k, policy="adaptive", **options)


def lags(events):
    """Of the words written while their source was open."""
    return [
        delay - written
        for segment in segments(events)
        for written, delay in enumerate(segment.delays)
        if delay < segment.source_length
    ]


def test_it_waits_for_some_words_and_not_for_others(either):
    found = lags(adaptive(either, [TEXT]))
    assert min(found) < 3 < max(found)


def test_a_larger_k_waits_longer(either):
    means = [sum(each.latency.laal for each in segments(adaptive(either, [TEXT], k))) for k in (1, 3, 7)]
    assert means[0] < means[1] < means[2]


def test_however_great_the_doubt_the_lag_has_a_cap(either, monkeypatch):
    tolerance = Adaptive.tolerance
    monkeypatch.setattr(
        Adaptive, "tolerance", lambda *place: math.inf if tolerance(*place) == math.inf else -1
    )
    assert adaptive(either, [TEXT], k=2) == stream_events(either, [TEXT], k=2 + 6)


def test_without_doubt_it_is_wait_k_at_its_least_lag(either, monkeypatch):
    monkeypatch.setattr(Adaptive, "tolerance", lambda *_: math.inf)
    assert adaptive(either, [TEXT], k=8) == stream_events(either, [TEXT], k=8 - 6)


def test_no_future_word_changes_an_earlier_output(either):
    words = SENTENCES[4].split()
    whole = deltas(adaptive(either, [" ".join(words)]))
    for cut in (6, 10, 14):
        other = deltas(adaptive(either, [" ".join([*words[:cut], "bananas", "are", "blue."])]))
        earlier = [delta for delta in whole if delta[1] <= cut]
        assert earlier
        assert [delta for delta in other if delta[1] <= cut] == earlier


def test_neither_pauses_nor_other_streams_nor_shortcuts_change_it(either, monkeypatch):
    expected = adaptive(either, [TALK], backward_weight=0.5)
    with ExitStack() as stack:
        for index in range(12):
            other = stack.enter_context(either.stream(["de", "fr"][index % 2], k=1 + index % 5))
            other.send_text(TEXT)
        assert adaptive(either, list(TALK), backward_weight=0.5) == expected

    monkeypatch.setattr(Scheduler, "is_quiet", True)
    with either.stream("de", k=3, policy="adaptive", backward_weight=0.5, idle_flush_ms=0) as stream:
        for word in TALK.split():
            eventually(lambda: either.engine.scheduler.is_idle)
            stream.send_words([word])
        stream.end()
        assert list(stream) == expected

    ignore_guesses(monkeypatch)
    assert adaptive(either, [TALK], backward_weight=0.5) == expected
    read_afresh(monkeypatch, either)
    lazy = adaptive(either, [TALK], backward_weight=0.5)
    fuse_at_every_step(monkeypatch)
    assert adaptive(either, [TALK], backward_weight=0.5) == lazy
    eventually(lambda: either.engine.pages_in_use == 0)


def test_a_finished_text_is_translated_as_a_stream_would(translator):
    streamed = " ".join(segment.text for segment in segments(adaptive(translator, [TALK], final=True)))
    assert translator.translate(TALK, "de", k=3, policy="adaptive") == streamed


def test_a_users_policy_sees_all_that_it_sees(translator, monkeypatch):
    class Imitation:
        def __init__(self, k):
            model = Adaptive(k)
            self.should_read, self.is_too_doubtful = model.should_read, model.is_too_doubtful

    monkeypatch.setitem(POLICIES, "imitation", Imitation)
    imitated = stream_events(translator, [TEXT], k=3, policy="imitation")
    assert imitated == adaptive(translator, [TEXT]) != stream_events(translator, [TEXT], k=1)


def test_it_is_refused_where_it_cannot_work(translator):
    shouter = Shouter(LanguagePair(source="en", target="nl"))
    with (
        closing(Engine(translator.engine.models, backends=[lambda *_: shouter])) as engine,
        pytest.raises(InputError, match="needs a model that measures its doubt, and shouter does not"),
    ):
        engine.submit([], Options(target="nl", k=3, policy="adaptive"))
    with pytest.raises(InputError, match="counts words, not pieces"):
        submit(translator.engine, [], EvaluationOptions(target="de", k=3, policy="adaptive", unit="piece"))


def test_the_views_cache_holds_no_dropped_word(stock_translator, monkeypatch):
    held, first_to_decode = {}, LookingBackPredictor._first_to_decode
    matches = []

    def checked(view, target):
        start = first_to_decode(view, target)
        matches.append(held.get(view, [])[:start] == target[:start])
        held[view] = target.copy()
        return start

    monkeypatch.setattr(LookingBackPredictor, "_first_to_decode", checked)
    adaptive(stock_translator, [TALK], k=5)
    assert set(matches) == {True}
