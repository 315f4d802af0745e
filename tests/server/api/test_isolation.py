"""What keeps one client from hurting the others. `benchmarks.isolation` times it."""

import asyncio
import json
import random
import threading
import tracemalloc
from contextlib import ExitStack, closing
from itertools import count

import httpx
import numpy as np
import pytest

from abreast import InputError, Segment
from abreast.api.operations.admission import Admission
from abreast.api.operations.bulk import Bulk
from abreast.api.operations.settings import Settings
from abreast.api.rest.body import MAX_VALUES
from abreast.engine import Engine
from abreast.errors import BusyError
from abreast.options import Options, Stamp, StreamOptions
from abreast.pipeline.inputs.text import TextInput
from abreast.pipeline.resume import ResumePoint
from abreast.registry.waiting import block_on
from abreast.scheduling.scheduler import MAX_BATCH_ROWS
from abreast.text.protecting.glossary import Glossary
from abreast.text.segmenting.partials import MOST_WORDS
from abreast.text.segmenting.segmenter import Segmenter
from abreast.text.words import UnspacedWords, WordSplitter
from abreast_models.runtime.cache import CachedSequence
from tests.support.running import PATIENCE, eventually, segments, serving_here
from tests.support.sockets import open_socket, receive, receive_until, refusal, send
from tests.support.text import SENTENCES, TALK

NUMBERS = "1 " * 500_000


@pytest.fixture
def engine(tiny_translator):
    """With one worker, which everyone has to share."""
    with closing(Engine(tiny_translator.engine.models, threads=1)) as engine:
        yield engine


def translate_one(engine):
    return engine.submit(["Why not?"], Options(target="de")).future.result(PATIENCE)


def test_words_that_need_no_model_leave_the_worker_to_others_and_stop_at_a_hang_up(engine):
    events = []
    flood = engine.open_stream(StreamOptions(target="de"), events.append)
    flood.send_text(NUMBERS)
    eventually(lambda: events)
    assert translate_one(engine)
    assert flood.backlog > 250_000
    flood.close()
    eventually(lambda: engine.scheduler.is_idle)
    assert sum(each.source_length for each in segments(events)) < 250_000


@pytest.mark.parametrize(
    ("texts", "options"),
    [([NUMBERS], {}), (SENTENCES * 500, {"beam": 16, "backward_weight": 1})],
    ids=["numbers", "beams"],
)
def test_a_small_request_and_a_speaker_get_past_a_heavy_request(engine, texts, options):
    heavy, events = engine.submit(texts, Options(target="de", **options)), []
    with closing(engine.open_stream(StreamOptions(target="de"), events.append)) as stream:
        stream.send_text("Why not?", final=True)
        assert translate_one(engine)
        eventually(lambda: segments(events))
    assert heavy.words_left > heavy.words / 2
    heavy.future.cancel()
    eventually(lambda: engine.scheduler.is_idle and not engine.pages_in_use)


def test_beams_take_slots_and_jobs_share_them_equally(engine):
    seen = []
    jobs = [
        engine.prepare(SENTENCES * 20, Options(target="de", beam=beam, backward_weight=0)) for beam in (8, 1)
    ]
    queue = engine._jobs
    engine.scheduler.observers.append(
        lambda _: seen.append([job.cost * len(queue._running.get(job, ())) for job in jobs])
    )
    for job in jobs:
        engine.start(job)
    jobs[1].result()
    jobs[0].future.cancel()
    both = np.array([each for each in seen if all(each)])
    assert both.sum(axis=1).max() <= 2 * MAX_BATCH_ROWS
    assert np.median(both, axis=0) == pytest.approx([MAX_BATCH_ROWS / 2] * 2, abs=8)


def test_only_workers_cut_a_request_into_segments(engine, monkeypatch):
    threads, add = set(), Segmenter.add

    def noted(*arguments):
        threads.add(threading.current_thread().name)
        return add(*arguments)

    monkeypatch.setattr(Segmenter, "add", noted)
    engine.submit([TALK], Options(target="de")).result()
    assert threads == {"abreast-worker-0"}


def test_a_long_message_costs_little_memory_until_it_is_taken():
    inputs = TextInput(WordSplitter(), StreamOptions(target="de"), ResumePoint())
    tracemalloc.start()
    with inputs.message():
        inputs.add_text(NUMBERS, True, True, Stamp(start=0, end=500))
    size = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert size < 60 * len(inputs.waiting) == 60 * 500_000
    inputs.waiting.take()
    assert (inputs.waiting.take().said[:2], inputs.waiting.next_place().skip) == ((0.001, 0.002), 2)


@pytest.mark.parametrize("unspaced", [None, UnspacedWords(["你好", "世界", "世界上"])])
def test_a_long_text_is_split_in_parts_into_the_same_words(unspaced):
    rng = random.Random(0)
    text = "".join(rng.choices(["你", "好", "世", "界", "上", "ab", " ", "\n "], k=60_000))
    words, expected = WordSplitter(unspaced).split_lazily(text), WordSplitter(unspaced).split(text)
    assert len(words) == len(expected)
    assert [(type(each), each) for each in words] == [(type(each), each) for each in expected]
    with pytest.raises(InputError, match="over 1024 characters"):
        WordSplitter(unspaced).split_lazily("a " * 8000 + "b" * 1025)


