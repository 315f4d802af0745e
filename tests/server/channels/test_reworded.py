"""A second look reaches viewers, the talk and a command's file, unless a person has been there first."""

import json
from contextlib import ExitStack

import pytest

from abreast.cli import app
from abreast.pipeline.capacity import SECOND_LOOK_COST
from abreast_client import Client, Correction
from tests.support.cable import Cable
from tests.support.databases import redis_server
from tests.support.recordings import FIRST, encoded, spoken
from tests.support.remote import Hasty, engine_with, from_english
from tests.support.running import PATIENCE, eventually, metric, serving_here
from tests.support.sockets import open_socket, receive, receive_until, send
from tests.support.speech import tiny_recognizer

SPEAKER = "source=en&target=nl&channel=hall&languages=sv&record=true"
SOURCE, LIVE, BETTER = "Why not now?", "WHY NOT NOW?", "WHY NEVER NOW?"


@pytest.fixture
def model():
    return Hasty(from_english("nl"), is_held=True)


@pytest.fixture
def url(request, tiny_bundle, model, tmp_path, tmp_path_factory):
    other = Hasty(from_english("sv"))
    other.verdicts = model.verdicts
    with ExitStack() as held:
        settings = {"database": f"sqlite:///{tmp_path}/talks.sqlite"}
        if getattr(request, "param", None) == "shared":
            settings["database"] = request.getfixturevalue("postgresql").new_database()
            settings["redis_url"] = held.enter_context(redis_server(tmp_path_factory.mktemp("r")))
        engine = held.enter_context(engine_with(tiny_bundle, model, other))
        yield held.enter_context(serving_here(engine, **settings)).url


def viewer(url, language):
    return open_socket(url, f"language={language}", "/v1/channels/hall")


def seen(socket):
    send(socket, "ping")
    messages = receive_until(socket, "pong")
    return [(each["type"], each["text"]) for each in messages if each["type"] in ("segment", "correction")]


def history(url, language):
    with viewer(url, language) as late:
        return seen(late)


def recorded(url, talk, language):
    with Client(url) as client:
        return json.loads(client.export_talk(talk, "json", language))["segments"]


def say(speaker):
    send(speaker, "text", text=SOURCE, final=True, start=1, end=2)
    return receive_until(speaker, "segment")[-1]


@pytest.mark.parametrize(
    ("query", "is_on"),
    [
        ("", False),
        ("second_look=true", True),
        ("record=true", True),
        ("channel=a", True),
        ("channel=a&record=true&second_look=false", False),
    ],
)
def test_it_is_on_for_channels_and_talks_and_counts_as_load(url, model, query, is_on, monkeypatch):
    monkeypatch.setattr("abreast.api.operations.admission.SPEAKING_SECONDS", PATIENCE)
    model.verdicts.set_result(None)
    with open_socket(url, f"target=nl&{query}") as speaker:
        assert receive(speaker)["options"]["second_look"] is is_on
        say(speaker)
        assert metric(url, "abreast_speakers") == (SECOND_LOOK_COST if is_on else 1)
        send(speaker, "end")
        look = {"type": "correction", "segment": 0, "source": SOURCE, "text": BETTER, "second_look": True}
        assert receive_until(speaker, "done")[:-1] == [look] * is_on
    assert metric(url, "abreast_second_looks_total", target="nl") == is_on
    assert metric(url, "abreast_second_look_corrections_total", target="nl") == is_on


@pytest.mark.parametrize("url", ["alone", "shared"], indirect=True)
def test_viewers_the_history_and_the_talk_get_it_in_each_language(url, model):
    with open_socket(url, SPEAKER) as speaker, viewer(url, "nl") as dutch, viewer(url, "sv") as swedish:
        talk = receive(speaker)["talk"]
        say(speaker)
        for each in (dutch, swedish):
            receive_until(each, "segment")
        (before,) = recorded(url, talk, "sv")
        model.verdicts.set_result(None)
        for language, each in {"nl": dutch, "sv": swedish}.items():
            look = receive_until(each, "correction")[-1]
            assert (look["text"], look["language"], look["second_look"]) == (BETTER, language, True)
            assert history(url, language) == [("segment", BETTER)]
            assert recorded(url, talk, language) == [before | {"text": BETTER}]


