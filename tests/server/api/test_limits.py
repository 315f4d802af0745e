"""Past each limit the refusal is clear, and nothing is left behind."""

import itertools
import json
import signal
import socket as tcp
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from websockets.exceptions import ConnectionClosed

from abreast.pipeline.capacity import speaker_capacity
from abreast.scheduling.cores import usable_cores
from tests.support.running import PATIENCE, eventually, metric, server_process, serving_here
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed
from tests.support.text import TALK


@pytest.fixture
def start(tiny_translator):
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(serving_here(tiny_translator.engine, **settings)).url


def translate(url, texts=("Why?",), key="a", **settings):
    body = {"json": {"text": texts, "target": "de"}} if "content" not in settings else {}
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    return httpx.post(f"{url}/v1/translate", headers=headers, **{"timeout": PATIENCE} | body | settings)


def outcome(response):
    return response.status_code, response.json()["error"]["code"], "retry-after" in response.headers


def test_bodies_and_batches_have_a_size(start):
    url = start(max_body_bytes=200, max_batch_lines=3)
    assert outcome(translate(url, ["a " * 100])) == (413, "body_too_big", False)
    assert outcome(translate(url, content=iter([b" " * 150] * 2))) == (413, "body_too_big", False)
    assert outcome(translate(url, ["a\nb", "c\rd"])) == (413, "batch_too_big", False)
    assert translate(url, ["a\r\nb", "c"]).is_success


def test_nesting_is_limited_and_brackets_in_text_are_not(start):
    url, deep = start(), "[" * 100_000 + "]" * 100_000
    assert outcome(translate(url, content=f'{{"text": {deep}}}')) == (400, "invalid_json", False)
    assert translate(url, ['\\" [ ' * 100]).is_success
    with open_socket(url) as socket:
        send(socket, "flush", ignored=json.loads("[" * 250 + "]" * 250))
        send(socket, "flush", ignored=json.loads("[" * 100 + "]" * 100))
        assert [each.get("code") for each in receive_until(socket, "flushed")] == [None, "invalid_json", None]


