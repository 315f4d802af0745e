"""A meeting stays within its sitting: in one process with SQLite, and across Redis with PostgreSQL."""

import time
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager

import httpx
import pytest

from abreast.channels.sitting import Arrival, Departure, Presence, Sitting, attend, leave
from abreast.decoding.local.decoder import LocalDecoder
from abreast.scheduling.tasks import wait_for
from tests.support.cable import Cable
from tests.support.databases import redis_server
from tests.support.running import eventually, serving_here
from tests.support.sockets import open_socket, receive, receive_until, refusal, send

ROOM = "/v1/channels/room"
SPEAKER = "source=en&target=en&idle_flush_ms=0&record=true"
KEYS = ["board group=hall", "backup group=hall", "rival"]
BLANK = {"type": "channel", "name": "room", "live": False, "source": None, "languages": []}

with_keys = pytest.mark.parametrize("keys", [KEYS], ids=["keys"])


class Venue:
    """Speakers connect to one replica, and viewers to another."""

    def __init__(self, stage, hall, has_keys):
        self.stage, self.hall, self.key = stage, hall, "board" if has_keys else None

    @contextmanager
    def speaker(self, query="channel=room", key=None, after=None, afresh=True, url=None):
        query = f"{SPEAKER}&{query}" + "&resume=true" * bool(after)
        with open_socket(url or self.stage, query, key=key or self.key, close_timeout=1) as socket:
            if after:
                send(socket, "resume", point=after, afresh=afresh)
            socket.ready = receive(socket)
            yield socket

    def viewer(self, token=None, key=None):
        query = f"token={token}" if token else ""
        return open_socket(self.hall, query, ROOM, key=None if token else key or self.key)

    def seen(self, **credentials):
        """What a viewer who connects now is given."""
        with self.viewer(**credentials) as viewer:
            send(viewer, "ping")
            return receive_until(viewer, "pong")[:-1]

    def request(self, method, path, key=None, **arguments):
        headers = {"Authorization": f"Bearer {key or self.key}"} if self.key else {}
        return httpx.request(method, self.hall + path, headers=headers, **arguments)

    def earlier(self, key=None):
        return texts(self.request("GET", f"{ROOM}/earlier?language=en", key).json()["segments"])

    def listed(self, key=None):
        return self.request("GET", "/v1/channels", key).json()["channels"]

    def recorded(self, talk):
        return self.request("GET", f"/v1/talks/{talk}").json()["segments"]


@pytest.fixture(params=[[], KEYS], ids=["no keys", "keys"])
def keys(request):
    return request.param


@pytest.fixture(params=["one process", "replicas"])
def venue(request, keys, tiny_translator, tmp_path, tmp_path_factory):
    with ExitStack() as running:
        settings, count = {"database": f"sqlite:///{tmp_path}/talks.sqlite"}, 1
        if request.param == "replicas":
            redis_url = running.enter_context(redis_server(tmp_path_factory.mktemp("r")))
            settings = {
                "database": request.getfixturevalue("postgresql").new_database(),
                "redis_url": redis_url,
            }
            count = 2
        servers = [
            running.enter_context(
                serving_here(tiny_translator.engine, api_key=keys, max_speakers=99, **settings)
            )
            for _ in range(count)
        ]
        yield Venue(servers[0].url, servers[-1].url, bool(keys))


def say(speaker, text):
    send(speaker, "text", text=text, final=True)
    return receive_until(speaker, "segment")[-1]


def end(speaker):
    send(speaker, "end")
    receive_until(speaker, "done")


def texts(messages):
    return [each["text"] for each in messages if each.get("type", "segment") == "segment"]


