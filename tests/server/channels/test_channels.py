"""One speaker and many viewers: within one process, and between two replicas on a real Redis."""

import asyncio
import json
from contextlib import ExitStack

import httpx
import pytest

from abreast.channels.events import ChannelSegment, Published
from abreast.channels.history import HISTORY_SEGMENTS
from abreast.channels.room import MOST_BEHIND, Room, Viewer
from abreast.channels.sitting import Arrival, Presence, Sitting, Ticket, attend
from abreast.errors import BusyError
from abreast_client import Client, Segment
from tests.support.cable import Cable
from tests.support.databases import redis_server
from tests.support.running import PATIENCE, deltas, eventually, metric, serving_here, stream_events
from tests.support.sockets import open_socket, receive, receive_until, refusal, send

HALL = "/v1/channels/hall"
SPEAKER = "target=de&k=2&idle_flush_ms=0&channel=hall"


@pytest.fixture(params=["one process", "redis"])
def urls(request, translator, tmp_path_factory):
    """Where the speaker connects, and where the viewers do."""
    with ExitStack() as running:
        if request.param == "redis":
            redis_url = running.enter_context(redis_server(tmp_path_factory.mktemp("redis")))
            yield [
                running.enter_context(serving_here(translator.engine, redis_url=redis_url)).url for _ in "ab"
            ]
        else:
            yield [running.enter_context(serving_here(translator.engine)).url] * 2


def captions(messages):
    return [(each["type"], each["segment"], each["text"]) for each in messages if each["type"] != "channel"]


def test_viewers_get_their_language_live_and_latecomers_its_history(urls, translator):
    speakers, viewers = urls
    with open_socket(viewers, "language=FR", HALL) as french, open_socket(viewers, "", HALL) as default:
        assert receive(french) == {
            "type": "channel",
            "name": "hall",
            "live": False,
            "source": None,
            "languages": [],
        }
        with open_socket(speakers, f"{SPEAKER}&languages=fr,de,fr") as speaker:
            assert receive(speaker)["channel"] == {
                "name": "hall",
                "languages": ["de", "fr"],
                "viewer_token": None,
            }
            send(speaker, "text", text="The house is small. The house ")
            expected = deltas(stream_events(translator, ["The house is small. "], k=2, target="fr"))
            assert captions(receive_until(french, "segment")) == [
                *(("delta", 0, text) for text, _ in expected),
                ("segment", 0, "La maison est petite."),
            ]
            assert captions(receive_until(default, "segment")) == captions(receive_until(speaker, "segment"))
            assert receive(default)["text"] == "Das"
            with httpx.stream("GET", f"{viewers}{HALL}/events", timeout=PATIENCE) as late:
                lines = (json.loads(line.removeprefix("data: ")) for line in late.iter_lines() if line)
                status, *history = (next(lines) for _ in range(3))
                assert (status["live"], status["languages"]) == (True, ["de", "fr"])
                assert captions(history) == [("segment", 0, "Das Haus ist klein."), ("delta", 1, "Das")]
                send(speaker, "text", text="is ")
                assert next(lines)["text"] == " Haus"
                assert metric(viewers, "abreast_viewers") == 3
        assert receive_until(default, "channel")[-1]["live"] is False
    eventually(lambda: metric(viewers, "abreast_viewers") == 0)
    assert metric(speakers, "abreast_words_in_total", target="fr") == 4  # Translated once.


def test_a_channel_has_one_speaker_at_a_time(urls):
    with open_socket(urls[1], "", HALL) as viewer:
        talks = []
        for _ in range(2):
            with open_socket(urls[0], SPEAKER) as speaker:
                send(speaker, "text", text="Why?", final=True)
                talks.append(receive_until(viewer, "segment")[-1]["talk"])
                assert refusal(open_socket(urls[1], SPEAKER)) == ("channel_busy", 1008)
            while receive_until(viewer, "channel")[-1]["live"]:
                pass
    assert talks[0] != talks[1]