def test_a_stalled_body_is_given_up(start):
    with tcp.create_connection(("127.0.0.1", httpx.URL(start(stall_seconds=0.1)).port)) as client:
        client.sendall(b"POST /v1/translate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        assert client.recv(100).startswith(b"HTTP/1.1 408")


def test_each_key_has_its_own_rate_and_streams(start):
    url = start(api_key=["a", "b", "c"], requests_per_minute=2, max_streams_per_key=1)
    assert [translate(url).status_code for _ in range(2)] == [200, 200]
    assert outcome(refused := translate(url)) == (429, "rate_limited", True)
    assert 1 <= int(refused.headers["retry-after"]) <= 30
    assert refusal(open_socket(url, key="a")) == ("rate_limited", 1013)
    with open_socket(url, key="b") as first, open_socket(url, key="c") as other:
        assert receive(first)["type"] == receive(other)["type"] == "ready"
        assert refusal(open_socket(url, key="b")) == ("too_many_streams", 1013)


@pytest.mark.parametrize("limit", ["max_speakers", "max_streams"])
def test_a_full_server_refuses_new_streams_until_one_leaves(start, limit):
    url = start(**{limit: 1})
    with open_socket(url) as first:
        receive(first)
        with open_socket(url) as second:
            (error,), close_code = until_closed(second)
        assert (error["code"], error["retry_after"], close_code) == ("overloaded", 2, 1013)
    eventually(lambda: metric(url, "abreast_speakers") == 0)
    with open_socket(url) as third:
        assert receive(third)["type"] == "ready"


def test_a_silent_stream_leaves_room_and_keeps_its_seat(start, monkeypatch):
    monkeypatch.setattr("abreast.api.operations.admission.SPEAKING_SECONDS", 0.05)
    url = start(max_speakers=1)
    with open_socket(url) as silent:
        receive(silent)
        eventually(lambda: metric(url, "abreast_speakers") == 0)
        with open_socket(url) as other:
            assert receive(other)["type"] == "ready"
            send(silent, "text", text="Why?", final=True)
            assert receive_until(silent, "segment")[-1]["source"] == "Why?"


def test_a_larger_model_carries_fewer_speakers(translator, tiny_translator):
    small, tiny = (speaker_capacity(each.engine.models[0], 1) for each in (translator, tiny_translator))
    assert 1 < small < tiny
    assert tiny_translator.engine.pages_in_use == 0


def test_a_heavier_backward_model_leaves_room_for_fewer_speakers(translator, monkeypatch):
    monkeypatch.setattr("abreast.scheduling.clock.work_clock", lambda: itertools.count(step=0.01).__next__)
    model, capacities = translator.engine.models[0], []
    for weight in (0, 0.05, 0.3):
        monkeypatch.setattr(model, "backward_weight", weight)
        capacities.append(speaker_capacity(model, 1))
    assert capacities[0] > capacities[1] > capacities[2]


def test_batch_work_queues_only_so_far(start):
    url = start(max_queued_characters=1000)
    with tcp.create_connection(("127.0.0.1", httpx.URL(url).port)) as large:
        body = json.dumps({"text": [TALK] * 5000, "target": "de"}).encode()
        large.sendall(b"POST /v1/translate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n")
        large.sendall(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        eventually(lambda: metric(url, "abreast_queued_words", kind="batch"))
        assert outcome(translate(url)) == (503, "overloaded", True)
    eventually(lambda: translate(url).is_success)


def test_an_idle_stream_is_closed_even_if_it_pings(start):
    with open_socket(start(idle_seconds=0.2)) as socket:
        with suppress(ConnectionClosed):
            eventually(lambda: send(socket, "ping"))
        assert refusal(socket) == ("idle_timeout", 1008)


def test_a_client_that_does_not_read_is_cut_off(start):
    url = start(stall_seconds=2, max_queued_words=10)
    client = tcp.socket()
    client.setsockopt(tcp.SOL_SOCKET, tcp.SO_RCVBUF, 1024)
    client.connect(("127.0.0.1", httpx.URL(url).port))
    with (
        open_socket(url, "target=de&k=full", sock=client, max_queue=1, close_timeout=0) as socket,
        suppress(ConnectionClosed),
    ):
        while not metric(url, "abreast_errors_total", code="slow_reader"):
            send(socket, "words", words=["1" * 1000] * 100, final=True)  # It comes back as it is.
    eventually(lambda: metric(url, "abreast_open_streams") == 0)
    assert metric(url, "abreast_errors_total", code="slow_reader") == 1


def test_a_stopped_engine_fails_readiness_and_new_work(start, tiny_translator):
    url = start()
    tiny_translator.close()
    assert httpx.get(f"{url}/readyz").status_code == 503
    assert outcome(translate(url)) == (503, "not_ready", True)
    assert (refusal(open_socket(url)), metric(url, "abreast_ready")) == (("not_ready", 1013), 0)


def test_sigterm_fails_readiness_and_lets_open_work_end(tiny_bundle):
    with server_process(tiny_bundle, "--drain-seconds", PATIENCE) as server, ThreadPoolExecutor() as pool:
        with open_socket(server.url, "target=de&idle_flush_ms=0") as socket:
            send(socket, "text", text="The house ")
            receive(socket)
            request = pool.submit(translate, server.url, [TALK] * 10)
            eventually(lambda: metric(server.url, "abreast_queued_words", kind="batch") or request.done())
            server.terminate()
            eventually(lambda: httpx.get(f"{server.url}/readyz").status_code == 503)
            assert refusal(open_socket(server.url)) == ("restarting", 1012)
            assert outcome(translate(server.url)) == (503, "restarting", True)
            send(socket, "text", text="is small.", final=True)
            send(socket, "end")
            (*_, segment, _), close_code = until_closed(socket)
        assert (segment["source"], close_code, request.result().status_code) == (
            "The house is small.",
            1000,
            200,
        )
        assert server.wait(PATIENCE / 2) == -signal.SIGTERM


def test_work_that_outlasts_the_drain_is_told_why_it_ends(tiny_translator):
    with (
        serving_here(tiny_translator.engine) as server,
        open_socket(server.url) as socket,
        open_socket(server.url, "", "/v1/channels/hall") as viewer,
    ):
        receive(socket), receive(viewer)
        server.should_exit = True
        assert refusal(socket) == refusal(viewer) == ("restarting", 1012)


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "50000 100000", "pod/app/cpu.max": "max 100000"}, 1),
        (
            "3:cpu,cpuacct:/docker/a\n2:memory:/",
            {"cpu,cpuacct/cpu.cfs_quota_us": "300000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            3,
        ),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_threads_follow_the_cgroup(tmp_path, monkeypatch, membership, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for name, content in {
        "proc/self/cgroup": membership,
        **{f"sys/fs/cgroup/{k}": v for k, v in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores
