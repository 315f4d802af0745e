"""Talks in SQLite and in PostgreSQL, through a real server."""

import json
import shutil
import sqlite3
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import pytest

from abreast import InputError
from abreast.talks.address import locate
from abreast.talks.database import Database
from abreast.talks.store import TalkStore
from abreast_client import AbreastError, Client, Correction, Error, Recorded, Segment
from tests.support.cable import Cable
from tests.support.running import eventually, metric, run, server_process, serving_here
from tests.support.sockets import open_socket, receive, receive_until, refusal, send

STORED = Path(__file__).parents[2] / "formats/talks/1/talks.sqlite"


def record(client, *sentences, **options):
    with client.stream(**{"target": "de", "record": True} | options) as stream:
        for number, text in enumerate(sentences):
            stream.send_text(text, final=True, start=3 * number, end=3 * number + 2)
        stream.end()
        return stream.ready.talk, [event for event in stream if isinstance(event, Segment)]


def kept(client, talk, language=None, **options):
    return json.loads(client.export_talk(talk, "json", language, **options))["segments"]


def until(events, kind):
    return next(event for event in events if isinstance(event, kind))


def test_a_talk_is_kept_as_it_was_delivered_and_corrected(translator, database):
    options = {"channel": "hall", "languages": ["fr"], "speaker": "Host", "k": 1, "second_look": False}
    with serving_here(translator.engine, database=database) as server, Client(server.url) as client:
        with client.stream("de", record=True, **options) as stream:
            stream.send_text("The horse is small. I did not see the film. ", start=1, end=5)
            stream.send_text("My PIN is secret. Null \0 here.", final=True, start=6, end=9, speaker="Guest")
            stream.correct(0, "The house is small.")
            stream.correct(2, "")
            stream.end()
            talk, events = stream.ready.talk, list(stream)
        live = [each for each in events if isinstance(each, Segment)]
        german = kept(client, talk, "DE-at")
        assert [(x["segment"], x["source"], x["speaker"], x["corrected"]) for x in german] == [
            (0, "The house is small.", "Host", True),
            (1, "I did not see the film.", "Host", False),
            (3, "Null \ufffd here.", "Guest", False),
        ]
        assert [x["text"] for x in german[:2]] == [until(events, Correction).text, live[1].text]
        assert [(x["start"], x["end"]) for x in german] == [(x.start, x.end) for x in (*live[:2], live[3])]
        assert client.export_talk(talk).splitlines()[:2] == ["Host: The house is small.", live[1].source]
        assert kept(client, talk, "fr")[0]["text"] == "La maison est petite."
        for language, afresh in (("ro", False), ("de", True)):
            whole = translator.translate(live[1].source, language)
            assert kept(client, talk, language, retranslate=afresh)[1]["text"] == whole != live[1].text
        (listed,) = client.talks()
        expected = {"id": talk, "channel": "hall", "segments": 3, "seconds": 8, "languages": ["de", "fr"]}
        assert (expected | {"speakers": ["Guest", "Host"]}).items() <= listed.items()
        assert abs(listed["began"] - time.time()) < 3600
        with pytest.raises(AbreastError, match="xx"):
            client.export_talk(talk, "srt", "xx")


def test_only_its_key_reaches_a_talk(translator, database):
    with serving_here(translator.engine, database=database, api_key=["mine", "other"]) as server:
        mine, other = (Client(server.url, api_key=key) for key in ("mine", "other"))
        token = httpx.post(f"{server.url}/v1/tokens", json={}, headers={"Authorization": "Bearer mine"})
        browser = Client(server.url, api_key=token.json()["token"])
        talks = [record(each, "Hello.")[0] for each in (mine, browser, mine)]
        for client, code in (
            (other, "unknown_talk"),
            (browser, "forbidden"),
            (Client(server.url), "unauthorized"),
        ):
            for attempt in (client.export_talk, client.delete_talk, lambda x, c=client: c.talks(before=x)):
                with pytest.raises(AbreastError) as refused:
                    attempt(talks[0])
                assert refused.value.code == code
        query = f"target=de&record=true&talk={talks[0]}"
        assert refusal(open_socket(server.url, query, key="other")) == ("unknown_talk", 1008)
        assert other.talks() == []
        assert [each["id"] for each in mine.talks(2) + mine.talks(before=talks[1])] == talks[::-1]
        with mine.stream("de", record=True, talk=talks[0]) as backup:
            backup.send_text("Again.", final=True, start=60)
            until(backup, Segment)
        assert mine.export_talk(talks[0]) == "Hello.\nAgain.\n"


