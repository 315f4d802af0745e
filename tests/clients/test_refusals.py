"""Which errors each client passes on, and how it closes its sockets, against a scripted server."""

import asyncio
import json
import threading
from contextlib import contextmanager, suppress

import pytest
from websockets.asyncio.client import ClientConnection
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from abreast_client import Client, Correction, Error, link
from tests.support.javascript import script
from tests.support.running import eventually

READY = {"type": "ready", "model": "m", "fingerprint": "f", "options": {}, "resume": {"message": 0}}
BUSY = {"type": "error", "code": "overloaded", "message": "not now", "retry_after": 0}
CORRECTION = {"type": "correction", "segment": 3, "source": "a", "text": "a", "warnings": ["untranslated"]}
REFUSALS = [BUSY, BUSY | {"segment": 0}, BUSY | {"code": "model_unavailable", "retry_after": 5, "segment": 3}]


@contextmanager
def scripted(*answers, answers_pings=True):
    """Gives each `correct` the next answer, and closes at a number. Yields the URL and the close codes."""
    left, codes = list(answers), []

    def converse(socket):
        with suppress(ConnectionClosed):
            socket.send(json.dumps(READY))
            for frame in socket:
                kind = json.loads(frame)["type"]
                pongs = [{"type": "pong"}] if kind == "ping" and answers_pings else []
                for answer in left.pop(0) if kind == "correct" else pongs:
                    socket.close(answer) if isinstance(answer, int) else socket.send(json.dumps(answer))
        codes.append(socket.close_code)

    with serve(converse, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.socket.getsockname()[1]}", codes


def first_in_python(url):
    with Client(url) as client, client.stream("de") as stream:
        stream.correct(3, "a")
        return next(iter(stream))


def first_in_javascript(url, settings="{}"):
    return script(
        url,
        f"""const stream = await new Client(url, {settings}).stream("de");
        stream.correct(3, "a");
        const events = await until(stream, (event) => event.type !== "connection");
        stream.close();
        return events.at(-1);""",
    )


@pytest.mark.parametrize("refusal", REFUSALS)
def test_an_error_that_the_socket_outlives_is_an_event(refusal):
    with scripted([refusal], [refusal]) as (url, codes):
        fields = {name: value for name, value in refusal.items() if name != "type"}
        assert first_in_python(url) == Error(**fields)
        assert first_in_javascript(url) == refusal
        eventually(lambda: len(codes) == 2)
    assert codes == [1000, 1000]


def test_an_error_that_closes_the_socket_is_waited_out():
    with scripted(*[[BUSY, 1013], [CORRECTION]] * 2) as (url, _):
        assert first_in_python(url) == Correction(3, "a", "a", ("untranslated",))
        assert first_in_javascript(url) == CORRECTION


def test_a_javascript_client_that_will_resume_does_not_say_that_it_is_leaving():
    with scripted([], *[[CORRECTION]] * 9, answers_pings=False) as (url, codes):
        assert first_in_javascript(url, "{ heartbeatSeconds: 0.1 }") == CORRECTION
        eventually(lambda: {1000, 4000} <= set(codes))
    assert codes.count(1000) == 1


def test_a_python_client_that_will_resume_does_not_say_that_it_is_leaving(monkeypatch):
    async def ping_in_vain(socket):
        return asyncio.Future()

    monkeypatch.setattr(link, "QUIET_SECONDS", 0.5)
    monkeypatch.setattr(ClientConnection, "ping", ping_in_vain)
    with scripted([], *[[CORRECTION]] * 9) as (url, codes):
        assert first_in_python(url) == Correction(3, "a", "a", ("untranslated",))
        eventually(lambda: {1000, 1006} <= set(codes))
    assert [code for code in codes if code != 1006] == [1000]