def test_a_later_audience_sees_nothing_of_a_closed_meeting(venue):
    with venue.speaker() as closed:
        say(closed, "We will sell the firm.")
        assert texts(venue.seen()) == venue.earlier() == ["We will sell the firm."]
        place = {"language": "en", "talk": venue.seen()[1]["talk"], "segment": 9}
        end(closed)
    old_token = closed.ready["channel"]["viewer_token"]
    assert (venue.seen(), venue.seen(token=old_token), venue.earlier()) == ([BLANK], [BLANK], [])
    with venue.viewer() as early, venue.speaker("channel=ROOM") as public:
        say(public, "Welcome.")
        assert (
            texts(receive_until(early, "segment")) == texts(venue.seen()) == venue.earlier() == ["Welcome."]
        )
        assert venue.request("GET", f"{ROOM}/earlier", params=place).json()["segments"] == []
        if old_token:
            assert refusal(venue.viewer(old_token)) == ("sitting_over", 1008)
            answer = httpx.get(f"{venue.hall}{ROOM}/earlier", params={"language": "en", "token": old_token})
            assert (answer.status_code, answer.json()["error"]["code"]) == (403, "sitting_over")
        with venue.speaker(after=closed.ready["resume"], afresh=False) as replay:
            assert replay.ready["code"] == "sitting_over"


@with_keys
def test_an_old_link_is_dismissed_and_a_standing_one_shows_only_its_keys_sittings(venue):
    standing = venue.request("POST", "/v1/tokens", json={"role": "viewer", "channel": "Room"}).json()["token"]
    with ExitStack() as held:
        overlay = held.enter_context(venue.viewer(standing))
        with venue.speaker() as first:
            phone = held.enter_context(venue.viewer(first.ready["channel"]["viewer_token"]))
            say(first, "One.")
            assert texts(receive_until(phone, "segment")) == ["One."]
            end(first)
        for key, text in (("rival", "Secret."), ("backup", "Three.")):
            with venue.speaker(key=key) as speaker:
                say(speaker, text)
                end(speaker)
        assert refusal(phone) == ("sitting_over", 1008)
        shown = receive_until(overlay, "segment") + receive_until(overlay, "segment")
    assert texts(shown) == ["One.", "Three."]
    assert len({each["sitting"] for each in shown if "sitting" in each}) == 2


@with_keys
def test_a_channel_belongs_to_its_key_and_those_grouped_with_it(venue):
    def first_word(key, query="channel=room&shared=true&speaker=B"):
        with venue.speaker(query, key) as speaker:
            return speaker.ready.get("code", "ready")

    with (
        Cable(venue.stage) as cable,
        venue.speaker("channel=room&shared=true&speaker=A", url=cable.url) as host,
    ):
        say(host, "Ours.")
        assert (venue.listed("rival"), venue.seen(key="rival"), venue.earlier("rival")) == ([], [BLANK], [])
        assert (first_word("rival"), first_word("backup")) == ("channel_busy", "ready")
        cable.cut()
        (dropped,) = eventually(lambda: [each for each in venue.listed("backup") if not each["live"]])
    assert first_word("rival", "channel=room") == "channel_busy"
    with venue.speaker(key="backup") as backup:
        assert texts(venue.seen(token=dropped["viewer_token"])) == ["Ours."]
        end(backup)
    assert first_word("rival", "channel=room") == "ready"


def test_a_reload_stays_in_the_sitting_but_closing_the_tab_ends_it(venue):
    with venue.speaker() as speaker:
        point, sitting = say(speaker, "Before.")["resume"], venue.seen()[0]["sitting"]
        speaker.close(1001)
    eventually(lambda: venue.seen() == [BLANK])
    assert [each["live"] for each in venue.listed()] == [False]
    with venue.speaker(after=point, afresh=False) as speaker:
        say(speaker, "After.")
        assert (venue.seen()[0]["sitting"], texts(venue.seen())) == (sitting, ["Before.", "After."])
    eventually(lambda: venue.seen() == [BLANK])
    assert venue.listed() == []
    with venue.speaker():
        assert (len(venue.seen()), venue.earlier()) == (1, [])


@with_keys
def test_a_sitting_ends_when_its_speaker_stays_away(venue, monkeypatch):
    monkeypatch.setattr("abreast.channels.sitting.GRACE_SECONDS", 0.5)
    with Cable(venue.stage) as cable, venue.speaker(url=cable.url) as speaker, venue.viewer() as viewer:
        point = say(speaker, "Private.")["resume"]
        receive_until(viewer, "segment")
        cable.cut()
        while "sitting" in receive(viewer):
            pass
    assert (venue.seen(), venue.listed()) == ([BLANK], [])
    with venue.speaker(key="rival") as rival:
        end(rival)
    with venue.speaker(after=point) as speaker:
        send(speaker, "correct", segment=0, source="Still private.")
        receive_until(speaker, "correction")
        assert (len(venue.seen()), venue.earlier()) == (1, [])


