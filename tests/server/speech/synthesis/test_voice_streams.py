"""A stream with `voice`, through a socket."""

import json
from base64 import b64decode
from concurrent.futures import Future

import httpx
import numpy as np
import pytest

from abreast.speech.synthesis import script, synthesizer, voices
from abreast_client import Client, Voice
from abreast_client.journal import Journal
from tests.support import needs
from tests.support.javascript import ROOT
from tests.support.running import eventually, metric, run
from tests.support.sockets import open_socket, receive, receive_until, refusal, send
from tests.support.voices import PITCHES, SAMPLE_RATE, pitch_of

GERMAN = "source=en&target=de&voice=auto&idle_flush_ms=0"

pytestmark = pytest.mark.usefixtures("_unhurried")


def of_type(messages, kind):
    return [each for each in messages if each["type"] == kind]


def spoken(messages):
    return "".join(each["text"] for each in of_type(messages, "voice"))


def say(socket, text):
    send(socket, "text", text=text, final=True)
    return receive_until(socket, "segment")


def end(socket):
    send(socket, "end")
    return receive_until(socket, "done")


def test_a_clause_is_spoken_while_its_sentence_is_open_and_all_before_done(url):
    with open_socket(url, GERMAN) as socket:
        assert receive(socket)["options"]["voice"] == "auto"
        send(socket, "text", text="When the rain had stopped, we went ")
        early = receive_until(socket, "voice")
        assert not of_type(early, "segment")
        send(socket, "text", text="home. It was late.")
        messages = early + end(socket)
    assert spoken(messages) == "WHEN THE RAIN HAD STOPPED, WE WENT HOME.IT WAS LATE."
    first = early[-1]
    assert (first["segment"], first["sample_rate"], first["language"]) == (0, SAMPLE_RATE, "de")
    assert pitch_of(b64decode(first["audio"])) == PITCHES["de_DE"]
    assert metric(url, "abreast_voice_lag_seconds_count") >= 3


def test_the_python_client_gives_the_sound_of_a_named_voice(url):
    with Client(url) as client, client.stream("en", source="de", voice="en_US-fake-low") as stream:
        stream.send_text("Guten Tag.")
        stream.end()
        assert "en_US-fake-low" in [each["name"] for each in client.voices()]
        voices = [event for event in stream if isinstance(event, Voice)]
    assert "".join(each.text for each in voices) == "GUTEN TAG."
    assert pitch_of(voices[0].audio) == PITCHES["en_US"]


def test_each_turn_of_a_conversation_gets_the_voice_of_its_language(url):
    turns = ["Could you tell me the way to the station?", "Ja, gehen Sie einfach immer geradeaus."]
    for other, voiced in (("en", ["de_DE", "en_US"]), ("fr", ["de_DE"])):
        with open_socket(url, f"between={other},de&voice=auto") as socket:
            first = turns[0] if other == "en" else "Pourriez-vous m'indiquer le chemin de la gare ?"
            messages = say(socket, first) + say(socket, turns[1]) + end(socket)
        pitches = {x["segment"]: pitch_of(b64decode(x["audio"])) for x in of_type(messages, "voice")}
        assert list(pitches.values()) == [PITCHES[each] for each in voiced]
    assert {(x["segment"], x["reason"]) for x in of_type(messages, "unspoken")} == {(1, "no_voice")}


@pytest.mark.parametrize(
    ("query", "code", "words"),
    [
        ("target=de&voice=../x", "unknown_model", "unknown voice '../x'"),
        ("target=de&voice=en_US-fake-low", "invalid_option", "speaks English (United States), not German"),
        ("target=yo&voice=auto", "no_voice", "there is no voice for Yoruba"),
        ("target=fr&voice=auto", "no_voice", "fr_FR-siwis-medium is not in the cache, and fetching is off"),
    ],
)
def test_a_voice_that_cannot_speak_the_language_is_refused(url, query, code, words):
    with open_socket(url, f"source=en&{query}") as socket:
        error = receive(socket)
    assert error["code"] == code
    assert words in error["message"]


def test_the_listings_have_the_voices_that_can_be_had(url, monkeypatch):
    assert httpx.get(f"{url}/v1/languages").json()["voiced"] == ["de", "en"]
    listed = httpx.get(f"{url}/v1/models").json()["voices"]
    assert [(each["name"], each["language"]) for each in listed[:2]] == [
        ("de_DE-fake-low", "de-DE"),
        ("en_US-fake-low", "en-US"),
    ]
    monkeypatch.setattr(voices, "_is_installed", lambda _: False)
    assert httpx.get(f"{url}/v1/languages").json()["voiced"] == []
    assert refusal(open_socket(url, GERMAN)) == ("no_voice", 1008)


