"""Nothing leaves a talk unasked, and what could not be stored shows as a gap."""

import sqlite3
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import pytest

from abreast.talks.address import locate
from abreast_client import Client, Error, Recorded
from tests.support.running import ABREAST, eventually, server_process
from tests.support.talks import Speaker, exported, lines, talks_api

GAP, BREAK = "[part of the recording is missing]", "[the recording breaks off here]"
LONG = f"Some {'considerably ' * 15}long words."


def say_all(speaker, text):
    for word in text.split():
        speaker.say(word)
    return speaker


def codes(speaker):
    return [each and each.code for each in speaker.problems]


def test_clear_takes_back_only_what_that_stream_said_in_that_sitting(api):
    say_all(Speaker(api, stream="host", sitting="morning"), "Earlier.").end()
    host, guest = Speaker(api, stream="host", at=1, afresh=True), Speaker(api, stream="guest")
    guest.say("Guest.").end()
    host.say("Slip.").clear().say("Later.").end()
    assert lines(api) == ["Guest.", "Earlier.", "Later."]


def test_a_replayed_clear_leaves_what_was_said_after_it(api):
    Speaker(api).say("Slip.").clear().say("Kept.")
    Speaker(api, stream="guest").say("Meanwhile.").end()
    resumed = Speaker(api, at=1).clear()
    assert lines(api)[:2] == ["Meanwhile.", "Kept."]
    resumed.say("Kept.").end()
    assert lines(api) == ["Meanwhile.", "Kept."]


def test_resuming_afresh_from_an_old_point_deletes_nothing(api):
    say_all(Speaker(api), "One. Two. Three. Four. Five.")
    Speaker(api, at=1, afresh=True).say("New.").end()
    assert sorted(lines(api)) == sorted("One. Two. Three. Four. Five. New.".split())


def test_a_replay_replaces_only_what_it_says_again(api):
    say_all(Speaker(api), "One. Two. Three.")
    Speaker(api, at=1).say("Second.").end()
    assert lines(api) == ["One.", "Second.", "Three."]


def test_segments_that_never_came_are_a_gap_until_they_do(api):
    slow = Speaker(api).say("One.")
    resumed = Speaker(api, at=3).say("Four.").end()
    assert codes(resumed) == ["recording_failed"]
    assert "lacks 2" in str(resumed.problems[0])
    talk = exported(api, language="de")
    assert (talk["gaps"], talk["unfinished"]) == (1, False)
    places = [(each["segment"], each["last_segment"], each["missing"]) for each in talk["segments"]]
    assert places == [(0, 0, False), (1, 2, True), (3, 3, False)]
    assert all(GAP in exported(api, format=kind) for kind in ("srt", "vtt"))
    slow.say("Two.")
    assert lines(api) == ["One.", "Two.", GAP, "Four."]
    slow.say("Three.")
    assert (lines(api), exported(api)["gaps"]) == (["One.", "Two.", "Three.", "Four."], 0)


def test_a_talk_whose_server_died_under_a_lock_is_unfinished(translator, sqlite):
    with talks_api(translator.engine, sqlite) as api:
        speaker = Speaker(api).say("One.")
        assert not exported(api)["unfinished"]
        with closing(sqlite3.connect(locate(sqlite))) as other:
            other.execute("BEGIN IMMEDIATE")
            speaker.say("Two.").end()
            with closing(sqlite3.connect(locate(sqlite))) as reader:
                left = Path(locate(sqlite)).with_name("as-a-kill-leaves-it.sqlite")
                reader.execute("VACUUM INTO ?", [str(left)])
    with talks_api(translator.engine, f"sqlite:///{left}") as api:
        assert lines(api) == ["One.", BREAK]
        assert [each["unfinished"] for each in api.get("/v1/talks").json()["talks"]] == [True]
        Speaker(api, at=2).say("Three.").end()
        assert lines(api) == ["One.", GAP, "Three."]


def test_a_removed_file_is_reported_and_leaves_a_gap(translator, sqlite, caplog):
    with talks_api(translator.engine, sqlite) as api:
        speaker = Speaker(api).say("One.").say("Two.")
        locate(sqlite).unlink()
        speaker.say("Three.").end()
        eventually(lambda: "recording_failed" in codes(speaker))
        assert lines(api) == [GAP, "Three."]
    assert "removed or replaced" in caplog.text