def test_a_sitting_and_its_clears_outlast_a_restart(tiny_translator, tmp_path):
    settings = {"api_key": KEYS, "database": f"sqlite:///{tmp_path}/talks.sqlite"}
    with (
        serving_here(tiny_translator.engine, **settings) as server,
        Venue(server.url, server.url, True).speaker() as speaker,
    ):
        say(speaker, "Testing.")
        send(speaker, "clear")
        point = say(speaker, "Welcome.")["resume"]
    with (
        serving_here(tiny_translator.engine, **settings) as server,
        (venue := Venue(server.url, server.url, True)).speaker(after=point, afresh=False),
    ):
        _, clear = venue.seen(token=speaker.ready["channel"]["viewer_token"])
        assert (clear["type"], clear["before"], venue.earlier()) == ("clear", 1, ["Welcome."])


@with_keys
def test_clear_takes_back_only_what_that_speaker_said_in_that_sitting(venue):
    with venue.speaker() as yesterday:
        say(yesterday, "Yesterday.")
        end(yesterday)
    panel = f"channel=room&shared=true&talk={yesterday.ready['talk']}&speaker="
    with venue.speaker(f"{panel}A") as first, venue.speaker(f"{panel}B") as second:
        point = say(first, "Oops.")["resume"]
        stream = venue.seen()[1]["talk"]
        say(second, "Mine.")
        send(first, "clear")
        receive_until(first, "flushed")
        say(second, "Meanwhile.")
        with venue.speaker(f"{panel}A", after=point, afresh=False) as resumed:
            send(resumed, "clear")
            say(resumed, "Again.")
        _, clear, *captions = venue.seen()
        assert clear == {"type": "clear", "talk": stream, "before": 1}
        assert texts(captions) == ["Mine.", "Meanwhile.", "Again."]
    eventually(lambda: venue.seen() == [BLANK, clear])
    assert venue.seen(key="rival") == [BLANK]
    assert set(texts(venue.recorded(yesterday.ready["talk"]))) == {
        "Yesterday.",
        "Mine.",
        "Meanwhile.",
        "Again.",
    }


@with_keys
def test_starting_afresh_from_an_old_point_replaces_nothing(venue):
    lines = [f"Line {number}." for number in range(6)]
    with venue.speaker() as speaker:
        points = [say(speaker, line)["resume"] for line in lines[:5]]
        end(speaker)
    with venue.speaker(after=points[0]) as speaker:
        assert speaker.ready["segment"] == say(speaker, lines[5])["segment"] == 5
        assert texts(venue.seen()) == texts(venue.recorded(speaker.ready["talk"])) == lines


@with_keys
def test_a_connection_that_was_replaced_finishes_no_segment_for_viewers(venue):
    with venue.speaker() as old, venue.speaker(after=old.ready["resume"]) as new:
        send(old, "text", text="Stale.", final=True)
        assert refusal(old) == ("channel_busy", 1008)
        say(new, "Fresh.")
        assert (venue.seen()[0]["live"], texts(venue.seen())) == (True, ["Fresh."])


@with_keys
@pytest.mark.parametrize("how", ["close", "cut"])
def test_what_was_sent_is_kept_when_the_connection_goes(venue, how):
    with Cable(venue.stage) as cable, venue.speaker(url=cable.url) as speaker, venue.viewer() as viewer:
        say(speaker, "The horse.")
        send(speaker, "correct", segment=0, source="The house.")
        send(speaker, "text", text="And the last wor")
        if how == "cut":
            send(speaker, "ping")
            receive_until(speaker, "pong")
            cable.cut()
        speaker.close()
        assert receive_until(viewer, "correction")[-1]["text"] == "The house."
    talk = speaker.ready["talk"]
    eventually(lambda: texts(venue.recorded(talk)) == ["The house.", "And the last wor"])
    eventually(lambda: not venue.request("GET", f"/v1/talks/{talk}").json()["unfinished"])