def test_what_is_corrected_or_cleared_before_it_is_spoken_is_spoken_as_it_stands(url, said):
    said.gate = Future()
    with open_socket(url, GERMAN) as socket:
        say(socket, "Secret.")
        eventually(lambda: said)
        send(socket, "clear")
        receive_until(socket, "flushed")
        for text in ("We agree.", "Nonsense.", "Goodbye."):
            say(socket, text)
        for segment, source in ((1, "We disagree."), (2, "")):
            send(socket, "correct", segment=segment, source=source)
            receive_until(socket, "correction")
        said.gate.set_result(None)
        assert spoken(end(socket)) == "WE DISAGREE.GOODBYE."


@pytest.mark.parametrize("heard", [0, 1, 2, 3])
def test_a_resumed_stream_says_what_was_not_spoken_and_nothing_twice(url, said, heard):
    journal, before = Journal(), []
    texts = ["When the rain had stopped at last, we all went home together.", "It was late."]
    texts.append("And then, when the morning had come, the sun rose over ")
    said.gate = Future()
    with open_socket(url, GERMAN) as socket:
        for text in texts:
            journal.note_sent(message := json.dumps({"type": "text", "text": text, "final": text[-1] == "."}))
            socket.send(message)
        while not (before and before[-1].get("segment") == 2):
            before.append(receive(socket))
        said.gate.set_result(None)
        while len(of_type(before, "voice")) < heard:
            before.append(receive(socket))
    for message in before:
        journal.note_received(message)
    with open_socket(url, f"{GERMAN}&resume=true") as socket:
        for message in (journal.resume_message(), *journal.replay()):
            socket.send(message)
        after = say(socket, "us.") + end(socket)
    assert spoken(before + after) == "".join([*texts, "us."]).upper()


def test_a_voice_that_is_too_far_behind_says_what_it_skips(url, said, monkeypatch):
    monkeypatch.setattr(script, "MOST_BEHIND", 0)
    said.gate = Future()
    with open_socket(url, GERMAN) as socket:
        say(socket, "One.")
        eventually(lambda: said)
        say(socket, "Two.")
        say(socket, "Three.")
        said.gate.set_result(None)
        skipped = receive_until(socket, "unspoken")[-1]
        assert (skipped["segment"], skipped["text"], skipped["reason"]) == (1, "TWO.", "behind")
        assert spoken(end(socket)) == "THREE."
    assert metric(url, "abreast_unspoken_total", reason="behind") == 1


def test_the_javascript_client_gives_the_sound_and_keeps_the_voices_place(url):
    program = f"""
        import {{ Client }} from "{(ROOT / "clients/js/abreast.js").as_uri()}";
        const client = new Client("{url}");
        const stream = await client.stream("de", {{ source: "en", voice: "auto" }});
        stream.sendText("Hello.");
        stream.end();
        for await (const {{ type, audio }} of stream) if (type === "voice") console.log(JSON.stringify(
            {{ audio: [...audio], spoken: stream.snapshot().journal.spoken, voiced: await client.voiced() }}
        ));"""
    node = [needs.program("node"), "--experimental-websocket", "--input-type=module"]
    result = json.loads(run(text=program, command=node).stdout)
    assert pitch_of(np.array(result["audio"])) == PITCHES["de_DE"]
    assert max(result["audio"]) == pytest.approx(0.8, abs=0.01)
    assert (result["spoken"], result["voiced"]) == ({"segment": 0, "until": 6}, ["de", "en"])


def test_a_voice_whose_process_dies_is_started_again(url, engine):
    with open_socket(url, GERMAN) as socket:
        receive(socket)
        next(each for each in engine.voices.loaded if each.language == "de-DE").process.kill()
        assert spoken(say(socket, "Hello.") + end(socket)) == "HELLO."


def test_captions_go_on_while_the_voice_hangs_or_cannot_start(url, engine, monkeypatch):
    with open_socket(url, GERMAN) as socket:
        receive(socket)
        german = next(each for each in engine.voices.loaded if each.language == "de-DE")
        with monkeypatch.context() as patch:
            patch.setattr(german, "_command", ["sleep", "600"])
            patch.setattr(german, "_paused_until", 0)
            patch.setattr(synthesizer, "PATIENCE_SECONDS", 0.1)
            patch.setattr(synthesizer, "PAUSE_SECONDS", 0)
            german.process.kill()
            send(socket, "text", text="Hello.", final=True)
            messages = receive_until(socket, "unspoken")
        assert (messages[-1]["reason"], messages[-1]["text"]) == ("failed", "HELLO.")
        messages += say(socket, "Again.") + end(socket)
    assert [each["text"] for each in of_type(messages, "segment")] == ["HELLO.", "AGAIN."]
    assert spoken(messages) == "AGAIN."


def test_admission_counts_the_voice(url, monkeypatch):
    monkeypatch.setattr("abreast.api.operations.admission.SPEAKING_SECONDS", 3600)

    def weight(query):
        eventually(lambda: not metric(url, "abreast_speakers"))
        with open_socket(url, query) as socket:
            say(socket, "Hello.")
            return metric(url, "abreast_speakers")

    assert weight(GERMAN) > weight("source=en&target=de")
