"""Shared channels, corrections for viewers, and what the operator sees: in one process, and across Redis."""

from contextlib import ExitStack

import httpx
import pytest

from abreast_client import AbreastError, Client, Segment
from tests.support.cable import Cable
from tests.support.databases import redis_server
from tests.support.running import eventually, serving_here
from tests.support.sockets import open_socket, receive, receive_until, refusal, send

HALL = "/v1/channels/hall"


@pytest.fixture(params=["one process", "redis"])
def urls(request, translator, sqlite, tmp_path_factory):
    with ExitStack() as running:
        settings, count = {"database": sqlite}, 1
        if request.param == "redis":
            settings["redis_url"], count = (
                running.enter_context(redis_server(tmp_path_factory.mktemp("r"))),
                2,
            )
        servers = [running.enter_context(serving_here(translator.engine, **settings)) for _ in range(count)]
        yield servers[0].url, servers[-1].url


def history(url, language):
    with open_socket(url, f"language={language}", HALL) as viewer:
        send(viewer, "ping")
        return receive_until(viewer, "pong")[:-1]


def finish(stream, text, **stamp):
    stream.send_text(text, final=True, **stamp)
    return next(event for event in stream if isinstance(event, Segment))


def test_speakers_share_a_channel_and_a_talk_each_in_their_own_language(urls):
    meeting = {"channel": "hall", "shared": True, "record": True, "k": 1, "idle_flush_ms": 0}
    with (
        Client(urls[0]) as here,
        Client(urls[1]) as there,
        here.stream("de", speaker="Host", languages=["fr"], **meeting) as host,
        there.stream("de", source="de", speaker="Gast", **meeting) as guest,
    ):
        assert refusal(open_socket(urls[1], "target=de&channel=hall")) == ("channel_busy", 1008)
        host.send_text("Thank you ", start=0, end=1)
        finish(guest, "Guten Tag.", start=0.5, end=1.5)
        german = finish(host, "very much.", start=2, end=3).text
        for language, hosts in (("de", german), ("en", "Thank you very much.")):
            status, *captions = history(urls[1], language)
            assert {(x["speaker"], x["source_language"], x["start"], x["text"]) for x in captions} == {
                ("Host", "en", 0, hosts),
                ("Gast", "de", 0.5, "Guten Tag."),
            }
        assert (status["speakers"], status["languages"]) == (["Host", "Gast"], ["de", "fr", "en"])
        assert there.export_talk(guest.ready.talk) == "Host: Thank you very much.\nGast: Guten Tag.\n"
        with open_socket(urls[0], "", HALL):
            (listed,) = eventually(lambda: [each for each in there.channels() if each["viewers"] == 1])
        assert (listed["name"], listed["talk"], listed["source"]) == ("hall", host.ready.talk, "auto")
        assert eventually(lambda: there.channels()[0]["latency_ms"]) > 0
        host.end()
        list(host)
        assert there.channels()[0]["speakers"] == ["Gast"]
    with Client(urls[0]) as client:
        eventually(lambda: not client.channels())
        with client.stream("de", channel="hall"), pytest.raises(AbreastError, match="does not share"):
            client.stream("de", speaker="Late", **meeting).__enter__()
    assert refusal(open_socket(urls[0], "target=de&channel=hall&shared=true")) == ("invalid_option", 1008)


def test_viewers_get_corrections_and_latecomers_never_see_what_was_taken_back(urls):
    with (
        Client(urls[0]) as client,
        client.stream("de", channel="hall", languages=["fr"], record=True) as stream,
        open_socket(urls[1], "language=fr", HALL) as viewer,
    ):
        finish(stream, "Testing.")
        stream.clear()
        receive_until(viewer, "clear")
        finish(stream, "The horse is small.")
        finish(stream, "The password is swordfish.")
        stream.correct(1, "The house is small.")
        stream.correct(2, "")
        corrections = [receive_until(viewer, "correction")[-1] for _ in "ab"]
        expected = [(1, "The house is small.", "La maison est petite."), (2, "", "")]
        assert [(x["segment"], x["source"], x["text"]) for x in corrections] == expected
        _, clear, *captions = history(urls[1], "fr")
        assert clear["before"] == 1
        assert sorted({(x["segment"], x["source"], x["text"]) for x in captions}) == expected
        client.delete_talk(stream.ready.talk)
        eventually(lambda: history(urls[1], "fr")[1:] == [clear])
        assert history(urls[0], "de")[1:] == [clear]


def test_a_late_viewer_reads_back_only_what_its_channel_carried(translator, database):
    with serving_here(translator.engine, database=database) as server, Client(server.url) as client:
        with client.stream("en", source="en", record=True) as private:
            finish(private, "Backstage.", start=0)
        with client.stream("en", source="en", channel="hall", record=True, talk=private.ready.talk) as stream:
            for number in range(120):
                finish(stream, f"Line {number}.", start=number + 1)
            status, first, *_ = history(server.url, "en")
            pages, place = [], {"language": "EN", "talk": first["talk"], "segment": first["segment"]}
            while not pages or pages[-1]["more"]:
                pages.append(httpx.get(f"{server.url}{HALL}/earlier", params=place).json())
                place["segment"] = pages[-1]["segments"][0]["segment"]
        elsewhere = httpx.get(f"{server.url}/v1/channels/other/earlier", params=place | {"segment": 9}).json()
    assert (status["recorded"], elsewhere["segments"]) == (True, [])
    assert [x["text"] for page in pages[::-1] for x in page["segments"]] == [f"Line {n}." for n in range(70)]


def test_a_frozen_speaker_makes_way_and_a_silent_one_does_not(urls, monkeypatch):
    monkeypatch.setattr("abreast.channels.publisher.RENEW_SECONDS", 0.2)
    monkeypatch.setattr("abreast.api.live.liveness._FROZEN_SECONDS", 3)
    with (
        Cable(urls[0]) as cable,
        Client(urls[1]) as client,
        open_socket(urls[0], "target=de&channel=quiet") as silent,
        open_socket(cable.url, "target=de&channel=hall", close_timeout=0) as frozen,
    ):
        assert receive(silent)["type"] == receive(frozen)["type"] == "ready"
        cable.mute()
        eventually(
            lambda: {x["name"]: x["live"] for x in client.channels()} == {"hall": False, "quiet": True}
        )
        with client.stream("de", channel="hall") as backup:
            finish(backup, "Hello.")
        assert refusal(open_socket(urls[1], "target=de&channel=quiet")) == ("channel_busy", 1008)
