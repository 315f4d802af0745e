"""Two replicas under Ray Serve."""

import json
import os
import socket
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from abreast_client import Client, Segment
from tests.support.running import PATIENCE, eventually, metric

KEY = "a-key-for-the-ray-tests"
BEARER = {"Authorization": f"Bearer {KEY}"}
SENTENCE = "The house is small."


@pytest.fixture(scope="module")
def driver(tiny_bundle):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with TemporaryDirectory() as folder:  # Ray puts sockets here, and pytest's paths are too long for them.
        command = [sys.executable, Path(__file__).with_name("local_ray.py"), tiny_bundle, str(port), folder]
        variables = {"ABREAST_API_KEY": KEY, "ABREAST_MAX_SPEAKERS": "1000", "ABREAST_STALL_SECONDS": "3"}
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=os.environ | variables) as process:
            eventually(lambda: process.poll() is not None or Path(folder, "ready").exists())
            assert process.returncode is None
            yield psutil.Process(process.pid), f"http://127.0.0.1:{port}"


@pytest.fixture
def cluster(driver):
    return driver[1]


@pytest.fixture
def processes(driver):
    return [each for each in driver[0].children(recursive=True) if each.status() != psutil.STATUS_ZOMBIE]


def translate(url, **headers):
    body = {"text": [SENTENCE], "target": "de"}
    return httpx.post(f"{url}/v1/translate", json=body, headers=headers, timeout=PATIENCE)


def stream(url, query=""):
    return connect(f"{url.replace('http', 'ws')}/v1/stream?target=de&k=full{query}", open_timeout=PATIENCE)


def speaker_token(url):
    return httpx.post(f"{url}/v1/tokens", json={"role": "speaker"}, headers=BEARER).json()["token"]


def by_replica(url, name):
    totals = Counter()
    for family in text_string_to_metric_families(httpx.get(f"{url}/metrics", timeout=PATIENCE).text):
        for sample in family.samples:
            totals[sample.labels["instance"]] += sample.value * (sample.name == name)
    return list(totals.values())


def test_requests_reach_both_replicas(cluster, tiny_translator):
    (expected,) = tiny_translator.translate([SENTENCE], target="de")
    for _ in range(24):
        assert [each["text"] for each in translate(cluster, **BEARER).json()["translations"]] == [expected]
    words = by_replica(cluster, "abreast_words_in_total")
    assert (len(words), sum(words)) == (2, 24 * len(SENTENCE.split()))
    assert all(words)


def test_streams_reach_both_replicas_with_one_token(cluster, tiny_translator):
    (expected,) = tiny_translator.translate([SENTENCE], target="de")
    token = speaker_token(cluster)
    with ExitStack() as held:
        # More than Ray would let two replicas hold by default.
        sockets = [held.enter_context(stream(cluster, f"&token={token}")) for _ in range(16)]
        assert {json.loads(each.recv(PATIENCE))["type"] for each in sockets} == {"ready"}
        streams = by_replica(cluster, "abreast_open_streams")
        assert (len(streams), sum(streams), all(streams)) == (2, len(sockets), True)
        for each in sockets:
            each.send(json.dumps({"type": "text", "text": SENTENCE, "final": True}))
            each.send(json.dumps({"type": "end"}))
            *_, segment, done = map(json.loads, each)
            assert (segment["text"], done["type"]) == (expected, "done")


def test_work_without_a_key_is_refused(cluster):
    assert {translate(cluster).status_code for _ in range(8)} == {401}
    assert translate(cluster, Authorization="Bearer another-key").status_code == 401
    with stream(cluster) as refused:
        assert json.loads(refused.recv(PATIENCE))["code"] == "unauthorized"


def test_a_long_stream_goes_on_past_its_first_credit(cluster):
    with stream(cluster, f"&token={speaker_token(cluster)}") as socket:
        for _ in range(30):
            socket.send(json.dumps({"type": "flush", "ignored": "x" * 20_000}))
        socket.send(json.dumps({"type": "end"}))
        assert [json.loads(each)["type"] for each in socket] == ["ready", *["flushed"] * 30, "done"]


def test_a_client_that_floods_and_does_not_read_is_slowed_and_then_cut_off(cluster):
    small = socket.create_connection(("127.0.0.1", httpx.URL(cluster).port))
    small.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    # Captions need no model, so they fill the buffers before the proxy's own pings give up on the client.
    address = f"{cluster.replace('http', 'ws')}/v1/stream?source=en&target=en&token={speaker_token(cluster)}"
    message, sent = json.dumps({"type": "text", "text": ("a" * 1000 + " ") * 100, "final": True}), []

    def flood(connection):
        with suppress(ConnectionClosed):
            while len(sent) < 2000:
                sent.append(connection.send(message))

    with (
        connect(address, sock=small, compression=None, max_queue=1, close_timeout=0) as connection,
        ThreadPoolExecutor() as pool,
    ):
        pool.submit(flood, connection)
        eventually(lambda: metric(cluster, "abreast_errors_total", code="slow_reader"))
        eventually(lambda: not metric(cluster, "abreast_open_streams"))
        with suppress(OSError):
            small.shutdown(socket.SHUT_RDWR)
    assert len(sent) < 1000  # The rest of the 200 MB was never taken.


def test_this_ray_listens_on_loopback_alone(processes):
    sockets = [each for process in processes for each in process.net_connections()]
    hosts = {each.laddr.ip.removeprefix("::ffff:") for each in sockets if each.status == psutil.CONN_LISTEN}
    assert hosts == {"127.0.0.1"}


def test_streams_resume_when_a_replica_is_killed(cluster, processes, tiny_translator):
    (expected,) = tiny_translator.translate([SENTENCE], target="de")
    victim, _ = [each for each in processes if each.name().startswith("ray::ServeRepli")]
    with Client(cluster, api_key=KEY) as client, ExitStack() as held:
        streams = [held.enter_context(client.stream("de", k="full", segment="manual")) for _ in range(8)]
        for each in streams:
            each.send_text(SENTENCE[:10])
        victim.kill()
        for each in streams:
            each.send_text(SENTENCE[10:], final=True)
            each.end()
            assert [event.text for event in each if isinstance(event, Segment)] == [expected]
        assert any(each.resumes for each in streams)
