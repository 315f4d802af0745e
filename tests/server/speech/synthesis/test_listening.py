"""A channel's voice, as an endless MP3 stream: in one process, and across Redis."""

import asyncio
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from abreast.api.channels import broadcast
from tests.support.databases import redis_server
from tests.support.listening import listening
from tests.support.running import eventually, metric, serving_here
from tests.support.sockets import open_socket, receive, receive_until, send

ROOM = "/v1/channels/room"
KEYS = ["board", "rival"]

pytestmark = pytest.mark.usefixtures("_unhurried")


@contextmanager
def speaking(url, key="board"):
    with open_socket(url, "source=en&target=de&languages=en&channel=room&idle_flush_ms=0", key=key) as socket:
        socket.token = receive(socket)["channel"]["viewer_token"]
        yield socket
        send(socket, "end")
        receive_until(socket, "done")


def say(socket, text):
    send(socket, "text", text=text, final=True)
    receive_until(socket, "segment")


@pytest.fixture(params=["one process", "replicas"])
def urls(request, engine, tmp_path_factory):
    """The speaker's, and the listeners'."""
    with ExitStack() as running:
        settings = {"api_key": KEYS}
        if is_shared := request.param == "replicas":
            settings["redis_url"] = running.enter_context(redis_server(tmp_path_factory.mktemp("r")))
        servers = [running.enter_context(serving_here(engine, **settings)) for _ in range(1 + is_shared)]
        yield servers[0].url, servers[-1].url


@pytest.fixture
def on_air(monkeypatch):
    """The languages whose voice has begun to follow a sitting."""

    def write(script, event, language):
        if isinstance(event, broadcast.CaughtUp):
            languages.append(language)
        original(script, event, language)

    languages, original = [], broadcast._write
    monkeypatch.setattr(broadcast, "_write", write)
    return languages


def test_each_language_is_spoken_once_and_only_while_someone_listens(urls, said, on_air):
    stage, hall = urls
    with speaking(stage) as speaker:
        say(speaker, "Nobody listens yet.")
        with listening(hall) as first, listening(hall, token=speaker.token, language="DE") as second:
            eventually(lambda: on_air)
            say(speaker, "Welcome, everyone.")
            assert first.hears("de_DE") == second.hears("de_DE")
            assert metric(hall, "abreast_listeners") == metric(hall, "abreast_viewers") == 2
            eventually(lambda: "".join(said) == "WELCOME, EVERYONE.")
        eventually(lambda: not metric(hall, "abreast_viewers"))
        say(speaker, "They have left.")
        with listening(hall, language="en") as english:
            eventually(lambda: len(on_air) == 2)
            say(speaker, "Goodbye.")
            english.hears("en_US")
    assert ("".join(said), on_air) == ("WELCOME, EVERYONE.Goodbye.", ["de", "en"])


def test_a_listener_hears_only_the_sittings_that_a_viewer_would_see(urls, on_air):
    stage, hall = urls
    assert httpx.get(f"{hall}{ROOM}/audio").status_code == 401
    with ExitStack() as held:
        standing = held.enter_context(listening(hall, language="de"))
        rival = held.enter_context(listening(hall, "rival", language="de"))
        with speaking(stage) as first:
            guest = held.enter_context(listening(hall, token=first.token))
            eventually(lambda: on_air)
            say(first, "We will sell the firm, and nobody must know of it until the day after tomorrow.")
        with listening(hall, language="de") as late:
            assert standing.hears("de_DE") == guest.hears("de_DE")
            late.waits_a_second()
            assert late.pitches() == rival.pitches() == set()
        with speaking(stage, "rival") as second:
            eventually(lambda: guest.has_ended and len(on_air) == 2)
            standing.waits_a_second()
            say(second, "Hello, everyone.")
            rival.hears("de_DE")
            assert not standing.has_ended
            refused = httpx.get(f"{hall}{ROOM}/audio", params={"token": first.token})
            assert (refused.status_code, refused.json()["error"]["code"]) == (403, "sitting_over")


def test_a_slow_listener_misses_old_sound_and_the_server_keeps_none(monkeypatch):
    async def sizes():
        on_air = broadcast.Broadcast(None, broadcast.Programme())
        found = []
        for _ in range(4):  # This listener never gets past its first position.
            sound, _ = await on_air.after(0)
            found.append((len(sound), len(on_air._frames)))
            clock[0] += 60
            await on_air.after(clock[0])
        on_air.task.cancel()
        return found

    clock = [1000.0]
    monkeypatch.setattr(broadcast, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(broadcast, "MOST_LATE", 1)
    found = asyncio.run(sizes())
    assert 8000 < max(size for size, _ in found) < 8000 * 5
    assert max(frames for _, frames in found) < 5 / 0.024


def test_a_language_without_a_voice_is_refused(url):
    answer = httpx.get(f"{url}{ROOM}/audio?language=fr")
    assert (answer.status_code, answer.json()["error"]["code"]) == (400, "no_voice")