def test_a_speaker_that_resumes_elsewhere_doubles_nothing_for_viewers(urls, translator, monkeypatch):
    monkeypatch.setattr("abreast_client.link.QUIET_SECONDS", 0.5)
    with (
        open_socket(urls[1], "language=fr", HALL) as viewer,
        Cable(urls[0]) as cable,
        Client(cable.url) as client,
    ):
        with client.stream("de", k=2, idle_flush_ms=0, channel="hall", languages=["fr"]) as stream:
            stream.send_text("The house is ")
            seen = receive_until(viewer, "delta")
            cable.upstream = urls[1]
            cable.mute()  # The first replica still holds the channel.
            stream.send_text("small.", final=True)
            assert next(event for event in stream if isinstance(event, Segment)).text == "Das Haus ist klein."
        *parts, whole = (text for _, _, text in captions(seen + receive_until(viewer, "segment")))
    assert "".join(parts) == whole == "La maison est petite."


def test_without_redis_answering_a_speaker_is_told_to_come_back(tiny_translator, tmp_path_factory):
    folder = tmp_path_factory.mktemp("redis")
    with serving_here(tiny_translator.engine, redis_url=f"unix://{folder}/redis.sock") as server:
        assert refusal(open_socket(server.url, SPEAKER)) == ("unavailable", 1013)
        with redis_server(folder), open_socket(server.url, SPEAKER) as speaker:
            assert receive(speaker)["type"] == "ready"


def test_bad_channel_requests_are_named(server):
    with open_socket(server, "", HALL) as viewer:
        send(viewer, "ping")
        receive_until(viewer, "pong")
        send(viewer, "text", text="Hello")
        assert refusal(viewer) == ("read_only", 1008)
    for query, path, code in [
        ("language=xx", HALL, "unsupported_language"),
        ("", "/v1/channels/a.b", "invalid_option"),
        ("target=de&languages=fr", "/v1/stream", "invalid_option"),
        ("target=de&channel=a%0A", "/v1/stream", "invalid_option"),
        ("target=de&channel=a&languages=xx", "/v1/stream", "unsupported_language"),
    ]:
        assert refusal(open_socket(server, query, path)) == (code, 1008)
    assert httpx.get(f"{server}{HALL}/events?language=xx").status_code == 400


def test_viewers_are_limited(tiny_translator):
    with (
        serving_here(tiny_translator.engine, max_viewers=1) as server,
        open_socket(server.url, "", HALL) as first,
    ):
        receive(first)
        assert refusal(open_socket(server.url, "", HALL)) == ("overloaded", 1013)
        refused = httpx.get(f"{server.url}{HALL}/events")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "5")


def test_a_qr_code_is_only_for_the_viewer_page(server):
    def qr_code(**query):
        return httpx.get(f"{server}{HALL}/qr.svg", params=query)

    assert qr_code().headers["content-type"] == "image/svg+xml"
    assert (
        qr_code().text
        == qr_code(link=f"{server}/watch/hall").text
        != qr_code(link="https://a.example/watch/hall").text
    )
    assert qr_code(link="https://a.example/?/watch/hall").status_code == 400


def test_a_stalled_viewer_is_dropped_and_history_is_bounded():
    async def main():
        room, stalled, keen = Room("hall", lambda: 0), Viewer(Ticket(), "de"), Viewer(Ticket(), "de")
        sitting = attend(None, 0, Sitting("hall", "", "s"), Presence("t", "c", "en", ("de",)), Arrival.NEW)
        room.apply(sitting)
        for viewer in (stalled, keen):
            room.join(viewer)
        await keen.take()
        for number in range(MOST_BEHIND):
            room.apply(Published(sitting.id, None, ChannelSegment("t", "de", number, "a", "a")))
            assert (await keen.take()).segment == number
        with pytest.raises(BusyError, match="behind"):
            async with asyncio.timeout(PATIENCE):
                await stalled.wait_for_dismissal()
        room.join(late := Viewer(Ticket(), "de"))
        return [await late.take() for _ in range(2)][1].segment

    assert asyncio.run(main()) == MOST_BEHIND - HISTORY_SEGMENTS
