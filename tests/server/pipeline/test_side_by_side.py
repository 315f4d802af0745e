"""Any back end fits a stream, and a slow part of a stream delays only what follows it."""

from concurrent.futures import CancelledError
from contextlib import closing
from queue import SimpleQueue

import pytest
from pydantic import TypeAdapter

from abreast import Correction, Delta, Done, Draft, Flushed, Heard, Refused, Segment
from abreast.errors import BusyError
from abreast.options import Options, StreamOptions
from abreast.pipeline.dispatcher import MOST_LAG
from abreast.pipeline.events import joined_text
from abreast.pipeline.resume import Resume, ResumePoint
from abreast.registry.registry import Registry
from tests.support.audio import FIRST, SECOND, assert_whole, frames, talk
from tests.support.remote import Shouter, engine_with, from_english
from tests.support.running import eventually, segments, until
from tests.support.speech import bare, silence, spoken, tiny_recognizer

TEXT = "The house is small. Why? It is old, Dr. Who said. And"


@pytest.fixture
def slow():
    return Shouter(from_english("nl"), is_held=True)


@pytest.fixture
def engine(tiny_bundle, slow):
    with engine_with(tiny_bundle, slow) as engine:
        yield engine


def open_both(engine, resume=Resume()):  # noqa: B008
    own, other, options = SimpleQueue(), [], StreamOptions(target="de", k=2, idle_flush_ms=0)
    return engine.open_stream(options, own.put, also={"nl": other.append}, resume=resume), own, other


def test_another_back_end_serves_requests_streams_drafts_and_corrections(engine, slow):
    slow.answers.set_result(None)
    (request,) = engine.submit(["Write to anna@example.org now."], Options(target="nl")).result()
    assert joined_text(request) == "WRITE TO anna@example.org NOW."
    stream = engine.open_stream(StreamOptions(target="nl", drafts=True), (events := SimpleQueue()).put)
    stream.send_text("One. Two. Three. Here ")
    stream.send_partial("we go")
    while until(events, Draft)[-1].text != " WE GO":
        pass
    assert slow.contexts[-1] == (("Two.", "TWO."), ("Three.", "THREE."))
    stream.correct(0, "Not one.")
    assert until(events, Correction)[-1].text == "NOT ONE."


def test_a_slow_language_delays_neither_the_speaker_nor_another_language(engine, slow):
    stream, own, other = open_both(engine)
    stream.send_text(TEXT)
    stream.flush()
    spoken = segments(until(own, Flushed))
    assert (len(spoken), other) == (4, [])
    stream.end()
    eventually(lambda: engine.scheduler.is_idle)
    assert own.empty()
    slow.answers.set_result(None)
    assert until(own, Done) == [Done()]
    assert [(x.text, x.start, x.end) for x in segments(other)] == [
        (x.source.upper(), x.start, x.end) for x in spoken
    ]


def test_a_slow_language_loses_nothing_when_the_speaker_resumes(engine, slow):
    first, own, _ = open_both(engine)
    first.send_text(TEXT)
    first.flush()
    spoken, wire = until(own, Flushed), TypeAdapter(ResumePoint)
    first.close()
    point = wire.validate_json(wire.dump_json(spoken[-1].resume))
    second, own, _ = open_both(engine, Resume(point))
    second.flush()
    point = until(own, Flushed)[-1].resume
    second.close()
    slow.answers.set_result(None)
    third, own, other = open_both(engine, Resume(point))
    third.send_text("Goodbye.")
    third.end()
    (last,) = segments(until(own, Done))
    assert [(x.segment, x.offset, x.source, x.start) for x in segments(other)] == [
        (x.segment, x.offset, x.source, x.start) for x in [*segments(spoken), last]
    ]


def test_the_queue_before_a_slow_language_is_bounded(engine, slow):
    stream, own, _ = open_both(engine)
    stream.send_text("Why not? " * MOST_LAG)
    eventually(lambda: not own.empty() and engine.scheduler.is_idle)
    assert len(stream.input.waiting) == MOST_LAG
    assert stream.backlog == 2 * MOST_LAG
    stream.close()


def test_listening_does_not_wait_for_translation(engine, slow):
    tiny_recognizer()
    options = StreamOptions(target="nl", audio="pcm16", idle_flush_ms=0)
    stream = engine.open_stream(options, (events := []).append)
    stream.send_audio(talk())
    stream.end()
    eventually(
        lambda: bare("".join(x.text for x in events if isinstance(x, Heard))) == bare(f"{FIRST} {SECOND}")
    )
    assert not any(isinstance(each, Delta) for each in events)
    slow.answers.set_result(None)
    eventually(lambda: Done() in events)
    assert_whole(events, f"{FIRST} {SECOND}")


def test_a_correction_that_waits_in_an_audio_stream_outlives_a_cut(engine, slow):
    tiny_recognizer()
    options, start = (
        StreamOptions(target="nl", audio="pcm16", idle_flush_ms=0),
        Resume(ResumePoint(segment=1)),
    )
    stream = engine.open_stream(options, (events := SimpleQueue()).put, resume=start)
    stream.correct(0, "Not so.")
    for frame in frames(silence(2) + spoken(FIRST), 32_000):
        stream.send_audio(frame)
    point = until(events, Heard)[-1].resume
    assert point.message > 0  # A replay lacks the correction.
    stream.close()
    slow.answers.set_result(None)
    with closing(engine.open_stream(options, (events := SimpleQueue()).put, resume=Resume(point))):
        assert until(events, Correction)[-1].text == "NOT SO."


def test_a_language_whose_model_cannot_be_had_is_never_given_its_source_as_a_translation(engine, monkeypatch):
    lease = Registry.lease

    def failing(registry, ways, *arguments):
        if ways != [[]]:  # Captions need no model.
            raise BusyError("model_unavailable", "it could not be fetched")
        return (yield from lease(registry, ways, *arguments))

    options = StreamOptions(source="auto", target="de", idle_flush_ms=0)
    stream = engine.open_stream(options, (events := SimpleQueue()).put)
    monkeypatch.setattr(Registry, "lease", failing)
    english, german = "The house is small, and the garden is very old.", "Das Haus ist klein und sehr alt."
    stream.send_text(f"{german} {english} ")
    assert until(events, Segment)[-1].text == german
    refused, segment = until(events, Segment)
    assert isinstance(refused, Refused)
    assert (refused.error.code, refused.segment) == ("model_unavailable", 1)
    assert (segment.source, segment.text, segment.warnings) == (english, "", ("untranslated",))
    assert segment.latency.al == 10
    monkeypatch.undo()
    stream.send_text(english, final=True)
    assert until(events, Segment)[-1].text not in ("", english)


def test_waiting_for_a_cancelled_job_ends(engine):
    job = engine.submit(["It never ends."], Options(target="nl"))
    job.future.cancel()
    with pytest.raises(CancelledError):
        job.result()
