"""One server in several processes behaves as one process does."""

import json
import os
import signal
import socket
import sqlite3
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families
from websockets.exceptions import ConnectionClosed

from abreast.api.operations.usage import Figure, Usage
from abreast.api.processes import balance
from abreast.api.processes.balance import Burden, share_threads
from abreast.errors import BusyError, InputError
from tests.support.listening import listening_to
from tests.support.running import ABREAST, PATIENCE, eventually, metric, run, server_process
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed
from tests.support.voices import fake_voices

ROOM = "/v1/channels/room"
CAPTIONS = "source=en&target=en&idle_flush_ms=0"
UNHURRIED = """
import abreast.api.channels.broadcast, abreast.api.operations.admission, abreast.speech.synthesis.script
import abreast.api.processes.balance, abreast.api.processes.family, abreast.cli
abreast.api.channels.broadcast.MOST_LATE = abreast.speech.synthesis.script.MOST_BEHIND = 3600
abreast.api.operations.admission.SPEAKING_SECONDS = abreast.api.processes.family._PATIENCE_SECONDS = 3600
abreast.api.processes.balance._SILENT_SECONDS = 3600
abreast.cli.main()
"""
"""However slow the machine is, nothing is skipped or given up on."""


class Served:
    def __init__(self, process):
        self.process, self.url, self.supervisor = process, process.url, psutil.Process(process.pid)

    @property
    def children(self):
        return self.supervisor.children()

    def holder(self, connection):
        """The child that has the other end of a connection."""
        ends = f":{connection.getpeername()[1]:04X} 0100007F:{connection.getsockname()[1]:04X} "

        def holders():
            lines = [line for line in Path("/proc/net/tcp").read_text().splitlines() if ends in line]
            names = {f"socket:[{line.split()[9]}]" for line in lines}
            return [child for child in self.children if names & open_files(child)]

        (child,) = eventually(holders)
        return child

    def connection_to(self, child):
        """It connects until the supervisor picks that child, which it will unless that has more speakers."""

        def attempt():
            connections = [
                socket.create_connection(("127.0.0.1", httpx.URL(self.url).port)) for _ in range(4)
            ]
            found = next((each for each in connections if self.holder(each) == child), None)
            for other in set(connections) - {found}:
                other.close()
            return found

        return eventually(attempt)

    @contextmanager
    def socket_in(self, child, query=CAPTIONS, path="/v1/stream", key="board"):
        """An open socket in that child, or on that connection, with its first message as `first`."""
        with (
            child if isinstance(child, socket.socket) else self.connection_to(child) as connection,
            open_socket(self.url, query, path, key, sock=connection, close_timeout=1) as opened,
        ):
            opened.first = receive(opened)
            yield opened

    @contextmanager
    def answer(self, child, method, path, key="board", **fields):
        with closing(HTTPConnection("127.0.0.1")) as http:
            http.sock = self.connection_to(child)
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            http.request(method, path, json.dumps(fields) if fields else None, headers)
            yield http.getresponse()

    def request(self, *arguments, **fields):
        with self.answer(*arguments, **fields) as answer:
            return httpx.Response(answer.status, content=answer.read())


def open_files(process):
    names = set()
    for path in Path(f"/proc/{process.pid}/fd").iterdir():
        with suppress(OSError):
            names.add(str(path.readlink()))
    return names


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def serving_in_two(bundle, *options, **settings):
    command = [ABREAST[0], "-c", UNHURRIED]
    keys = (word for key in ("board", "few", "hasty") for word in ("--api-key", key))
    with server_process(
        bundle, "--processes", 2, "--threads", 2, *keys, *options, command=command, **settings
    ) as process:
        yield Served(process)


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    return tmp_path_factory.mktemp("talks") / "talks.sqlite"


@pytest.fixture(scope="module")
def running(tiny_bundle, database, tmp_path_factory):
    options = {
        "--voices": fake_voices(tmp_path_factory.mktemp("voices")),
        "--database": f"sqlite:///{database}",
        "--max-speakers": 3,
        "--max-streams-per-key": 4,
        "--max-streams": 5,
        "--max-viewers": 2,
    }
    with serving_in_two(tiny_bundle, *(word for option in options.items() for word in option)) as served:
        yield served