def test_nothing_is_stored_unasked_and_nothing_deleted_stays_on_disk(translator, sqlite, tmp_path):
    def is_on_disk(word):
        return any(word in path.read_bytes() for path in (tmp_path / "data").iterdir())

    with serving_here(translator.engine, database=sqlite) as server, Client(server.url) as client:
        assert record(client, "Unasked.", record=False, channel="hall")[0] is None
        assert (client.talks(), (tmp_path / "data").exists()) == ([], False)
        with client.stream("de", record=True, channel="hall") as stream:
            events = iter(stream)
            stream.send_text("Soundcheck.", final=True)
            stream.clear()
            stream.send_text("Indiscretion. Confidential.", final=True)
            stream.correct(1, "")
            until(events, Correction)
            assert [is_on_disk(x) for x in (b"Soundcheck", b"Indiscretion", b"Confidential")] == [0, 0, 1]
            client.delete_talk(stream.ready.talk)
            with open_socket(server.url, "", "/v1/channels/hall") as viewer:
                send(viewer, "ping")
                assert [each["type"] for each in receive_until(viewer, "pong")] == [
                    "channel",
                    "clear",
                    "pong",
                ]
            stream.send_text("Afterwards.", final=True)
            assert until(events, Segment).source == "Afterwards."
            assert "deleted" in until(events, Error).message
        assert (client.talks(), is_on_disk(b"Confidential"), is_on_disk(b"Afterwards")) == ([], False, False)


def test_talks_expire_if_that_is_set(translator, database):
    with serving_here(translator.engine, database=database) as server, Client(server.url) as client:
        record(client, "Hello.")
        with closing(TalkStore(locate(database))) as store:
            store.expire(3600)
        assert len(client.talks()) == 1
        with serving_here(translator.engine, database=database, keep_talks_days=1e-9):
            eventually(lambda: not client.talks())


def test_after_kill_9_and_a_resume_every_segment_is_there_once(tiny_bundle, database):
    arguments, sentences = (tiny_bundle, "--database", database), [f"Sentence w{n}." for n in range(60)]
    with (
        server_process(*arguments) as first,
        server_process(*arguments) as second,
        Cable(first.url) as cable,
        Client(cable.url) as client,
        Client(second.url) as reader,
        client.stream("en", source="en", record=True) as stream,
    ):
        for text in sentences:
            stream.send_text(text, final=True)
        events = iter(stream)
        delivered = [until(events, Segment) for _ in range(10)]
        cable.unplug()
        first.kill()
        assert [each["source"] for each in kept(reader, stream.ready.talk)][:10] == sentences[:10]
        cable.upstream = second.url
        cable.plug()
        stream.send_text("The end.", final=True)
        stream.end()
        delivered += [each for each in events if isinstance(each, Segment)]
        stored = kept(reader, stream.ready.talk)
    assert [x["source"] for x in stored] == [x.source for x in delivered] == [*sentences, "The end."]
    assert [x["start"] for x in stored] == [x.start for x in delivered]


