"""Audio streams over a real socket: the messages, the refusals, admission, and fetching a recognizer."""

import asyncio
import json
import sys
import time
from contextlib import ExitStack, closing
from queue import SimpleQueue

import httpx
import numpy as np
import pytest
import soundfile

from abreast import Done, InputError
from abreast.engine import Engine
from abreast.options import StreamOptions
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import block_on
from abreast_client import AbreastError, AsyncClient, Client
from tests.support.audio import FIRST, SECOND, SOUND, assert_whole, frames, of_kind, play, stalled
from tests.support.hub import stand_in_hub
from tests.support.running import eventually, metric, run, serving_here, until
from tests.support.sockets import open_socket, receive, receive_until, refusal, send, until_closed
from tests.support.speech import bare, silence, spoken
from tests.support.whisper import save_whisper
from tests.test_docs import ROOT

QUERY = "target=de&audio=pcm16&idle_flush_ms=0"


def test_the_messages_and_a_channels_viewer(url):
    before = metric(url, "abreast_sound_seconds_total")
    with (
        open_socket(url, f"{QUERY}&sample_rate=8000&channel=hall&languages=en") as socket,
        open_socket(url, "language=en", "/v1/channels/hall") as viewer,
    ):
        options = receive(socket)["options"]
        assert (options["recognizer"], options["sample_rate"]) == ("openai/whisper-tiny", 8000)
        receive(viewer)
        for frame in frames(spoken("Good morning.", 8000), 333):
            socket.send(frame)
        send(socket, "end")
        messages, code = until_closed(socket)
        assert bare(receive_until(viewer, "segment")[-1]["text"]) == ["good", "morning"]
    assert (messages[-1], code) == ({"type": "done"}, 1000)
    heard = [each for each in messages if each["type"] == "heard"]
    (segment,) = [each for each in messages if each["type"] == "segment"]
    assert "".join(each["text"] for each in heard) == segment["source"]
    assert all("".join(word["text"] for word in each["words"]) == each["text"] for each in heard)
    assert (segment["start"], segment["end"]) == (heard[0]["start"], heard[-1]["end"])
    seconds = metric(url, "abreast_sound_seconds_total") - before
    assert seconds == pytest.approx(len(spoken("Good morning.", 8000)) / 16_000)


def test_a_live_speakers_words_are_timed_from_their_sound(url):
    names = ("abreast_heard_latency_seconds_count", "abreast_speech_latency_seconds_count")
    before = [metric(url, name, target="de") for name in names]
    with Client(url) as client:
        (segment,) = of_kind(play(client, [spoken("Good morning.")]), "Segment")
        play(client, [spoken(FIRST)])  # A file's words wait for those before them, and do not count.
    words = len(segment.source.split())
    assert [metric(url, name, target="de") for name in names] == [each + words for each in before]


def test_the_asynchronous_client_sends_sound(url):
    async def speak():
        async with AsyncClient(url) as client, client.stream("de", **SOUND) as stream:
            await stream.send_audio(bytearray(spoken(SECOND)))
            await stream.end()
            return [event async for event in stream]

    events = asyncio.run(speak())
    assert_whole(events, SECOND)
    assert of_kind(events, "Heard")[0].words[0].start == of_kind(events, "Segment")[0].start


@pytest.mark.parametrize(
    ("query", "code", "cause"),
    [
        ("audio=mp3", "invalid_option", "pcm16"),
        ("audio=pcm16&sample_rate=7999", "invalid_option", "8000"),
        ("audio=pcm16&sample_rate=96000", "invalid_option", "48000"),
        ("audio=pcm16&sample_rate=fast", "invalid_option", "sample_rate"),
        ("sample_rate=8000", "invalid_option", "sample_rate needs audio=pcm16"),
        ("audio=pcm16&stable_partials=2", "invalid_option", "stable_partials"),
        ("audio=pcm16&recognizer=../tiny", "unknown_model", "tiny, base, small"),
    ],
)
def test_a_bad_query_is_refused(url, query, code, cause):
    with open_socket(url, f"target=de&{query}") as socket:
        (error,), close_code = until_closed(socket)
    assert (error["code"], close_code) == (code, 1008)
    assert cause in error["message"]


def test_text_is_refused_and_the_stream_goes_on(url):
    with open_socket(url, QUERY) as socket:
        receive(socket)
        for kind, fields in (
            ("words", {"words": ["a"]}),
            ("text", {"text": "a"}),
            ("partial", {"text": "a"}),
        ):
            send(socket, kind, **fields)
            assert receive(socket)["code"] == "invalid_message"
        send(socket, "flush")
        assert receive(socket)["resume"]["message"] == 4


def test_an_odd_byte_at_the_end_is_an_error_after_all_the_words(url):
    with open_socket(url, QUERY) as socket:
        socket.send(spoken("Good morning.") + b"\0")
        send(socket, "end")
        (*_, segment, error), code = until_closed(socket)
    assert (bare(segment["source"]), error["code"], code) == (["good", "morning"], "invalid_audio", 1008)
    assert "odd number of bytes" in error["message"]


def test_a_files_header_is_refused_however_it_is_cut(url):
    with open_socket(url, QUERY) as socket:
        for frame in (b"RI", b"F", b"F\x24\0\0\0WAVE"):
            socket.send(frame)
        messages, code = until_closed(socket)
    assert (messages[-1]["code"], code) == ("invalid_audio", 1008)
    assert "WAV" in messages[-1]["message"]