@with_keys
def test_proofreading_reaches_the_audience(venue):
    with venue.speaker() as speaker, venue.viewer() as viewer:
        say(speaker, "The horse.")
        stream = receive_until(viewer, "segment")[-1]["talk"]
        path = f"/v1/talks/{speaker.ready['talk']}/segments/{stream}/0"
        for source in ("The house.", ""):
            assert venue.request("PATCH", path, json={"source": source}).is_success
            assert receive_until(viewer, "correction")[-1]["text"] == source
            assert texts(venue.seen()) == venue.earlier() == [source] * bool(source)


@with_keys
def test_a_backups_recording_is_read_back_after_the_first_speakers(venue):
    with Cable(venue.stage) as cable, venue.speaker(url=cable.url) as speaker:
        send(speaker, "text", text="First.", final=True, start=0.2, end=0.3)
        time.sleep(0.3)
        receive_until(speaker, "segment")
        cable.cut()
        eventually(lambda: not venue.listed()[0]["live"])
    with venue.speaker(key="backup") as backup:
        send(backup, "text", text="Second.", final=True, start=0, end=1)
        receive_until(backup, "segment")
        assert venue.earlier() == ["First.", "Second."]


@with_keys
def test_a_language_that_catches_up_after_resuming_leaves_the_rest_as_it_is(venue, monkeypatch):
    query, released, read = "channel=room&languages=de", Future(), LocalDecoder.read

    def held_read(*arguments):
        yield from wait_for(released)
        yield from read(*arguments)

    monkeypatch.setattr(LocalDecoder, "read", held_read)
    with venue.speaker(query) as speaker:
        point = say(speaker, "Why?")["resume"]
        released.set_result(None)
        assert point["place"]["lagging"]
        end(speaker)
    talk = f"/v1/talks/{speaker.ready['talk']}"
    stream = venue.recorded(speaker.ready["talk"])[0]["stream"]
    venue.request("PATCH", f"{talk}/segments/{stream}/0", json={"source": "How?"})
    before = venue.request("GET", f"{talk}?language=de").json()["segments"]
    with venue.speaker(query, after=point, afresh=False) as speaker:
        end(speaker)
    assert venue.request("GET", f"{talk}?language=de").json()["segments"] == before


@with_keys
def test_a_panelist_who_has_stopped_can_still_correct_what_viewers_see(venue):
    panel = "channel=room&shared=true&languages=de&speaker="
    with venue.speaker(f"{panel}B"), open_socket(venue.hall, "language=de", ROOM, venue.key) as viewer:
        with venue.speaker(f"{panel}A") as speaker:
            point = say(speaker, "The horse.")["resume"]
            end(speaker)
        with venue.speaker("", after=point) as speaker:
            for source in ("The house.", ""):
                send(speaker, "correct", segment=0, source=source)
                shown = receive_until(viewer, "correction")[-1]
                assert (shown["source"], shown["language"], bool(shown["text"])) == (
                    source,
                    "de",
                    bool(source),
                )


@with_keys
def test_taking_over_in_mid_sentence_loses_nothing_and_reports_no_loss(venue):
    with venue.speaker() as old:
        send(old, "text", text="We need water and ")
        receive_until(old, "delta")
        with venue.speaker(after=old.ready["resume"]) as new:
            send(new, "text", text="Bread.", final=True)
            assert [each for each in receive_until(new, "segment") if each["type"] == "error"] == []
            old.close()
            eventually(lambda: texts(venue.recorded(new.ready["talk"])) == ["We need water and", "Bread."])


def test_waiting_for_a_model_after_a_change_of_settings_is_not_absence():
    own, speaker = Sitting("room", "", "secret"), Presence("stream", "first", "en", ("de",))
    ended = leave(attend(None, 0, own, speaker, Arrival.NEW), 10, speaker, Departure.ENDED)
    assert attend(ended, 200, own, speaker, Arrival.AFRESH, waited=189).id == own.id
    assert attend(ended, 200, own, speaker, Arrival.AFRESH, waited=1).id != own.id
