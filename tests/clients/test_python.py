import asyncio
import json
import socket
import threading

import pytest
from websockets.sync.server import serve

from abreast_client import AbreastError, AsyncClient, Client, Delta, Done, Error, Flushed, Segment

READY = {"type": "ready", "model": "m", "fingerprint": "f", "options": {}}


class Blocking:
    @staticmethod
    def call(url, method, *arguments, **options):
        with Client(url) as client:
            return getattr(client, method)(*arguments, **options)

    @staticmethod
    def stream(url, calls=(), **options):
        with Client(url) as client, client.stream(**{"target": "de"} | options) as stream:
            for method, *arguments in calls:
                getattr(stream, method)(*arguments)
            return [stream.ready, *stream]


class Asyncio:
    @staticmethod
    def call(url, method, *arguments, **options):
        async def main():
            async with AsyncClient(url) as client:
                return await getattr(client, method)(*arguments, **options)

        return asyncio.run(main())

    @staticmethod
    def stream(url, calls=(), **options):
        async def main():
            async with AsyncClient(url) as client, client.stream(**{"target": "de"} | options) as stream:
                for method, *arguments in calls:
                    await getattr(stream, method)(*arguments)
                return [stream.ready, *[event async for event in stream]]

        return asyncio.run(main())


pytestmark = pytest.mark.parametrize("client", [Blocking, Asyncio])


@pytest.fixture
def scripted():
    """A server that sends the messages in its `script`, then closes."""

    def play(connection):
        for message in server.script:
            connection.send(json.dumps(message))
        connection.close(1011)

    with serve(play, "127.0.0.1", 0) as server:
        server.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server


def test_translate_and_models(client, server):
    assert client.call(server, "translate", ["The house is small.", ""], "de") == ["Das Haus ist klein.", ""]
    assert client.call(server, "translate", "The house is small.", "fr", k="full") == "La maison est petite."
    assert client.call(server + "/", "models")[0]["name"] == "t5-small-live"


def test_a_stream(client, server):
    calls = [
        ("send_text", "x" * 2000),
        ("send_words", ["The", "house"]),
        ("send_text", "is small.", True),
        ("flush",),
        ("end",),
    ]
    ready, error, *deltas, segment, flushed, done = client.stream(
        server, calls, k=2, source=None, idle_flush_ms=0
    )
    assert (ready.options["k"], type(error), flushed, done) == (2, Error, Flushed(), Done())
    assert [(type(delta), delta.read) for delta in deltas] == [(Delta, 2), (Delta, 3), (Delta, 4)]
    assert (type(segment), segment.text, segment.latency.al) == (Segment, "Das Haus ist klein.", 2)


def test_refusals_keep_their_code(client, server):
    for attempt in (
        lambda: client.call(server, "translate", ["a"], "xx"),
        lambda: client.stream(server, target="xx"),
    ):
        with pytest.raises(AbreastError, match="supported: de, fr, ro") as refusal:
            attempt()
        assert refusal.value.code == "unsupported_language"


def test_no_server(client):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{deaf.getsockname()[1]}"
        for attempt in (lambda: client.call(url, "models"), lambda: client.stream(url)):
            with pytest.raises(AbreastError, match=url) as failure:
                attempt()
            assert failure.value.code == "connection_failed"


def test_unknown_types_and_fields_are_ignored(client, scripted):
    scripted.script = [READY | {"new": 1}, {"type": "novelty"}, {"type": "done", "new": 1}]
    assert client.stream(scripted.url)[1:] == [Done()]


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ({"type": "flushed"}, "connection_lost"),
        ({"type": "error", "code": "internal_error", "message": ""}, "internal_error"),
    ],
)
def test_a_close_before_done_is_raised(client, scripted, last, code):
    scripted.script = [READY, last]
    with pytest.raises(AbreastError) as failure:
        client.stream(scripted.url)
    assert failure.value.code == code