def test_what_was_stored_but_never_delivered_gives_way_to_the_replay(translator, database):
    with serving_here(translator.engine, database=database) as server, Client(server.url) as client:
        with open_socket(server.url, "source=en&target=en&record=true") as lost:
            ready = receive(lost)
            for word in ("Cut", "by", "pauses."):
                send(lost, "words", words=[word], final=True)
                receive_until(lost, "segment")
        with open_socket(server.url, "source=en&target=en&record=true&resume=true") as resumed:
            send(resumed, "resume", point=ready["resume"])
            send(resumed, "text", text="Cut by pauses.", final=True)
            assert receive_until(resumed, "segment")[0]["talk"] == ready["talk"]
        assert client.export_talk(ready["talk"]) == "Cut by pauses.\n"


def speak_through_an_outage(url, fail, mend):
    with Client(url) as client, client.stream("de", record=True) as stream:
        events = iter(stream)
        stream.send_text("Before.", final=True)
        until(events, Segment)
        fail()
        stream.send_text("During. " * 100, final=True)
        seen = []
        while sum(isinstance(each, Segment) for each in seen) < 100 or not any(
            isinstance(x, Error) for x in seen
        ):
            seen.append(next(events))
        (problem,) = [each for each in seen if isinstance(each, Error)]
        assert (problem.code, metric(url, "abreast_unstored_changes") > 0) == ("recording_delayed", True)
        mend()
        until(events, Recorded)
        assert client.export_talk(stream.ready.talk) == "Before.\n" + "During.\n" * 100
        return problem.message


def test_a_dead_database_is_reported_and_catches_up(translator, postgresql):
    def stop():
        postgresql.stop()
        assert httpx.get(f"{server.url}/v1/talks").status_code == 503

    with serving_here(translator.engine, database=postgresql.new_database()) as server:
        assert "connection" in speak_through_an_outage(server.url, stop, postgresql.start)


def test_a_full_disk_is_reported_and_catches_up(translator, sqlite, monkeypatch):
    most_pages, transaction = [10_000], Database.transaction

    @contextmanager
    def on_a_small_disk(database):
        """The limit belongs to one connection, and the pool may have several."""
        with transaction(database) as connection:
            connection.exec_driver_sql(f"PRAGMA max_page_count={most_pages[-1]}").close()
            yield connection

    monkeypatch.setattr(Database, "transaction", on_a_small_disk)
    monkeypatch.setattr("abreast.talks.archive._PATIENCE_SECONDS", 300)
    with serving_here(translator.engine, database=sqlite) as server:
        assert "disk is full" in speak_through_an_outage(
            server.url, lambda: most_pages.append(1), most_pages.pop
        )


def test_a_database_that_hangs_holds_up_no_caption(translator, sqlite):
    with serving_here(translator.engine, database=sqlite) as server:
        with Client(server.url) as client:
            record(client, "Hello.")
        with closing(sqlite3.connect(locate(sqlite))) as other:
            speak_through_an_outage(server.url, lambda: other.execute("BEGIN IMMEDIATE"), other.rollback)


def test_a_stored_talk_opens_and_a_newer_schema_is_left_alone(translator, tmp_path):
    url = f"sqlite:///{shutil.copy(STORED, tmp_path)}"
    with serving_here(translator.engine, database=url) as server, Client(server.url) as client:
        (talk,) = client.talks()
        assert client.export_talk(talk["id"], "srt", "de") == (
            "1\n00:00:01,000 --> 00:00:03,000\nHost: Das Haus ist klein.\n\n"
        )
    with closing(sqlite3.connect(locate(url))) as connection, connection:
        connection.execute("UPDATE abreast_version SET version = 99")
    with serving_here(translator.engine, database=url) as server, Client(server.url) as client:
        with pytest.raises(AbreastError, match="upgrade"):
            client.talks()
        result = run("stream", server.url, "--to", "de", "--record", text="The house is small.")
        assert (result.stdout.strip(), "upgrade" in result.stderr) == ("Das Haus ist klein.", True)


@pytest.mark.parametrize(
    "url", ["talks.db", "sqlite://", "sqlite:///:memory:", "mysql://user:secret@host/db"]
)
def test_a_wrong_address_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="sqlite:///FILE") as refused:
        locate(url)
    assert "secret" not in str(refused.value)