@pytest.fixture
def served(running):
    """With nothing left of the last test, whose channel's voice goes on for a moment."""
    for name in ("open_streams", "viewers", "speakers"):
        eventually(lambda name=name: not metric(running.url, f"abreast_{name}"))
    return running


def say(speaker, text):
    send(speaker, "text", text=text, final=True)
    return receive_until(speaker, "segment")[-1]


def next_caption(viewer):
    return receive_until(viewer, "segment")[-1]["text"]


def history(viewer):
    send(viewer, "ping")
    return [each["text"] for each in receive_until(viewer, "pong") if each["type"] == "segment"]


def test_streams_are_spread_evenly_and_translated_alike(served, tiny_translator):
    texts, holders = set(), set()
    with ExitStack() as held:
        for _ in range(2):
            speaker = held.enter_context(open_socket(served.url, "target=de&k=2", key="board"))
            texts.add(say(speaker, "The house is small.")["text"])
            holders.add(served.holder(speaker.socket))
    assert holders == set(served.children)
    assert texts == {tiny_translator.translate("The house is small.", "de", k=2)}


def test_a_channel_is_one_in_all_processes(served):
    stage, hall = served.children
    with served.socket_in(stage, f"{CAPTIONS}&channel=room") as speaker:
        say(speaker, "A secret.")
        send(speaker, "clear")
        receive_until(speaker, "flushed")
        say(speaker, "Welcome.")
        token = speaker.first["channel"]["viewer_token"]
        with (
            served.socket_in(hall, f"token={token}", ROOM, key=None) as far,
            served.socket_in(stage, "", ROOM) as near,
        ):
            assert history(far) == history(near) == ["Welcome."]
            say(speaker, "Good morning.")
            assert next_caption(far) == "Good morning."
            (listed,) = served.request(hall, "GET", "/v1/channels").json()["channels"]
            assert (listed["name"], listed["viewers"]) == ("room", 2)
            for child in (stage, hall):
                with served.socket_in(child, "", ROOM) as third:
                    assert third.first["message"] == "the server has all its 2 viewers"
        with served.socket_in(hall, f"{CAPTIONS}&channel=room", key="few") as rival:
            assert rival.first["code"] == "channel_busy"
        send(speaker, "end")
        receive_until(speaker, "done")
    eventually(lambda: not metric(served.url, "abreast_viewers"))
    with served.socket_in(hall, "", ROOM) as late:
        assert history(late) == []


def test_a_talk_is_corrected_and_deleted_from_another_process(served, database):
    stage, desk = served.children
    with served.socket_in(stage, f"{CAPTIONS}&channel=room&record=true") as speaker:
        say(speaker, "We bye it.")
        talk = f"/v1/talks/{speaker.first['talk']}"
        (segment,) = eventually(lambda: served.request(desk, "GET", talk).json().get("segments"))
        with served.socket_in(stage, "", ROOM) as viewer:
            served.request(desk, "PATCH", f"{talk}/segments/{segment['stream']}/0", source="We buy it.")
            assert receive_until(viewer, "correction")[-1]["text"] == "We buy it."
        with closing(sqlite3.connect(database, PATIENCE)) as other_program:
            other_program.execute("BEGIN IMMEDIATE")
            say(speaker, "This is held in memory.")
            assert "not stored yet" in served.request(desk, "GET", talk).json()["error"]["message"]
        receive_until(speaker, "recorded")
        assert len(served.request(desk, "GET", talk).json()["segments"]) == 2
        assert served.request(desk, "DELETE", talk).status_code == 204
        with served.socket_in(stage, "", ROOM) as viewer:
            assert history(viewer) == []
        send(speaker, "end")
        receive_until(speaker, "done")


def test_a_channels_voice_is_spoken_in_one_process_and_heard_in_all(served):
    with ExitStack() as held:
        answers = [held.enter_context(served.answer(x, "GET", f"{ROOM}/audio")) for x in served.children]
        first, second = (held.enter_context(listening_to(iter(each.read1, b""))) for each in answers)
        speaker = held.enter_context(open_socket(served.url, f"{CAPTIONS}&channel=room", key="board"))
        eventually(lambda: any(child.children() for child in served.children))
        say(speaker, "Welcome, everyone.")
        assert first.hears("en_US") == second.hears("en_US")
        assert sorted(len(child.children()) for child in served.children) == [0, 1]
        send(speaker, "end")
        receive_until(speaker, "done")