def test_an_array_must_hold_one_channel_of_16_bit_samples(listener, url):
    with Client(url) as client:
        for opener, error in ((client, AbreastError), (listener, InputError)):
            with opener.stream("de", **SOUND) as stream:
                for wrong in (np.zeros(8, np.float32), np.zeros((8, 2), np.int16), np.zeros(8, ">i2")):
                    with pytest.raises(error, match="16-bit mono"):
                        stream.send_audio(wrong)
                stream.send_audio(np.zeros((32_000, 2), np.int16)[:, :1])
                stream.end()
                assert [each.time for each in of_kind(stream, "Progress")] == [2]


def test_only_a_recording_has_a_longest_length(listener):
    with serving_here(listener.engine, max_recording_seconds=2) as server, Client(server.url) as client:
        assert of_kind(play(client, [silence(3)]), "Done")
        assert of_kind(play(client, [silence(2)], pace="recording"), "Done")
        with pytest.raises(AbreastError, match="at most 2 s") as error:
            play(client, [silence(2.1)], pace="recording")
    assert error.value.code == "audio_too_long"


def test_the_server_stops_reading_from_a_sender_that_is_far_ahead(listener, url):
    before = metric(url, "abreast_sound_seconds_total")
    with open_socket(url, f"{QUERY}&sample_rate=8000") as socket:
        receive(socket)
        with stalled(listener.engine):
            for _ in range(4):
                socket.send(silence(10, 8000))
            eventually(lambda: metric(url, "abreast_sound_seconds_total") >= before + 30)
            assert metric(url, "abreast_sound_seconds_total") == pytest.approx(before + 30)
        send(socket, "end")
        assert receive_until(socket, "done")[-2]["time"] == 40


def test_an_audio_stream_counts_for_what_its_recognizer_costs(listener, monkeypatch):
    def speak():
        socket = held.enter_context(open_socket(server.url, QUERY))
        assert receive(socket)["type"] == "ready"
        send(socket, "flush")
        receive_until(socket, "flushed")

    monkeypatch.setattr("abreast.api.operations.admission.SPEAKING_SECONDS", 3600)
    with serving_here(listener.engine, max_speakers=None) as server, ExitStack() as held:
        admission = server.service.admission
        speak()
        weight = admission.speakers
        assert weight > 2
        for _ in range(int(admission.capacity / weight) - 1):
            speak()
        assert refusal(open_socket(server.url, QUERY)) == ("overloaded", 1013)


def test_sound_that_waited_for_the_recognizer_is_dated_from_when_it_was_spoken(listener):
    engine, options, events = listener.engine, StreamOptions.parse({"target": "en", **SOUND}), SimpleQueue()
    for waited, queued, early in [(100, 4, 4), (3, 20, 3)]:  # The second is a file.
        routes = block_on(engine.route(options))
        hearing = block_on(engine.hearing(options, routes))._replace(asked_at=time.time() - waited)
        sound, before = spoken("Good morning.").ljust(len(silence(queued)), b"\0"), time.time()
        stream = engine.open_stream(options, events.put, routes=routes, hearing=hearing)
        stream.send_audio(sound)
        after = time.time()
        stream.end()
        zero = of_kind(until(events, Done), "Segment")[0].said[0].zero
        assert min(before - early, hearing.asked_at + waited - early) - 0.01 <= zero <= after - early


def test_a_recognizer_is_fetched_while_others_are_served_and_then_kept_in_the_budget(
    tiny_bundle, tmp_path, monkeypatch
):
    save_whisper(tmp_path / "whisper")
    monkeypatch.setenv("ABREAST_CACHE", str(tmp_path / "cache"))
    settings = CatalogueSettings(recognizer="venue/whisper", fetch=False)
    with (
        stand_in_hub(tmp_path / "home") as hub,
        closing(Engine([load_model(tiny_bundle)], threads=1, settings=settings)) as engine,
        serving_here(engine) as server,
    ):

        def states():
            listed = httpx.get(f"{server.url}/v1/models").json()["recognizers"]
            return [(each["name"], each["state"]) for each in listed if each["default"]]

        hub.folders["venue/whisper"] = tmp_path / "whisper"
        assert states() == [("venue/whisper", "remote")]
        with open_socket(server.url, QUERY) as socket, Client(server.url) as client:
            assert receive(socket)["model"] == "venue/whisper"
            assert client.translate("The house", "de")
            assert receive_until(socket, "ready")[-1]["options"]["recognizer"] == "venue/whisper"
            assert states() == [("venue/whisper", "loaded")]
            engine.registry.pool.budget = engine.registry.pool.used
            with pytest.raises(ValueError, match="no memory"):
                next(engine.registry.pool.lease("other", 1, object))
        eventually(lambda: not server.service.admission.streams)
        list(engine.registry.pool.lease("other", 1, object))
        assert states() == [("venue/whisper", "cached")]


def test_the_models_command_lists_a_fetched_recognizer(listener):
    assert "openai/whisper-tiny" in run("models", "fetch", "whisper-tiny").stdout
    rows = json.loads(run("models", "--cached", "--json").stdout)
    assert [row["pairs"] for row in rows if row["name"] == "openai/whisper-tiny"] == ["speech"]


def test_the_example_captions_a_recording(url, tmp_path):
    soundfile.write(tmp_path / "talk.wav", np.frombuffer(spoken(FIRST, 22_050), np.int16), 22_050)
    example = [sys.executable, ROOT / "examples/live_captions.py"]
    result = run("talk.wav", "--url", url, command=example, cwd=tmp_path)
    assert [result.stdout.count(word) for word in ("Morgen", "Haus", "house")] == [1, 1, 1], result