def test_a_huge_partial_commits_only_its_start_and_the_final_result_the_rest(engine):
    events, text = [], " ".join(map(str, range(100_000, 100_000 + 3 * MOST_WORDS)))
    with closing(engine.open_stream(StreamOptions(target="de", stable_partials=2), events.append)) as stream:
        for _ in range(3):
            stream.send_partial(text)
        eventually(lambda: engine.scheduler.is_idle)
        assert MOST_WORDS - 100 < sum(each.source_length for each in segments(events)) <= MOST_WORDS
        stream.send_text(text, final=True)
        eventually(lambda: engine.scheduler.is_idle)
    assert " ".join(each.source for each in events if isinstance(each, Segment)) == text


def test_a_glossary_knows_the_beginnings_of_its_terms():
    glossary = Glossary(
        dict.fromkeys(["New York City", "new-age", "newer", "newt pond", "ab北京", "aba", "北京大学"])
    )
    begun = {"new", "New York", "newt", "ab", "北", "北京大", "ab北"}
    for text in {*begun, "ne", "new-", "newer", "New York City", "New Yor", "a", "北京大学", "z", '"'}:
        assert glossary.might_continue(text.split()) == (text in begun), text


def test_long_work_stops_when_its_caller_is_cancelled():
    drawn = count()

    async def cancel_soon():
        bulk = Bulk(lambda: False)
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.1):
                await bulk.collect(1 << 20, (None for _ in drawn))
        assert await bulk.run(1 << 20, threading.current_thread) is not threading.current_thread()
        before = next(drawn)  # The slice that was running has ended by now.
        await asyncio.sleep(0.05)
        return next(drawn) - before

    assert asyncio.run(cancel_soon()) == 1


@pytest.mark.parametrize("padding", ["", " " * 100_000], ids=["small", "large"])
def test_a_large_body_is_answered_and_refused_as_a_small_one_is(engine, padding):
    def post(body):
        headers = {"Content-Type": "application/json"}
        return httpx.post(f"{server.url}/v1/translate", content=body + padding, headers=headers).json()

    with serving_here(engine) as server:
        assert post('{"text": ["12"], "target": "de"}') == {"translations": [{"text": "12"}]}
        for body, code, message in (
            ('{"text": [1, 2], "target": "de"}', "invalid_request", "text.0: Input should be a valid string"),
            ('{"text": [], "target": "de", "kk": 1}', "invalid_option", "unknown option 'kk'"),
            ("[]", "invalid_request", "the body must be a JSON object"),
            ("1" * 5000, "invalid_json", "the body is not valid JSON"),
            ('{"text": ]', "invalid_json", "the body is not valid JSON"),
            (json.dumps([[[[]]]] * (MAX_VALUES // 3)), "batch_too_big", "a request may hold at most"),
            (json.dumps([0] * (MAX_VALUES + 2)), "batch_too_big", "a request may hold at most"),
        ):
            error = post(body)["error"]
            assert (error["code"], error["message"][: len(message)]) == (code, message)


def test_heavy_requests_leave_room_for_small_ones(engine):
    admission = Admission(engine, Settings(max_speakers=1, max_queued_characters=64_000))
    plain = Options(target="de")
    with (
        admission.queue(2000, Options(target="de", beam=16, backward_weight=1)),
        admission.queue(1000, plain),
        pytest.raises(BusyError),
        admission.queue(2000, plain),
    ):
        pass
    with admission.queue(2000, plain), admission.queue(2000, plain):
        pass


def test_a_stream_with_beams_or_more_fusion_counts_as_more_speakers(engine):
    def weight(**options):
        with block_on(engine.route(StreamOptions(target="de", **options))) as routing:
            return admission.weight_of(routing)

    admission = Admission(engine, Settings(max_speakers=100))
    assert 1 == weight() == weight(backward_weight=0) < weight(backward_weight=1) < weight(k="full", beam=16)


def test_silent_streams_keep_no_speaker_out_and_speaking_ones_do(engine):
    with serving_here(engine, max_speakers=8) as server, ExitStack() as held:
        silent = [held.enter_context(open_socket(server.url)) for _ in range(8)]
        assert {receive(each)["type"] for each in silent} == {"ready"}
        assert receive(held.enter_context(open_socket(server.url)))["type"] == "ready"
        for each in silent:
            send(each, "flush")
            receive_until(each, "flushed")
        assert refusal(open_socket(server.url)) == ("overloaded", 1013)


def test_past_the_cache_limit_the_longest_segment_has_to_go(engine):
    query = "target=de&k=1&segment=manual"
    with (
        serving_here(engine) as server,
        open_socket(server.url, query) as short,
        open_socket(server.url, query) as long,
    ):
        send(short, "text", text="Why not now ")
        eventually(lambda: engine.cache_bytes and engine.scheduler.is_idle)
        server.service.settings.__dict__["max_cache_mb"] = 1.5 * engine.cache_bytes / 1e6
        send(long, "text", text="word " * 90)
        assert refusal(long) == ("overloaded", 1013)
        send(short, "end")
        assert receive_until(short, "done")[-2]["source"] == "Why not now"


def test_free_pages_are_given_back_and_those_in_use_are_kept(translator):
    pool = translator.engine.models[0].leader.pools[2]
    before, kept, after = (CachedSequence(pool) for _ in range(3))
    for sequence, pages in ((before, 300), (kept, 1), (after, 300)):
        sequence.resize(pages * pool.page_size)
    with pool.layers() as layers:
        pages = layers[0].numpy().reshape(layers[0].shape()[0] // 2, -1)
    used, freed = kept.pages[0], [before.pages[-1], after.pages[0], after.pages[-1]]
    pages[[used, *freed]] = 1
    before.resize(0)
    after.resize(0)
    translator.engine.give_back_memory()
    assert pages[used].all()
    assert not pages[freed].any()
    kept.resize(0)
    assert pool.pages_in_use == 0