def test_limits_on_streams_hold_for_the_whole_server(served):
    with ExitStack() as held:
        for child in served.children * 2:
            assert held.enter_context(served.socket_in(child, key="few")).first["type"] == "ready"
        for child in served.children:
            with served.socket_in(child, key="few") as fifth:
                assert fifth.first["code"] == "too_many_streams"
        assert held.enter_context(served.socket_in(served.children[0])).first["type"] == "ready"
        assert refusal(open_socket(served.url, CAPTIONS, key="board")) == ("overloaded", 1013)


def test_the_limit_on_speakers_holds_for_the_whole_server(served):
    one, other = served.children
    connections = [served.connection_to(child) for child in (one, one, other, one, other)]
    with ExitStack() as held:
        for connection in connections[:3]:
            say(held.enter_context(served.socket_in(connection, "target=de&backward_weight=0")), "Hello.")
        for connection in connections[3:]:
            with served.socket_in(connection, "target=de&backward_weight=0") as fourth:
                assert fourth.first["message"] == "the server is carrying all its 3 speakers"
        assert metric(served.url, "abreast_speakers") == metric(served.url, "abreast_speaker_capacity") == 3


def test_deepl_counts_the_characters_of_all_processes(served):
    for child in served.children:
        served.request(child, "POST", "/v2/translate", text=["Hello."], source_lang="EN", target_lang="DE")
    assert [served.request(x, "GET", "/v2/usage").json()["character_count"] for x in served.children] == [
        12,
        12,
    ]


def test_the_processes_listen_nowhere_else(served):
    for process in (served.supervisor, *served.children):
        sockets = process.net_connections("all")
        named = [each.laddr for each in sockets if each.laddr and not each.raddr]
        assert named == [("127.0.0.1", httpx.URL(served.url).port)] * (process == served.supervisor)


def counters(url):
    families = text_string_to_metric_families(httpx.get(f"{url}/metrics", timeout=PATIENCE).text)
    counted = [x for family in families if family.type in ("counter", "histogram") for x in family.samples]
    keys = [(each.name, *each.labels.values()) for each in counted]
    assert max(Counter(keys).values()) == 1
    return {key: each.value for key, each in zip(keys, counted, strict=True)}


def test_a_process_that_crashes_is_replaced_and_takes_nothing_with_it(served):
    doomed, survivor = served.children
    query = f"{CAPTIONS}&channel=room"
    with ExitStack() as held:
        speaker = held.enter_context(served.socket_in(doomed, query, key="few"))
        for _ in range(3):
            held.enter_context(served.socket_in(doomed, key="few"))
        viewer = held.enter_context(served.socket_in(survivor, "", ROOM, key="few"))
        point, before = say(speaker, "Before.")["resume"], counters(served.url)
        started_at = metric(served.url, "abreast_process_start_time_seconds")
        doomed.kill()
        with pytest.raises(ConnectionClosed):
            receive(speaker)
        eventually(lambda: "Replacing a process" in served.process.read_log())
        with open_socket(served.url, f"{query}&resume=true", key="few") as resumed:
            send(resumed, "resume", point=point, afresh=True)
            say(resumed, "After.")
            assert [next_caption(viewer), next_caption(viewer)] == ["Before.", "After."]
            (replacement,) = eventually(lambda: set(served.children) - {doomed, survivor})
            with served.socket_in(replacement, "", ROOM, key="few") as late:
                assert history(late) == ["Before.", "After."]
            send(resumed, "end")
            receive_until(resumed, "done")
    after = counters(served.url)
    assert [key for key, value in before.items() if after[key] < value] == []
    words = ("abreast_words_in_total", "captions", "captions")
    assert after[words] == before[words] + 1
    assert started_at < metric(served.url, "abreast_process_start_time_seconds") < 2 * started_at
    assert metric(served.url, "abreast_ready") == metric(served.url, "abreast_build_info") == 1


