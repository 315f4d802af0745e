"""Streams, jobs and the scheduler, through `Translator`."""

import gc
import json
import shutil
import time

import pytest

from abreast import Delta, Done, EngineError, Flushed, InputError, Segment, Translator
from abreast.engine import POLICIES
from abreast.options import Options, StreamOptions
from abreast.pipeline.events import Failed
from abreast.translator import StreamKeywords, TranslateKeywords
from abreast_models import export_model, load_checkpoint
from abreast_models.runtime import Network
from tests.support.audio import stalled
from tests.support.running import deltas, eventually, segments, stream_events
from tests.support.text import SENTENCES, TALK


def next_segment(stream):
    return next(event for event in stream if isinstance(event, Segment))


def test_the_default_model_translates_into_three_languages(translator):
    found = [translator.translate("The house is small.", target) for target in ("de", "FR", "ro")]
    assert found == ["Das Haus ist klein.", "La maison est petite.", "Casa este mică."]


def test_texts_keep_their_order_their_sentences_and_their_lines(translator):
    texts = ["Thank you.\n\nThe house is small. Good morning.", "", "  ", "Why?"]
    thanks, house, morning, why = translator.translate(
        ["Thank you.", "The house is small.", "Good morning.", "Why?"], "de"
    )
    assert translator.translate(texts, "de") == [f"{thanks}\n\n{house} {morning}", "", "  ", why]
    assert translator.translate([], "de") == []


def test_segments_say_where_they_start_and_why_they_end(tiny_bundle):
    with (
        Translator(tiny_bundle, max_segment_words=3) as translator,
        translator.stream("de", idle_flush_ms=0) as stream,
    ):
        stream.flush()
        stream.send_text("One two. a b c d")
        stream.flush()
        stream.send_words(["e f"], final=True)
        stream.send_words([], final=True)
        stream.send_text("g ")
        stream.send_text("", final=True)
        stream.send_text("h")
        stream.end()
        events = [event for event in stream if not isinstance(event, Delta)]
    assert [(e.segment, e.offset, e.source, e.reason) if isinstance(e, Segment) else e for e in events] == [
        Flushed(),
        (0, 0, "One two.", "punctuation"),
        (1, 2, "a b c", "length"),
        (2, 5, "d", "client"),
        Flushed(),
        (3, 6, "e f", "client"),
        (4, 8, "g", "client"),
        (5, 9, "h", "client"),
        Done(),
    ]


def test_final_is_one_read_with_its_word_and_a_flush_is_another(stock_translator):
    text = "The house is very small "
    assert [read for _, read in deltas(stream_events(stock_translator, [text], final=True, k=3))] == [3, 4, 5]
    assert [read for _, read in deltas(stream_events(stock_translator, [text], k=3))] == [3, 4, 5, 5]


def test_silence_ends_a_segment_with_its_unfinished_word(tiny_translator):
    with tiny_translator.stream("de", idle_flush_ms=30) as stream:
        for text in ("The house", "is small"):
            stream.send_text(text)
            segment = next_segment(stream)
            assert (segment.source, segment.reason) == (text, "idle")


def test_silence_can_be_turned_off(tiny_translator):
    with (
        tiny_translator.stream("de", idle_flush_ms=0) as quiet,
        tiny_translator.stream("de", idle_flush_ms=1) as other,
    ):
        quiet.send_text("The hou")
        other.send_text("Ring")
        next_segment(other)
        time.sleep(0.05)
        quiet.send_text("se", final=True)
        assert next_segment(quiet).source == "The house"


def test_output_is_capped(tiny_translator, monkeypatch):
    """The untrained model says one word for ever."""
    encode = tiny_translator.engine.models[0].vocabulary.tokenizer.encode
    assert len(tiny_translator.translate("the", "de").split()) == 2
    monkeypatch.setattr("abreast.text.repeats.is_looping", lambda *_: False)
    assert len(encode(tiny_translator.translate("the", "de"))) == 3 * len(encode("the")) + 8


def test_a_researcher_can_add_a_policy(tiny_translator, monkeypatch):
    class Pairs:
        def __init__(self, k):
            self.k = k

        def should_read(self, read, written):
            return read < self.k + written // 2 * 2

    monkeypatch.setitem(POLICIES, "pairs", Pairs)
    (segment,) = segments(stream_events(tiny_translator, [SENTENCES[1]], k=2, policy="pairs"))
    assert all(delay >= min(2 + t // 2 * 2, 15) for t, delay in enumerate(segment.delays))
    assert segment.delays[0] == 2


def test_a_unidirectional_model_encodes_whole_sentences_word_by_word(tiny_bundle, tmp_path):
    manifest = shutil.copytree(tiny_bundle, tmp_path / "copy") / "manifest.json"
    content = json.loads(manifest.read_text())
    content["networks"]["forward"]["reading"] |= {"revise": 0, "unidirectional": True}
    manifest.write_text(json.dumps(content))
    for folder, encodes in ((tiny_bundle, 1), (manifest.parent, 4)):
        with Translator(folder) as translator:
            graphs = []
            translator.engine.scheduler.observers.append(
                lambda batch, graphs=graphs: graphs.append(batch.graph)
            )
            translator.translate("The house is small.", "de")
            assert graphs.count("forward_encoder") == encodes


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"target": "xx"}, "unsupported_language", "'xx'; supported: de"),
        ({"source": "fr"}, "unsupported_language", "source language 'fr'; supported: en"),
        *(
            ({"k": k}, "invalid_option", "k: must be a whole number of at least 1")
            for k in (0, -1, 1.5, True, "x")
        ),
        ({"policy": "guess"}, "invalid_option", "supported: wait-k"),
        ({"backward_weight": float("nan")}, "invalid_option", "backward_weight"),
        ({"backward_weight": -1}, "invalid_option", "backward_weight"),
    ],
)
def test_bad_options_are_named(tiny_translator, options, code, message):
    with pytest.raises(InputError, match=message) as refusal:
        tiny_translator.stream(**{"target": "de"} | options)
    assert refusal.value.code == code


