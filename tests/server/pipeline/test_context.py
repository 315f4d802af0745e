"""A segment gets the same context from a stream, a resumed stream, a request and a file."""

import io
from concurrent.futures import Future
from queue import SimpleQueue

import httpx
import pytest
from pydantic import TypeAdapter

from abreast import Correction, Done, Flushed, Segment
from abreast.cli.documents import translate_file
from abreast.options import Options, StreamOptions
from abreast.pipeline.events import joined_text
from abreast.pipeline.resume import MOST_CONTEXT_CHARACTERS, Resume, ResumePoint
from abreast.pipeline.route import Hop, Route
from abreast.registry.waiting import block_on
from abreast.text.formats.kinds import Format
from abreast.text.protecting.glossary import Glossary
from tests.support.remote import Hasty, engine_with, from_english
from tests.support.running import PATIENCE, eventually, segments, serving_here, until

OPTIONS = StreamOptions(target="nl", idle_flush_ms=0)
TEXT = "Apples grow. Bees fly. We like it. We eat it."
EXPECTED = "APPLES GROW. BEES FLY. WE LIKE GROW-FLY. WE EAT FLY-GROW-FLY."


class Recalling(Hasty):
    """Translates "it." as the last words of the earlier translations."""

    def wants_context(self, source_words):
        return "it." in source_words

    def open(self, context):
        decoder = super().open(context)
        recalled = "-".join(text.split()[-1].rstrip(".") for _, text in context.earlier)
        decoder.better = self.better | {"it.": f"{recalled or 'it'}."}
        return decoder


@pytest.fixture
def model():
    return Recalling(from_english("nl"))


@pytest.fixture
def other():
    return Recalling(from_english("sv"))


@pytest.fixture
def engine(tiny_bundle, model, other):
    with engine_with(tiny_bundle, model, other) as engine:
        yield engine


def play(engine, *messages, options=OPTIONS, last="end", **keywords):
    stream = engine.open_stream(options, (events := SimpleQueue()).put, **keywords)
    for message in messages:
        message(stream) if callable(message) else stream.send_text(message, final=True)
    getattr(stream, last)()
    found = until(events, Done if last == "end" else Flushed)
    stream.close()
    return found


def resumed(event):
    wire = TypeAdapter(ResumePoint)
    return Resume(wire.validate_json(wire.dump_json(event.resume, exclude_defaults=True)))


def test_a_text_has_a_streams_context_and_the_next_text_has_none(engine):
    assert joined_text(segments(play(engine, TEXT))) == EXPECTED
    translated = engine.submit([TEXT, "We see it."], Options(target="nl")).result()
    assert list(map(joined_text, translated)) == [EXPECTED, "WE SEE IT."]


def test_a_jobs_segment_waits_only_if_it_wants_context(engine, model):
    model.answers = Future()
    job = engine.submit([f"{TEXT} Cats sleep."], Options(target="nl"))
    eventually(lambda: model.contexts and engine.scheduler.is_idle)
    assert model.contexts == [()] * 3
    model.answers.set_result(None)
    assert joined_text(job.result()[0]) == f"{EXPECTED} CATS SLEEP."


def test_a_requests_lines_are_one_document(engine):
    lines = TEXT.replace(". ", ".\n")
    with serving_here(engine) as server, httpx.Client(base_url=server.url, timeout=PATIENCE) as api:
        answer = api.post("/v1/translate", json={"text": [lines, "We see it."], "target": "nl"}).json()
    assert [each["text"] for each in answer["translations"]] == [EXPECTED.replace(". ", ".\n"), "WE SEE IT."]