@pytest.mark.parametrize("edit", [{"language": "sv", "text": "Varför?"}, {"source": SOURCE}, {"source": ""}])
@pytest.mark.parametrize("look_is_first", [False, True])
def test_a_proofreader_wins_also_over_a_look_that_a_resume_repeats(url, model, edit, look_is_first):
    with Client(url) as client, open_socket(url, SPEAKER) as speaker, viewer(url, "sv") as swedish:
        talk = receive(speaker)["talk"]
        point = say(speaker)["resume"]
        stream = receive_until(swedish, "segment")[-1]["talk"]
        if look_is_first:
            model.verdicts.set_result(None)
            receive_until(swedish, "correction")
        client.correct_talk(talk, stream, 0, **edit)
        receive_until(swedish, "correction")
        edited = recorded(url, talk, "sv")
        with open_socket(url, f"{SPEAKER}&resume=true") as resumed:
            send(resumed, "resume", point=point)
            if not look_is_first:
                model.verdicts.set_result(None)
            send(resumed, "text", text="So.", final=True)
            send(resumed, "end")
            assert BETTER in [each.get("text") for each in receive_until(resumed, "done")]
        assert seen(swedish) == [("segment", "SO.")]
        assert recorded(url, talk, "sv")[:-1] == edited


def test_a_replayed_segment_does_not_bring_back_the_live_text(url, model):
    model.verdicts.set_result(None)
    with open_socket(url, SPEAKER) as speaker, viewer(url, "nl") as dutch:
        ready = receive(speaker)
        say(speaker)
        receive_until(dutch, "correction")
        with open_socket(url, f"{SPEAKER}&resume=true") as resumed:
            send(resumed, "resume", point=ready["resume"])
            say(resumed)
            send(resumed, "end")
            receive_until(resumed, "done")
        assert seen(dutch) == []
    assert [each["text"] for each in recorded(url, ready["talk"], "nl")] == [BETTER]


def test_a_look_outlasts_its_speakers_leaving_but_not_a_clear_on_the_next_connection(url, model):
    with viewer(url, "nl") as dutch:
        with Cable(url) as cable, open_socket(cable.url, SPEAKER) as speaker:
            talk = receive(speaker)["talk"]
            point = say(speaker)["resume"]
            cable.cut()
        with open_socket(url, f"{SPEAKER}&resume=true") as resumed:
            send(resumed, "resume", point=point)
            send(resumed, "clear")
            receive_until(resumed, "flushed")
            say(resumed)
        model.verdicts.set_result(None)
        assert receive_until(dutch, "correction")[-1]["segment"] == 1
        eventually(lambda: metric(url, "abreast_second_look_corrections_total", target="nl") == 2)
        assert seen(dutch) == []
    assert [(each["segment"], each["text"]) for each in recorded(url, talk, "nl")] == [(1, BETTER)]


def test_the_python_client_tells_it_from_an_answer(url, model):
    with Client(url) as client, client.stream("nl", second_look=True) as stream:
        stream.send_text(f"{SOURCE} So.", final=True)
        stream.correct(1, "No.")
        events = (each for each in stream if isinstance(each, Correction))
        assert next(events) == Correction(1, "No.", "NO.")
        model.verdicts.set_result(None)
        assert next(events) == Correction(0, SOURCE, BETTER, second_look=True)


def test_the_commands_file_has_it_and_a_pipe_is_told(url, model, tmp_path, capsys):
    model.verdicts.set_result(None)
    (source := tmp_path / "en").write_text(f"  Süß. {SOURCE} So.\n\n{SOURCE}\n" * 40, encoding="utf-8")
    command = ["stream", url, "--to", "nl", "--second-look", str(source)]
    app([*command, "-o", str(tmp_path / "nl")], standalone_mode=False)
    assert (tmp_path / "nl").read_text("utf-8") == f"  SÜSS. {BETTER} SO.\n\n{BETTER}\n" * 40
    app(command, standalone_mode=False)
    assert capsys.readouterr() == (source.read_text("utf-8").upper(), f"Corrected: {BETTER}\n" * 80)


@pytest.mark.parametrize("name", ["talk.srt", "talk.txt"])
def test_a_recordings_file_has_it(url, model, tmp_path, monkeypatch, name):
    tiny_recognizer()
    model.verdicts.set_result(None)
    monkeypatch.setitem(Hasty.BETTER, "house", "HOME")
    (tmp_path / "talk.wav").write_bytes(encoded(spoken(FIRST)))
    files = [str(tmp_path / "talk.wav"), "-o", str(tmp_path / name)]
    app(["stream", url, "--from", "en", "--to", "nl", "--record", *files], standalone_mode=False)
    assert "THE HOME IS" in " ".join((tmp_path / name).read_text().split())
