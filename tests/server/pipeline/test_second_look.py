"""A second look corrects the same segments however late it runs, delays no word, and gives way to people."""

from queue import SimpleQueue

import pytest
from pydantic import TypeAdapter

from abreast import Correction, Delta, Done, Flushed, Refused, Segment
from abreast.evaluation.research import EvaluationOptions
from abreast.options import StreamOptions
from abreast.pipeline.events import Drained, joined_text
from abreast.pipeline.look_queue import MOST_LOOKS
from abreast.pipeline.resume import Resume, ResumePoint
from abreast.pipeline.route import Hop, Route
from abreast.registry.waiting import block_on
from abreast.scheduling.tasks import Priority
from abreast.text.protecting.glossary import Glossary
from abreast_models.config import LanguagePair
from tests.support.audio import FIRST
from tests.support.remote import Hasty, engine_with, from_english
from tests.support.running import eventually, segments, until
from tests.support.speech import spoken, tiny_recognizer

TEXT = "It is not so. It is so. Why not now?"
LOOKS = [
    Correction(0, "It is not so.", "IT IS NEVER SO.", second_look=True),
    Correction(2, "Why not now?", "WHY NEVER NOW?", second_look=True),
]
OPTIONS = StreamOptions(target="nl", idle_flush_ms=0, second_look=True)


@pytest.fixture
def slow():
    return Hasty(from_english("nl"), is_held=True)


@pytest.fixture
def quick():
    return Hasty(from_english("sv"))


@pytest.fixture
def engine(tiny_bundle, slow, quick):
    with engine_with(tiny_bundle, slow, quick) as engine:
        yield engine


def corrections(events):
    return [each for each in events if isinstance(each, Correction)]


def begin(engine, text=TEXT, options=OPTIONS, **keywords):
    """A stream that has sent all the text's segments, its later events, and the point after them."""
    stream = engine.open_stream(options, (events := SimpleQueue()).put, **keywords)
    stream.send_text(text)
    stream.flush()
    wire = TypeAdapter(ResumePoint)
    return stream, events, wire.validate_json(wire.dump_json(until(events, Flushed)[-1].resume))


def rest(stream, events, slow):
    stream.end()
    if not slow.verdicts.done():
        slow.verdicts.set_result(None)
    return until(events, Done)[:-1]


def test_words_and_other_languages_do_not_wait_for_a_look_but_the_end_does(engine, slow):
    stream, events, _ = begin(engine, also={"sv": (other := []).append})
    eventually(lambda: corrections(other) == LOOKS)
    stream.end()
    eventually(lambda: engine.scheduler.is_idle)
    assert events.empty()
    assert rest(stream, events, slow) == LOOKS


def test_it_is_off_unless_it_is_asked_for(engine, slow):
    stream, events, point = begin(engine, options=StreamOptions(target="nl"))
    assert (rest(stream, events, slow), slow.reviewed, point.unreviewed) == ([], [], ())


def test_the_new_translation_has_the_live_ones_context_and_repairs(engine, slow):
    stream, events, _ = begin(engine, "Why not now? Do not write to anna@example.org today.")
    assert rest(stream, events, slow)[1].text == "DO NEVER WRITE TO anna@example.org TODAY."
    assert slow.whole.contexts == slow.contexts == [(), (("Why not now?", "WHY NOT NOW?"),)]


@pytest.mark.parametrize(
    "text", ["It is the same again.", "Nothing.", "It is much too long.", "Boom is not so."]
)
def test_the_live_text_stands_if_the_new_one_is_the_same_or_worse_or_fails(engine, slow, text):
    stream, events, _ = begin(engine, f"{text} Why not now?")
    assert [each.segment for each in rest(stream, events, slow)] == [1]
    assert len(slow.reviewed) == 2


def test_a_correction_carries_its_warnings(engine, slow):
    stream, events, _ = begin(engine, "Das ist not so einfach, wie wir es uns gedacht haben.")
    assert [each.warnings for each in rest(stream, events, slow)] == [("wrong_source_language",)]


def test_a_backlog_becomes_urgent_and_then_holds_back_input_but_loses_nothing(engine, slow):
    stream, events, _ = begin(engine, "Why not now?")
    (looks,) = (output.looks for output in stream._outputs)
    assert looks._running.priority is Priority.BATCH
    stream.send_text("Why not now? " * 2 * MOST_LOOKS)
    eventually(lambda: engine.scheduler.is_idle)
    assert (len(looks.pending), looks._running.priority) == (MOST_LOOKS, Priority.LIVE)
    assert [x.segment for x in corrections(rest(stream, events, slow))] == [*range(2 * MOST_LOOKS + 1)]