@pytest.mark.parametrize(
    ("kind", "layout"),
    [
        (Format.TEXT, "{}\n\n{}\n{}\n{}\n"),
        (Format.MARKDOWN, "{}\n\n{}\n\n- {}\n- {}\n"),
        (Format.SUBTITLES, "".join(f"{n}\n00:0{n}:00,000 --> 00:0{n}:02,000\n{{}}\n\n" for n in range(1, 5))),
    ],
)
def test_a_file_is_one_document_however_it_is_read(engine, tmp_path, monkeypatch, kind, layout):
    def laid_out(text):
        return layout.format(*text.replace(". ", ".|").split("|"))

    monkeypatch.setattr("abreast.text.formats.files._CHUNK_BYTES", 16)
    (file := tmp_path / "file").write_text(laid_out(TEXT))
    translate_file(
        engine, file, kind, "utf-8", Options(target="nl"), out := io.StringIO(), lambda share: None
    )
    assert out.getvalue() == laid_out(EXPECTED)


@pytest.mark.parametrize("is_behind", [False, True])
def test_a_resumed_stream_has_it_in_every_language(engine, other, is_behind):
    start, events = TEXT.removesuffix(" We eat it."), SimpleQueue()

    def let_it_catch_up(stream):
        for _ in range(2):
            until(events, Segment)
        other.answers = Future() if is_behind else other.answers

    first, second = start.split(" We ")
    cut = play(engine, first, let_it_catch_up, f"We {second}", last="flush", also={"sv": events.put})[-1]
    other.answers = Recalling(other.pair).answers
    own = play(engine, "We eat it.", resume=resumed(cut), also={"sv": (later := []).append})
    for each in (own, later):
        assert EXPECTED.endswith(joined_text(segments(each)))
        assert segments(each)[-1].text == "WE EAT FLY-GROW-FLY."


def test_a_point_holds_only_what_is_needed_and_nothing_very_long(engine):
    long = " ".join(["Word" * 50] * (MOST_CONTEXT_CHARACTERS // 200 + 1)) + " ends."
    *_, before, last = segments(play(engine, "Apples grow. " * 20, long, "We see it."))
    assert [each.segment for each in before.resume.earlier] == [19]
    (job,) = engine.submit([f"Apples grow. {long} We see it."], Options(target="nl")).result()
    assert last.text == job[-1].text == "WE SEE GROW."


@pytest.mark.parametrize(
    ("change", "text"),
    [(lambda stream: stream.flush(clears=True), "IT"), (lambda stream: stream.correct(1, ""), "GROW")],
)
def test_what_was_taken_back_is_no_context(engine, change, text):
    events = play(engine, "Apples grow. Bees fly.", change, lambda stream: stream.flush(), "We see it.")
    cut = [each for each in events if isinstance(each, Flushed)][-1]
    assert "FLY" not in repr(cut.resume)
    for each in (events, play(engine, "We see it.", resume=resumed(cut))):
        assert segments(each)[-1].text == f"WE SEE {text}."


def test_context_is_the_live_text_also_for_a_look_that_is_made_after_a_cut(engine, model):
    options = OPTIONS.model_copy(update={"second_look": True})
    model.better, model.verdicts = {"Bees": "WASPS"}, Future()
    cut = play(engine, "Why not now? Bees do not fly.", options=options, last="flush")[-1]
    model.verdicts.set_result(None)
    events = play(engine, "So.", options=options, resume=resumed(cut))
    assert len([each for each in events if isinstance(each, Correction)]) == 2
    earlier = (("Why not now?", "WHY NOT NOW?"), ("Bees do not fly.", "WASPS DO NOT FLY."))
    assert model.whole.contexts == [(), earlier[:1]]
    assert earlier in model.contexts


def test_a_language_keeps_its_context_when_a_pivot_begins_with_its_model(engine, model, other):
    routes = block_on(engine.route(OPTIONS, ["sv"]))
    routes[1] = Route(routes[1].pair, (*routes[0].hops, Hop(other, Glossary({}))))
    own = play(engine, TEXT, routes=routes, also={"sv": (pivot := []).append})
    assert [joined_text(segments(each)) for each in (own, pivot)] == [EXPECTED, TEXT.upper()]