@pytest.mark.parametrize(
    ("keywords", "options"), [(TranslateKeywords, Options), (StreamKeywords, StreamOptions)]
)
def test_the_translators_keywords_are_the_options(keywords, options):
    assert {"target", *keywords.__annotations__} == set(options.model_fields)


def test_fusion_needs_a_backward_model(tiny_t5, tmp_path):
    load_checkpoint(tiny_t5).save(tmp_path / "forward")
    with Translator(export_model(tmp_path / "forward", tmp_path / "bundle").folder) as translator:
        assert translator.translate("Why?", "de")
        with pytest.raises(InputError, match="no backward model"):
            translator.translate("Why?", "de", backward_weight=0.1)


def test_an_ended_stream_takes_no_more(tiny_translator):
    with tiny_translator.stream("de") as stream:
        stream.end()
        with pytest.raises(InputError, match="has ended"):
            stream.send_text("more")
        assert list(stream) == [Done()]


def test_ending_twice_or_after_closing_is_harmless(tiny_translator):
    engine, events = tiny_translator.engine, []
    stream = engine.open_stream(StreamOptions(target="de", idle_flush_ms=0), events.append)
    stream.send_text("The house is sma")
    with stalled(engine):  # It returns although no worker can take the words.
        stream.end()
        stream.end()
    eventually(lambda: Done() in events)
    stream.end()
    stream.close()
    stream.end()
    eventually(lambda: engine.scheduler.is_idle)
    assert [each.source for each in segments(events)] == ["The house is sma"]
    assert (events.count(Done()), events[-1]) == (1, Done())


@pytest.mark.parametrize("leave", ["end", "close", "forget"])
def test_a_stream_frees_its_state(tiny_translator, leave):
    engine, stream = tiny_translator.engine, tiny_translator.stream("de", k=1, idle_flush_ms=0)
    stream.send_text("The house is ")
    next(iter(stream))
    assert engine.pages_in_use > 0
    if leave == "forget":
        del stream
        gc.collect()
    else:
        getattr(stream, leave)()
    eventually(lambda: engine.pages_in_use == 0)


def test_a_cancelled_job_stops_and_a_small_one_need_not_wait_for_a_large_one(tiny_translator):
    engine = tiny_translator.engine
    large = engine.submit(["The house is small."] * 20_000, Options(target="de"))
    assert tiny_translator.translate("Why?", "de")
    assert large.future.cancel()
    eventually(lambda: engine.pages_in_use == 0)
    assert large.words_left > 0


def test_cancelling_a_job_stops_the_sentence_that_has_begun(tiny_translator):
    engine, graphs = tiny_translator.engine, []
    job = engine.prepare([SENTENCES[4]], Options(target="de", k=1))
    engine.scheduler.observers += [lambda batch: graphs.append(batch.graph), lambda _: job.future.cancel()]
    engine.start(job)
    eventually(lambda: job.future.cancelled() and engine.scheduler.is_idle)
    assert (graphs, engine.pages_in_use) == (["forward_encoder"], 0)


def test_a_receiver_that_raises_ends_its_own_stream_alone(tiny_translator):
    engine, received = tiny_translator.engine, []

    def receive(event):
        received.append(type(event))
        raise ValueError

    engine.open_stream(StreamOptions(target="de"), receive).send_text("The house is small.", final=True)
    eventually(lambda: received == [Delta, Failed] and engine.scheduler.is_idle)
    assert (engine.scheduler.is_running, engine.pages_in_use) == (True, 0)
    assert tiny_translator.translate("Why?", "de")


def test_one_failing_call_ends_its_own_stream_alone(tiny_translator, monkeypatch):
    expected, real_encode = tiny_translator.translate(SENTENCES, "de", k=2), Network.encode
    poison = tiny_translator.engine.models[0].vocabulary.tokenizer.encode("14")[-1]

    def encode(network, calls):
        if any(list(call.pieces).count(poison) > 2 for call in calls):
            raise MemoryError
        real_encode(network, calls)

    monkeypatch.setattr(Network, "encode", encode)
    jobs = [
        tiny_translator.engine.submit([text], Options(target="de", k=2))
        for text in ["a 14 14 14", *SENTENCES]
    ]
    with pytest.raises(EngineError, match="MemoryError"):
        stream_events(tiny_translator, ["a 14 14 14"])
    assert isinstance(jobs[0].future.exception(), EngineError)
    assert [job.future.result()[0][0].text for job in jobs[1:]] == expected
    assert tiny_translator.engine.pages_in_use == 0


def test_closing_fails_unfinished_work(tiny_translator):
    stream, job = (
        tiny_translator.stream("de"),
        tiny_translator.engine.submit([TALK] * 500, Options(target="de")),
    )
    tiny_translator.close()
    for attempt in (lambda: list(stream), job.future.result, lambda: tiny_translator.translate("Why?", "de")):
        with pytest.raises(EngineError, match="closed"):
            attempt()
