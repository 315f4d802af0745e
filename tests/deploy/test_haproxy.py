"""The shipped haproxy.cfg, in the real HAProxy."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from abreast_client import Client, Segment
from benchmarks.cluster import haproxy
from tests.support import needs
from tests.support.running import PATIENCE, eventually, metric

SENTENCE = "The house is small."


@pytest.fixture(scope="module", autouse=True)
def _installed():
    needs.program("haproxy")


@pytest.fixture(scope="module")
def log(tmp_path_factory):
    return tmp_path_factory.mktemp("haproxy") / "log"


@pytest.fixture(scope="module")
def front(replicas, log):
    with haproxy(replicas, log) as url:
        yield url


@contextmanager
def faulty_replica(readiness, answer):
    """Checks get `readiness` and work gets `answer`, where None hangs up. Yields its address and work."""
    work = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.reply(readiness if self.path == "/readyz" else 200)

        def do_POST(self):
            work.append(self.rfile.read(int(self.headers["Content-Length"])))
            if answer:
                self.reply(answer)

        def reply(self, status):
            self.send_response_only(status)
            self.send_header("Retry-After", "7")
            with suppress(ConnectionError):
                self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}", work
        finally:
            server.shutdown()


def translate(url):
    return httpx.post(f"{url}/v1/translate", json={"text": [SENTENCE], "target": "de"}, timeout=PATIENCE)


def open_streams(replicas):
    return [metric(replica, "abreast_open_streams") for replica in replicas]


def test_a_stream_goes_to_the_replica_with_the_fewest(front, replicas):
    with Client(front) as client, ExitStack() as held:
        stream = held.enter_context(client.stream("de"))
        for _ in range(3):  # Taking turns would put the second of these beside the first stream.
            with client.stream("de"):
                assert open_streams(replicas) == [1, 1]
            eventually(lambda: sum(open_streams(replicas)) == 1)
        stream.send_text(SENTENCE, final=True)
        stream.end()
        assert [event.source for event in stream if isinstance(event, Segment)] == [SENTENCE]


def test_events_arrive_while_their_response_is_open_and_a_viewer_is_seen_to_leave(replicas):
    with haproxy(replicas[:1]) as url:
        with httpx.stream("GET", f"{url}/v1/channels/hall/events", timeout=PATIENCE) as response:
            event = next(line for line in response.iter_lines() if line.startswith("data:"))
            assert json.loads(event.removeprefix("data:"))["name"] == "hall"
        eventually(lambda: metric(replicas[0], "abreast_viewers") == 0)


@pytest.mark.parametrize("path", ["/metrics", "/metrics/", "/%6detrics", "/metrics?name=x"])
def test_metrics_are_private(front, replicas, path):
    assert "abreast_" in httpx.get(replicas[0] + path, follow_redirects=True).text
    assert httpx.get(front + path).status_code == 404


def test_the_log_has_paths_but_no_queries(front, log):
    httpx.get(f"{front}/v1/models?token=secret", headers={"Referer": f"{front}/watch/hall?token=secret"})
    eventually(lambda: '"/v1/models" 200' in log.read_text())
    assert "secret" not in log.read_text()


@pytest.mark.parametrize("answer", [None, 503], ids=["dies", "refuses"])
def test_a_request_moves_on_from_a_replica_that_still_seems_ready(replicas, answer):
    with faulty_replica(200, answer) as (address, work), haproxy([address, replicas[0]]) as url:
        assert [translate(url).json() for _ in range(4)] == [translate(replicas[0]).json()] * 4
        assert work


def test_a_stream_opens_although_a_replica_is_gone(replicas):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gone = f"127.0.0.1:{closed.getsockname()[1]}"
        # The last replica is checked last, so the streams are likely to find out first.
        with haproxy([replicas[0], gone]) as url, Client(url) as client, ExitStack() as held:
            for _ in range(2):
                held.enter_context(client.stream("de"))
            assert open_streams(replicas) == [2, 0]


def test_a_refusal_by_all_reaches_the_client_as_it_was_given():
    with faulty_replica(200, 503) as (address, _), haproxy([address, address]) as url:
        response = translate(url)
    assert (response.status_code, response.headers["Retry-After"]) == (503, "7")


def test_a_replica_that_is_not_ready_gets_no_work(replicas, tmp_path):
    log = tmp_path / "log"
    with faulty_replica(503, 500) as (address, work), haproxy([address, replicas[0]], log) as url:
        eventually(lambda: "replica-1 is DOWN" in log.read_text())
        assert all(translate(url).is_success for _ in range(4))
        assert not work


def test_too_many_replicas_are_refused():
    with pytest.raises(ValueError, match="1 to 4 replicas, not 5"), haproxy(["127.0.0.1:1"] * 5):
        pass