def test_a_download_during_an_outage_is_refused_and_the_list_says_why(translator, sqlite):
    with talks_api(translator.engine, sqlite) as api:
        Speaker(api, "earlier").say("Whole.").end()
        speaker = Speaker(api).say("One.")
        with closing(sqlite3.connect(locate(sqlite))) as other:
            other.execute("BEGIN IMMEDIATE")
            speaker.say("Two.").end()
            refused = api.get("/v1/talks/talk")
            assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            assert "the end of this talk is not stored yet" in refused.json()["error"]["message"]
            listed = {each["id"]: each["unfinished"] for each in api.get("/v1/talks").json()["talks"]}
            assert listed == {"earlier": False, "talk": True}
            assert lines(api, "earlier") == ["Whole."]
        eventually(lambda: codes(speaker)[-2:] == ["recording_delayed", None])
        assert lines(api) == ["One.", "Two."]


def test_what_a_database_refuses_for_good_blocks_nothing(translator, postgresql):
    with talks_api(translator.engine, postgresql.new_database("LATIN1")) as api:
        speaker = Speaker(api).say("It is 5 €.").say("The house is small.", de="Das Haus … ist klein.")
        speaker.say("Café.").say("Wrong.").correct(3, "It is 6 €.").end()
        Speaker(api, "other").say("Unharmed.").end()
        assert (lines(api), lines(api, "other")) == (
            [GAP, "The house is small.", "Café.", GAP],
            ["Unharmed."],
        )
        assert lines(api, language="de")[1] == translator.translate("The house is small.", "de")
        refusals = [str(each) for each in speaker.problems if each and each.code == "recording_failed"]
        assert [("LATIN1" in each, "It is" in each) for each in refusals] == [(True, False)] * 2

        refused = api.patch("/v1/talks/talk/segments/stream/2", json={"source": "7 €"})
        assert (refused.status_code, refused.json()["error"]["code"]) == (400, "unstorable")
        mended = {"source": "It is 5 euros.", "source_language": "en"}
        assert api.patch("/v1/talks/talk/segments/stream/0", json=mended).status_code == 200
        assert lines(api) == ["It is 5 euros.", "The house is small.", "Café.", GAP]


def test_a_talk_can_be_deleted_on_a_full_disk_and_recording_goes_on(tiny_bundle, tmp_path):
    mount = f'mount -t tmpfs -o size=8m none "{tmp_path}" && exec "$@"'
    on_a_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, "sh"]
    if subprocess.run(["env", *on_a_small_disk, "true"], capture_output=True).returncode:
        pytest.skip("a small disk needs Linux's user namespaces")
    options, database = {"source": "en", "record": True}, f"sqlite:///{tmp_path}/talks.sqlite"
    with (
        server_process(tiny_bundle, "--database", database, command=[*on_a_small_disk, *ABREAST]) as server,
        Client(server.url) as client,
    ):
        with client.stream("en", **options) as old:
            old.send_text(f"{LONG} " * 500, final=True)
            old.correct(499, "")  # That empties the log, so the ballast can take its room too.
            old.end()
            list(old)
        # SQLite's log has filled this disk more than once by now, but the talk fits.
        assert [(each["segments"], each["unfinished"]) for each in client.talks()] == [(499, False)]
        with suppress(OSError):
            Path(f"/proc/{server.pid}/root{tmp_path}/ballast").write_bytes(bytes(8 << 20))
        with client.stream("en", **options) as new:
            new.send_text(f"{LONG} " * 300, final=True)
            events = iter(new)
            assert next(each for each in events if isinstance(each, Error)).code == "recording_delayed"
            assert old.ready.talk in [each["id"] for each in client.talks()]
            client.delete_talk(old.ready.talk)
            next(each for each in events if isinstance(each, Recorded))
            new.end()
            list(events)
        assert [each["id"] for each in client.talks()] == [new.ready.talk]
        assert client.export_talk(new.ready.talk) == f"{LONG}\n" * 300
