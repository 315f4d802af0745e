"""`/v1/audio/speech`, through OpenAI's own client."""

import base64
import io
import json
from concurrent.futures import Future, ThreadPoolExecutor

import av
import numpy as np
import openai
import pytest

from abreast.speech.synthesis.synthesizer import Synthesizer, VoiceError
from tests.support.running import PATIENCE, eventually, serving_here
from tests.support.voices import PITCHES, SECONDS_A_CHARACTER, pitch_of

ENGLISH = "The house is small, but the garden behind it is very large. " * 4


def speech_of(url, key="any"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=PATIENCE).audio.speech


@pytest.fixture(scope="module")
def speech(url):
    return speech_of(url)


def hear(speech, text=ENGLISH, **options):
    """Its pitch, and its length as a share of the natural one."""
    content = speech.create(**{"model": "tts-1", "voice": "alloy", "input": text} | options).content
    samples, rate = np.frombuffer(content[: len(content) // 2 * 2], "<i2"), 24_000
    if options.get("response_format") != "pcm":
        with av.open(io.BytesIO(content)) as file:
            samples = np.concatenate([frame.to_ndarray()[0] for frame in file.decode()])
            rate = file.streams.audio[0].rate
    return pitch_of(samples, rate), len(samples) / rate / (len(text) * SECONDS_A_CHARACTER)


@pytest.mark.parametrize("kind", ["mp3", "opus", "aac", "flac", "wav", "pcm"])
def test_each_format_has_the_whole_text(speech, kind):
    assert hear(speech, response_format=kind) == (PITCHES["en_US"], pytest.approx(1, abs=0.04))


@pytest.mark.parametrize("speed", [0.25, 1.2, 4])
def test_speed_changes_the_length_and_not_the_pitch(speech, speed):
    expected = (PITCHES["en_US"], pytest.approx(1 / speed, rel=0.05))
    assert hear(speech, speed=speed, response_format="wav") == expected


def test_the_voice_follows_the_texts_language_unless_it_is_named(speech):
    german = "Das Haus ist klein, aber der Garten ist schön."
    assert hear(speech, german)[0] == PITCHES["de_DE"]
    assert hear(speech, german, voice="en_US-fake-low")[0] == PITCHES["en_US"]
    assert hear(speech, "Hello.", extra_body={"language": "de"})[0] == PITCHES["de_DE"]


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ({"voice": "nobody"}, "invalid_option", "unknown voice 'nobody'"),
        ({"instructions": "Whisper."}, "invalid_option", "'instructions' is not supported"),
        ({"input": "a" * 4097}, "invalid_request", "at most 4096"),
        ({"input": "..."}, "invalid_request", "no words"),
        ({"input": "La maison est petite, mais le jardin est grand."}, "no_voice", "French cannot be spoken"),
    ],
)
def test_what_cannot_be_said_is_refused(speech, options, code, words):
    with pytest.raises(openai.BadRequestError, match=words) as caught:
        hear(speech, **options)
    assert caught.value.code == code


def test_the_same_sound_may_come_as_events(speech):
    request = {"model": "gpt-4o-mini-tts", "voice": "ash", "input": ENGLISH, "response_format": "pcm"}
    lines = speech.create(**request, stream_format="sse").text.split("\n\n")[:-1]
    *deltas, done = (json.loads(line.removeprefix("data: ")) for line in lines)
    assert ({each["type"] for each in deltas}, done["type"]) == ({"speech.audio.delta"}, "speech.audio.done")
    assert b"".join(base64.b64decode(each["audio"]) for each in deltas) == speech.create(**request).content


def test_it_needs_a_key_and_keeps_to_its_limit(engine, said):
    said.gate = Future()
    with serving_here(engine, api_key=["key"], max_recordings=1) as server, ThreadPoolExecutor() as others:
        with pytest.raises(openai.AuthenticationError):
            hear(speech_of(server.url))
        first = others.submit(hear, speech := speech_of(server.url, "key"))
        eventually(lambda: said)
        with pytest.raises(openai.InternalServerError, match="its limit"):
            hear(speech)
        said.gate.set_result(None)
        assert first.result()[0] == PITCHES["en_US"]


def test_a_part_is_never_passed_off_as_the_whole(speech, monkeypatch):
    def fail(*_):
        raise VoiceError("it has failed")

    answers = iter([lambda: bytes(200_000), fail])
    monkeypatch.setattr(Synthesizer, "_say", lambda *_: next(answers)())
    with pytest.raises(openai.APIConnectionError):
        hear(speech, response_format="pcm")
