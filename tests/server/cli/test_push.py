"""Captions for Zoom, Teams and YouTube, against stand-ins."""

import logging
import re
import subprocess
from contextlib import closing
from itertools import repeat
from pathlib import Path

import pytest

from abreast import InputError
from abreast.cli import app
from abreast.pushing import lines, pusher
from abreast.pushing.lines import LineGatherer
from abreast.pushing.platforms import platform_for
from abreast.pushing.pusher import Pusher
from abreast_client import AbreastError, Client, Segment
from tests.support.cable import Cable
from tests.support.meetings import HANG_UP, PATHS, STALL, meeting
from tests.support.running import ABREAST, PATIENCE, eventually, serving_here


@pytest.fixture(autouse=True)
def _unhurried(monkeypatch, caplog):
    for name in ("RETRY_SECONDS", "TIMEOUT_SECONDS", "STALE_SECONDS", "CLOSING_SECONDS"):
        monkeypatch.setattr(pusher, name, PATIENCE)
    monkeypatch.setattr(lines, "LONGEST_WAIT", PATIENCE)
    caplog.set_level(logging.INFO, "abreast")
    yield
    assert [each for each in caplog.get_records("call") if "s3cret" in each.getMessage()] == []


def push(server, *sentences):
    with closing(Pusher(platform_for(server.url))) as one:
        for number, text in enumerate(sentences):
            one.add(number, "de", None, text, is_whole=True)
    return server.posts


def test_zoom_gets_numbers_that_go_on_from_its_own_and_stay_for_a_retry():
    with meeting("zoom", [200, 503, HANG_UP, 400], last_number=41) as zoom:
        posts = push(zoom, "Eins.", "Zwölf.", "Drei.")
    sent = [(post.query["seq"], post.body) for post in posts]
    assert sent == [("42", "Eins.\n"), *[("43", "Zwölf.\n")] * 4, ("44", "Drei.\n")]
    assert (posts[0].target, posts[0].kind) == (f"{PATHS['zoom']}&seq=42&lang=de-DE", "text/plain")


def test_a_line_is_given_up_in_the_end_and_the_user_is_told_why(monkeypatch, caplog):
    monkeypatch.setattr(pusher, "RETRY_SECONDS", 0)
    with meeting("zoom", [400, 400]) as zoom:
        posts = push(zoom, "Eins.", "Zwei.", "Drei.")
    assert [(post.query["seq"], post.body[0]) for post in posts] == [("1", "E"), ("1", "Z"), ("1", "D")]
    assert caplog.messages == [
        "Zoom is missing captions, because it answers 400: the meeting has not started",
        "Zoom is taking the captions",
    ]


def test_teams_gets_short_lines_and_none_that_may_have_arrived_is_repeated():
    long = " ".join(["Wort"] * 40)
    with meeting("teams", [503, 200, HANG_UP, 401]) as teams:
        posts = push(teams, "Eins.", "Zwei.", "Drei.", long)
    bodies = [post.body for post in posts]
    assert bodies[:4] == ["Eins.", "Eins.", "Zwei.", "Drei."]
    assert (" ".join(bodies[4:]), max(map(len, bodies))) == (long, 79)
    assert {post.target for post in posts} == {PATHS["teams"]}


def test_youtube_gets_times_on_its_own_clock_and_text_that_stays_text():
    with meeting("youtube", [500], clock="2001-02-03T04:05:06.789\n") as youtube:
        retried, first, second = push(youtube, "Eins.", "a<br>b\n2012-12-24T00:00:06.873\nc")
    assert int(retried.query["seq"]) == int(first.query["seq"]) == int(second.query["seq"]) - 1
    assert re.fullmatch(r"20\d\d-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\nEins\.<br>\n", retried.body)
    assert re.fullmatch(r"2001-02-03T0\S+\na<\u2060br>b 2012\S+ c<br>\n", second.body)


def test_a_line_that_is_out_of_date_is_not_sent(monkeypatch, caplog):
    monkeypatch.setattr(pusher, "STALE_SECONDS", -1)
    with meeting("teams") as teams:
        assert push(teams, "Eins.") == []
    assert "it is too slow" in caplog.text


def test_words_wait_for_their_line_only_so_long_and_speakers_have_their_own(monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_WAIT", 2)
    gatherer = LineGatherer()
    assert gatherer.add("a", "en", "Host", "Good", 0) + gatherer.add("b", "en", "Guest", "Thank", 1) == []
    assert gatherer.add("a", "en", "Host", " morning", 1) + gatherer.overdue(1.9) == []
    assert gatherer.overdue(2) == [("Host: Good morning", "en", False, 0)]
    assert gatherer.finish("b", "en", "Guest", "Thank you.", 2) == [("Guest: Thank you.", "en", True, 1)]
    assert gatherer.finish("a", "en", "Host", "Good morning all.", 3) == [("all.", "en", True, 3)]


@pytest.mark.parametrize(
    "address", ["https://host/closedcaption?id=s3cret", "file:///cartcaption?token=s3cret", "http://[s3cret"]
)
def test_another_address_is_refused_and_not_repeated(address):
    with pytest.raises(InputError, match="whole caption URL") as refusal:
        platform_for(address)
    assert "s3cret" not in str(refusal.value)


def test_a_target_that_stalls_delays_neither_the_stream_nor_another(tiny_translator, tmp_path, monkeypatch):
    monkeypatch.setattr(pusher, "CLOSING_SECONDS", 0)
    monkeypatch.setattr(pusher, "RETRY_SECONDS", 0)
    monkeypatch.chdir(tmp_path)
    Path("in.txt").write_text(text := "One.\nTwo.\nThree.\n")
    with serving_here(tiny_translator.engine) as server, meeting("zoom") as zoom:
        with meeting("teams", repeat(STALL)) as stalled:
            targets = ["--push", stalled.url, "--push", zoom.url, "-o", "out.txt"]
            app(
                ["stream", server.url, "--from", "en", "--to", "en", "in.txt", *targets],
                standalone_mode=False,
            )
            eventually(lambda: "".join(post.body for post in zoom.posts) == text)
            assert (Path("out.txt").read_text(), len(stalled.posts) <= 1) == (text, True)
        with Client(server.url) as client, pytest.raises(AbreastError, match="unknown option 'push'"):
            client.stream("de", push=zoom.url).__enter__()


def test_a_channel_is_pushed_from_now_on_and_once_across_a_lost_connection(tiny_translator, tmp_path):
    def say(text):
        stream.send_text(text, final=True)
        next(event for event in stream if isinstance(event, Segment))

    def pushed():
        return " ".join(post.body for post in teams.posts)

    log = tmp_path / "log"
    with (
        serving_here(tiny_translator.engine, api_key=["own"]) as server,
        Cable(server.url) as cable,
        meeting("teams") as teams,
        Client(server.url, api_key="own") as client,
        client.stream("en", source="en", channel="hall") as stream,
        log.open("w") as errors,
    ):
        say("Before.")
        token = stream.ready.channel["viewer_token"]
        command = [*ABREAST, "push", cable.url, "--channel", "hall", "--api-key", token, "--push", teams.url]
        with subprocess.Popen(command, stderr=errors) as process:
            try:
                eventually(lambda: "Following" in log.read_text())
                say("One.")
                eventually(pushed)
                cable.unplug()
                say("Two.")
                cable.plug()
                say("Three.")
                eventually(lambda: "Three." in pushed())
            finally:
                process.terminate()
    assert (process.returncode, pushed()) == (0, "One. Two. Three.")
    assert "s3cret" not in log.read_text()