def test_a_drain_waits_for_speakers_and_their_viewers_in_other_processes(tiny_bundle):
    options = ("--drain-seconds", PATIENCE, "--requests-per-minute", 2)
    with serving_in_two(tiny_bundle, *options, start_new_session=True) as served:
        stage, hall = children = served.children
        statuses = [served.request(x, "GET", "/v2/usage", key="hasty").status_code for x in children * 2]
        assert statuses == [200, 200, 429, 429]
        with (
            served.socket_in(stage, f"{CAPTIONS}&channel=room") as speaker,
            served.socket_in(hall, "", ROOM) as viewer,
        ):
            os.killpg(served.process.pid, signal.SIGTERM)  # As systemd does.
            eventually(lambda: served.process.read_log().count("Draining") == 2)
            assert httpx.get(f"{served.url}/readyz").json()["error"]["code"] == "restarting"
            say(speaker, "Goodbye.")
            assert next_caption(viewer) == "Goodbye."
            send(speaker, "end")
            receive_until(speaker, "done")
            assert until_closed(viewer)[1] == 1012
        assert served.process.wait(PATIENCE) == -signal.SIGTERM
        assert all(map(has_ended, children))


def test_the_processes_share_the_weights_and_do_not_outlive_the_supervisor(default_bundle):
    with serving_in_two(default_bundle.folder) as served:
        children = served.children
        maps = [
            each for child in children for each in child.memory_maps() if each.path.endswith("weights.bin")
        ]
        assert [(each.rss > 10e6, each.anonymous) for each in maps] == [(True, 0)] * 2
        resident = sum(each.memory_info().rss for each in (served.supervisor, *children))
        counted = metric(served.url, "abreast_process_resident_memory_bytes")
        assert counted < resident - min(each.rss for each in maps)
        served.process.kill()
        eventually(lambda: all(map(has_ended, children)))


def test_an_error_at_the_start_is_reported_once(tmp_path):
    (tmp_path / "empty").mkdir()
    result = run("serve", tmp_path / "empty", "--processes", 2, "--port", 0)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith("abreast: error: ")
    assert str(tmp_path / "empty") in line


@pytest.mark.parametrize(
    ("cores", "threads", "processes", "shares"),
    [
        (2, None, None, []),
        (4, None, None, []),
        (5, None, None, [3, 2]),
        (16, None, None, [4] * 4),
        (128, None, None, [4] * 8),
        (128, 64, None, [4] * 16),
        (16, 4, None, []),
        (16, 6, None, [3, 3]),
        (2, 8, None, []),
        (16, None, 1, []),
        (16, None, 3, [6, 5, 5]),
        (2, None, 3, [1, 1, 1]),
    ],
)
def test_threads_are_shared_out_among_processes(monkeypatch, cores, threads, processes, shares):
    monkeypatch.setattr(balance, "usable_cores", lambda: cores)
    assert share_threads(threads, processes, on_cpu=True) == shares


def test_a_gpu_has_one_process_and_each_process_needs_a_thread(monkeypatch):
    monkeypatch.setattr(balance, "usable_cores", lambda: 16)
    assert share_threads(None, None, on_cpu=False) == []
    with pytest.raises(InputError, match="each needs one"):
        share_threads(2, 3, on_cpu=True)


def test_a_process_with_room_for_a_speaker_comes_before_one_without(monkeypatch):
    monkeypatch.setattr(balance, "monotonic", lambda: 0)
    stopping, full, batching, idle = rows = Usage(processes=4).rows
    for row in rows:
        row[Figure.CAPACITY], row[Figure.READY] = 10.0, float(row is not stopping)
    full[Figure.SPEAKING], batching[Figure.SPEAKING], batching[Figure.WORK] = 10.0, 8.0, 1000.0
    idle[Figure.VIEWERS] = 100.0
    ranks = [Burden(row).rank() for row in rows]
    assert ranks == sorted(set(ranks), reverse=True)


def test_a_keys_requests_come_back_at_an_even_pace(monkeypatch):
    def taken():
        count = 0
        with suppress(BusyError):
            while True:
                usage.count_request(1, 7)
                count += 1
        return count

    usage, clock = Usage(keys=2), [123456.789]
    monkeypatch.setattr("abreast.api.operations.usage.monotonic", lambda: clock[0])
    counts = []
    for seconds in (0, 8, 10, 3600):
        clock[0] += seconds
        counts.append(taken())
    assert counts == [7, 0, 2, 7]