def test_a_mark_is_answered_after_the_looks(engine, slow):
    stream, events, _ = begin(engine)
    stream.mark()
    eventually(lambda: engine.scheduler.is_idle)
    slow.verdicts.set_result(None)
    assert until(events, Drained) == [*LOOKS, Drained()]


@pytest.mark.parametrize("source", ["It is new.", ""])
def test_a_persons_correction_does_not_wait_for_a_look_and_wins(engine, slow, source):
    stream, events, _ = begin(engine)
    stream.correct(0, source)
    stream.correct(2, "Why?", "xx")
    *answers, refusal = until(events, Refused)
    assert (answers, refusal.segment) == ([Correction(0, source, source.upper())], 2)
    stream.flush()
    assert [each.segment for each in until(events, Flushed)[-1].resume.unreviewed] == [1, 2]
    assert rest(stream, events, slow) == LOOKS[1:]


def test_nothing_comes_back_after_a_clear(engine, slow):
    stream, events, _ = begin(engine)
    stream.flush(clears=True)
    assert until(events, Flushed)[-1].resume.unreviewed == ()
    assert rest(stream, events, slow) == []


@pytest.mark.parametrize("is_behind", [False, True])
def test_pending_looks_outlive_any_number_of_cuts(engine, slow, quick, is_behind):
    """The other language may have looks pending too, or may not even have its segments."""
    quick.verdicts = slow.verdicts
    quick.answers = slow.verdicts if is_behind else quick.answers
    stream, events, point = begin(engine, also={"sv": (other := []).append})
    if not is_behind:
        eventually(lambda: len(segments(other)) == 3 and engine.scheduler.is_idle)
        stream.flush()
        point = until(events, Flushed)[-1].resume
    for _ in range(2):
        stream.close()
        stream, events, point = begin(engine, "", also={"sv": (other := []).append}, resume=Resume(point))
    assert rest(stream, events, slow) == corrections(other) == LOOKS
    assert len(segments(other)) == 3 * is_behind


def test_a_replayed_correction_is_not_overwritten_by_a_look_from_before_the_cut(engine, slow, monkeypatch):
    monkeypatch.setattr("abreast.pipeline.look_queue._REPLAY_SECONDS", 3600)
    stream, events, point = begin(engine)
    stream.close()
    slow.verdicts.set_result(None)
    stream = engine.open_stream(OPTIONS, (events := SimpleQueue()).put, resume=Resume(point))
    eventually(lambda: engine.scheduler.is_idle)
    stream.correct(0, "It is new.")
    assert rest(stream, events, slow) == [Correction(0, "It is new.", "IT IS NEW."), LOOKS[1]]


@pytest.mark.parametrize("regretting", [0, 1, None])
def test_either_hop_of_a_pivot_may_regret_and_a_shared_one_is_asked_once(engine, quick, regretting):
    first = Hop(Hasty(LanguagePair(source="en", target="de")), Glossary({}))
    for place, backend in enumerate((first.backend, quick)):
        backend.regrets = {"soon", "SOON"} if place == regretting else ()
    routes = block_on(engine.route(OPTIONS, ["sv"]))
    routes[:] = [Route(each.pair, (first, Hop(quick, Glossary({})))) for each in routes]
    own, other = [], []
    stream = engine.open_stream(OPTIONS, own.append, also={"sv": other.append}, routes=routes)
    stream.send_text("Why so soon now?")
    stream.end()
    eventually(lambda: Done() in own)
    for events in (own, other):
        assert [each.text for each in corrections(events)] == ["WHY SO EARLY NOW?"] * (regretting is not None)
    assert len(first.backend.reviewed) == 1


def test_sound_gets_second_looks_too(engine, slow, monkeypatch):
    tiny_recognizer()
    monkeypatch.setitem(Hasty.BETTER, "house", "BETTER")
    options = OPTIONS.model_copy(update={"audio": "pcm16"})
    stream = engine.open_stream(options, (events := SimpleQueue()).put)
    stream.send_audio(spoken(FIRST))
    stream.flush()
    point = until(events, Flushed)[-1].resume
    stream.close()
    stream = engine.open_stream(options, (events := SimpleQueue()).put, resume=Resume(point))
    later = rest(stream, events, slow)
    assert [each.text.split()[1] for each in corrections(later)] == ["BETTER"]
    assert not any(isinstance(each, Delta | Segment) for each in later)


def test_an_evaluation_gets_the_text_that_a_stream_ends_with(engine):
    job = engine.submit([TEXT], EvaluationOptions(target="sv", second_look=True))
    assert joined_text(job.result()[0]) == f"{LOOKS[0].text} IT IS SO. {LOOKS[1].text}"
    assert job.corrected == 2
