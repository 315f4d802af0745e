"""OpenAI's realtime sockets and streamed transcripts, through its own client and against its own types."""

import base64
import json
import time
from itertools import groupby

import httpx
import numpy as np
import openai
import pytest
from openai.types import realtime
from openai.types.audio import TranscriptionStreamEvent
from pydantic import BaseModel, TypeAdapter

from abreast import Translator
from abreast.api.dropin.realtime.codec import RealtimeCodec
from abreast.api.dropin.realtime.g711 import as_pcm16
from abreast.api.dropin.realtime.sessions import ServerVad
from abreast.api.dropin.realtime.turns import TurnFinder
from abreast.errors import InputError
from abreast.speech.media.file import MediaFile
from tests.support import recordings
from tests.support.audio import SECOND, frames
from tests.support.running import PATIENCE, eventually, metric, serving_here
from tests.support.sockets import open_socket, receive, send, until_closed
from tests.support.speech import bare, silence, spoken, tiny_recognizer
from tests.support.voices import PITCHES, fake_voices, pitch_of

KEY, RATE, MODEL = "the-key", 24_000, "gpt-realtime-translate"
HOUSE, GERMAN = "The house is very small.", "Ich habe heute keine Zeit und wir gehen nicht in die Stadt."
TRANSLATIONS, TRANSCRIPTIONS = "/v1/realtime/translations", "/v1/realtime"
TRANSLATION_EVENT = TypeAdapter(realtime.RealtimeTranslationServerEvent)
TRANSCRIPTION_EVENT = TypeAdapter(realtime.RealtimeServerEvent)
COMPLETED = "conversation.item.input_audio_transcription.completed"
DELTA = "conversation.item.input_audio_transcription.delta"


@pytest.fixture(scope="module")
def engine(default_bundle, tmp_path_factory):
    tiny_recognizer()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ABREAST_VOICES", str(fake_voices(tmp_path_factory.mktemp("voices"), ["de_DE"])))
        with Translator(threads=2, recognizer="tiny") as translator:
            yield translator.engine


@pytest.fixture(scope="module")
def url(engine):
    with serving_here(engine, api_key=[KEY]) as server:
        yield server.url
        eventually(lambda: not server.service.admission.streams)


@pytest.fixture
def client(url):
    return client_of(url)


def client_of(url, key=KEY):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=PATIENCE)


def unknown_fields(value):
    if isinstance(value, BaseModel):
        return {*value.model_extra}.union(*(unknown_fields(each) for _, each in value))
    return set().union(*map(unknown_fields, value)) if isinstance(value, list) else set()


def until(connection, kind, types=TRANSLATION_EVENT):
    """The client itself checks nothing, so each event is checked against its type here."""
    events = []
    while not events or events[-1].type != kind:
        events.append(event := types.validate_json(connection.recv_bytes(), strict=True))
        # OpenAI types a transcription session in an event as it does in a request, without its id.
        assert unknown_fields(event) <= {"id", "object"}, event
        assert event.type != "error" or kind == "error", event
    return events


def joined(events, kind):
    return "".join(event.delta for event in events if event.type == kind)


def append(connection, sound, prefix="", size=9600):
    for frame in frames(sound, size):
        connection.send(
            {"type": f"{prefix}input_audio_buffer.append", "audio": base64.b64encode(frame).decode()}
        )


def update(connection, **session):
    connection.send({"type": "session.update", "event_id": "mine", "session": session})


def into(language, **source):
    return {"output": {"language": language}, "input": source}


def transcribing(client, **settings):
    connection = client.realtime.connect(extra_query={"intent": "transcription"}).enter()
    update(connection, type="transcription", audio={"input": settings})
    assert len(until(connection, "session.updated", TRANSCRIPTION_EVENT)) == 2
    return connection


def test_speech_is_translated_as_text_and_voice_and_the_language_may_change(client, url):
    sound_before = metric(url, "abreast_sound_seconds_total")
    with client.realtime.translations.connect(model=MODEL) as connection:
        (created,) = until(connection, "session.created")
        assert (created.session.model, created.session.audio.output.language) == (MODEL, "en")
        update(connection, audio=into("de", transcription={"model": "gpt-realtime-whisper"}))
        append(connection, first := spoken(HOUSE, RATE), "session.")
        update(connection, audio={"output": {"language": "fr"}})
        append(connection, second := spoken(SECOND, RATE), "session.", size=4801)
        connection.send({"type": "session.close"})
        (updated,) = until(connection, "session.updated")
        german, (problem,) = until(connection, "session.updated"), until(connection, "error")
        french = until(connection, "session.closed")
        assert list(connection) == []
    assert (updated.session.id, german[-1].session.audio.output.language) == (created.session.id, "fr")
    assert bare(joined(german + french, "session.input_transcript.delta")) == bare(f"{HOUSE} {SECOND}")
    assert "Haus" in joined(german, "session.output_transcript.delta")
    assert joined(french, "session.output_transcript.delta").startswith(" Nous ")
    voice = [each for each in german if each.type == "session.output_audio.delta"]
    assert {each.sample_rate for each in voice} == {RATE}
    assert pitch_of(b"".join(base64.b64decode(each.delta) for each in voice), RATE) == PITCHES["de_DE"]
    assert (problem.error.code, joined(french, "session.output_audio.delta")) == ("no_voice", "")
    times = [each.elapsed_ms for each in german + french if each.type.endswith(".delta")]
    seconds = len(first + second) / 2 / RATE
    assert times == sorted(times)
    assert times[-1] / 1000 == pytest.approx(seconds, abs=1)
    assert metric(url, "abreast_sound_seconds_total") - sound_before == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("event", "code", "named"),
    [
        ({"type": "session.update", "session": {"audio": into("sw")}}, "unsupported_language", "'sw'"),
        ({"type": "session.update", "session": {"audio": into(7)}}, "invalid_option", "output.language"),
        (
            {"type": "session.update", "session": {"instructions": "Be rude"}},
            "invalid_option",
            "instructions",
        ),
        ({"type": "session.update", "session": {"model": "/tmp"}}, "model_not_found", "'/tmp'"),
        ({"type": "session.update"}, "invalid_message", "`session`"),
        ({"type": "session.input_audio_buffer.append", "audio": "é"}, "invalid_audio", "base64"),
        ({"type": "session.input_audio_buffer.append", "audio": [1]}, "invalid_audio", "base64"),
        ({"type": "response.create"}, "unknown_type", "response.create"),
    ],
)
@pytest.mark.parametrize("has_stream", [False, True])
def test_a_bad_event_is_named_and_the_session_goes_on_as_it_was(url, event, code, named, has_stream):
    with open_socket(url, "voice=off", TRANSLATIONS, KEY) as socket:
        assert receive(socket)["type"] == "session.created"
        if has_stream:
            send(socket, "session.update", session={"audio": into("ro")})
            assert receive(socket)["type"] == "session.updated"
        socket.send(json.dumps(event | {"event_id": "mine"}))
        error = TRANSLATION_EVENT.validate_python(receive(socket)).error
        assert (error.code, named in error.message, error.event_id) == (code, True, "mine")
        send(socket, "session.update", session={})
        send(socket, "session.close")
        (updated, closed), close_code = until_closed(socket)
    assert updated["session"]["audio"]["output"] == {"language": "ro" if has_stream else "en"}
    assert (closed["type"], close_code) == ("session.closed", 1000)


def test_the_server_finds_the_turns_and_each_is_transcribed_in_its_own_language(client):
    first = silence(1, RATE) + spoken(HOUSE, RATE) + silence(2, RATE)
    connection = transcribing(client)
    append(connection, first + spoken(GERMAN, RATE, "de") + silence(1, RATE), size=10**5)
    events = [each for _ in range(2) for each in until(connection, COMPLETED, TRANSCRIPTION_EVENT)]
    connection.close()
    english, german = turns = [each for each in events if each.type == COMPLETED]
    assert (bare(english.transcript), "heute" in bare(german.transcript)) == (bare(HOUSE), True)
    assert [[each.code for each in turn.languages] for turn in turns] == [["en"], ["de"]]
    for turn, start, previous in zip(turns, (1, len(first) / 2 / RATE), (None, english.item_id), strict=True):
        own = [each for each in events if getattr(each, "item_id", None) == turn.item_id]
        assert joined(own, DELTA) == turn.transcript == turn.transcript.strip()
        started, stopped, committed, completed = [each for each in own if each.type != DELTA]
        assert (own[0], completed, committed.previous_item_id) == (started, turn, previous)
        assert started.audio_start_ms / 1000 == pytest.approx(start - 0.3, abs=0.2)
        assert turn.usage.seconds == pytest.approx(
            (stopped.audio_end_ms - started.audio_start_ms) / 1000, abs=0.01
        )


def test_a_client_may_commit_and_clear_its_own_turns_and_change_the_settings_within_one(client):
    connection = transcribing(client, transcription={"model": "gpt-live-transcribe", "languages": ["en"]})
    connection.input_audio_buffer.commit()
    assert until(connection, "error", TRANSCRIPTION_EVENT)[0].error.code == "input_audio_buffer_commit_empty"
    append(connection, spoken("Good morning.", RATE))
    connection.input_audio_buffer.clear()
    append(connection, spoken(HOUSE, RATE) + silence(1.5, RATE))
    update(connection, type="transcription", audio={"input": {"transcription": {"keywords": ["city"]}}})
    append(connection, spoken(SECOND, RATE))
    connection.input_audio_buffer.commit()
    events = until(connection, COMPLETED, TRANSCRIPTION_EVENT)
    connection.close()
    assert bare(events[-1].transcript) == bare(f"{HOUSE} {SECOND}")
    assert [each.type.rpartition(".")[2] for each in events if each.type != DELTA] == (
        "cleared updated committed added done completed".split()
    )


def test_the_edges_of_turns_do_not_depend_on_how_the_sound_is_cut():
    def edges(size, **settings):
        finder = TurnFinder(RATE, 0)
        found = [each for frame in frames(sound, size) for each in finder.hear(frame, ServerVad(**settings))]
        return [next(run) for _, run in groupby(found, lambda edge: edge.is_start)]

    sound = (spoken(HOUSE, RATE) + silence(1, RATE)) * 2
    assert edges(961) == edges(10**6)
    assert [edge.is_start for edge in edges(961)] == [True, False, True, False]
    assert [edge.is_start for edge in edges(961, silence_duration_ms=2000)] == [True]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("kind", "law"), [("audio/pcmu", "ulaw"), ("audio/pcma", "alaw")])
def test_telephone_sound_is_decoded_as_the_standard_library_does(kind, law):
    import audioop

    assert as_pcm16(bytes(range(256)), kind) == getattr(audioop, f"{law}2lin")(bytes(range(256)), 2)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_telephone_call_is_transcribed(client):
    import audioop

    connection = transcribing(client, format={"type": "audio/pcmu"}, transcription={"language": "en"})
    append(connection, audioop.lin2ulaw(spoken("Good morning.", 8000) + silence(1, 8000), 2), size=160)
    assert bare(until(connection, COMPLETED, TRANSCRIPTION_EVENT)[-1].transcript) == ["good", "morning"]
    connection.close()


def first_event(url, path, query="", key=None, **settings):
    with open_socket(url, query, path, key, **settings) as socket:
        return receive(socket)


@pytest.mark.parametrize(
    ("path", "query", "key", "code"),
    [
        (TRANSLATIONS, "", None, "invalid_api_key"),
        (TRANSCRIPTIONS, "intent=transcription", "wrong", "invalid_api_key"),
        (TRANSCRIPTIONS, "model=gpt-realtime", KEY, "invalid_option"),
        (TRANSLATIONS, "record=true", KEY, "invalid_option"),
    ],
)
def test_a_session_is_refused_with_the_cause(url, path, query, key, code):
    with open_socket(url, query, path, key) as socket:
        (event,), close_code = until_closed(socket)
    assert (TRANSLATION_EVENT.validate_python(event).error.code, close_code) == (code, 1008)


def test_a_browser_offers_its_secret_as_a_subprotocol_and_gets_the_settings_in_it(client, url):
    secret = client.realtime.translations.client_secrets.create(
        session={"model": MODEL, "audio": into("de")}, expires_after={"anchor": "created_at", "seconds": 7200}
    )
    assert not unknown_fields(type(secret).model_validate(secret.model_dump(), strict=True))
    assert secret.expires_at == pytest.approx(time.time() + 7200, abs=PATIENCE)
    offer = ["realtime", f"openai-insecure-api-key.{secret.value}"]
    with open_socket(url, f"model={MODEL}", TRANSLATIONS, subprotocols=offer) as socket:
        assert (socket.subprotocol, receive(socket)["session"]["audio"]["output"]) == (
            "realtime",
            {"language": "de"},
        )
    foreign = first_event(url, TRANSLATIONS, subprotocols=offer, origin="https://other.example")
    assert foreign["error"]["code"] == "forbidden"


def test_a_secret_opens_realtime_sessions_alone_and_only_for_its_time(client, url, monkeypatch):
    session = {"type": "transcription", "audio": {"input": {"transcription": {"prompt": "Zoë?>"}}}}
    secret = client.realtime.client_secrets.create(session=session)
    assert isinstance(secret.session, realtime.RealtimeTranscriptionSessionCreateResponse)
    assert not unknown_fields(type(secret).model_validate(secret.model_dump(), strict=True))
    created = first_event(url, TRANSCRIPTIONS, key=secret.value)
    assert created["session"]["audio"]["input"]["transcription"]["prompt"] == "Zoë?>"
    assert first_event(url, "/v1/stream", "target=de", secret.value)["code"] == "unauthorized"
    longer = secret.value.replace(str(secret.expires_at), str(secret.expires_at + 1))
    assert first_event(url, TRANSCRIPTIONS, key=longer)["error"]["code"] == "invalid_api_key"
    token = httpx.post(f"{url}/v1/tokens", json={}, headers={"Authorization": f"Bearer {KEY}"}).json()[
        "token"
    ]
    for holder, status in ((secret.value, 401), (token, 403)):
        with pytest.raises(openai.APIStatusError) as caught:
            client_of(url, holder).realtime.client_secrets.create(session=session)
        assert caught.value.status_code == status
    monkeypatch.setattr(time, "time", lambda: secret.expires_at + 1)
    assert "expired" in first_event(url, TRANSCRIPTIONS, key=secret.value)["error"]["message"]


def test_no_secret_is_issued_for_a_session_that_cannot_be_served(client):
    with pytest.raises(openai.BadRequestError, match="unsupported target language 'sw'"):
        client.realtime.translations.client_secrets.create(session={"model": MODEL, "audio": into("sw")})
    with pytest.raises(openai.BadRequestError, match="no voice agent"):
        client.realtime.client_secrets.create(session={"type": "realtime"})


def test_a_session_counts_as_a_stream_before_it_has_sent_anything(engine):
    with serving_here(engine, max_streams=1) as server, open_socket(server.url, "", TRANSLATIONS) as first:
        assert receive(first)["type"] == "session.created"
        with open_socket(server.url, "", TRANSLATIONS) as second:
            (event,), close_code = until_closed(second)
        assert (event["error"]["code"], close_code) == ("overloaded", 1013)
        server.should_exit = True
        assert until_closed(first)[1] == 1012


def test_answers_do_not_pile_up_for_a_client_that_reads_nothing(engine, monkeypatch):
    def note(codec, session):
        adopt(codec, session)
        piles.append(codec.unsent_answers)

    piles, adopt = [], RealtimeCodec._adopt
    monkeypatch.setattr(RealtimeCodec, "_adopt", note)
    large = {"audio": {"input": {"transcription": {"keywords": [f"{n:0200}" for n in range(200)]}}}}
    with (
        serving_here(engine) as server,
        open_socket(server.url, "intent=transcription", TRANSCRIPTIONS, max_queue=1) as socket,
    ):
        for session in [large, *[{}] * 400]:
            send(socket, "session.update", session=session)
        eventually(lambda: max(piles, default=0) >= 50 or len(piles) == 401)
        assert {receive(socket)["type"] for _ in range(402)} == {"session.created", "session.updated"}
    assert max(piles) <= 51


def test_a_silent_session_is_closed(engine):
    with (
        serving_here(engine, idle_seconds=0.01) as server,
        open_socket(server.url, "", TRANSLATIONS) as socket,
    ):
        assert until_closed(socket)[0][-1]["error"]["code"] == "idle_timeout"


def two_sentences():
    return np.concatenate([recordings.spoken(HOUSE), recordings.silence(3), recordings.spoken(SECOND)])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # OpenAI is retiring its translations.
def test_a_recordings_transcript_is_streamed_by_sentence(client):
    file = recordings.encoded(two_sentences())
    *deltas, done = client.audio.transcriptions.create(file=file, model="gpt-4o-transcribe", stream=True)
    for event in (*deltas, done):
        assert not unknown_fields(TypeAdapter(TranscriptionStreamEvent).validate_python(event.model_dump()))
    assert [bare(each.delta) for each in deltas] == [bare(HOUSE), bare(SECOND)]
    assert (done.text, done.languages[0].code) == ("".join(each.delta for each in deltas), "en")
    assert done.text == client.audio.transcriptions.create(file=file, model="whisper-1").text
    with pytest.raises(openai.BadRequestError, match="the file is in Swahili"):
        client.audio.translations.create(
            file=file, model="whisper-1", extra_body={"stream": True, "language": "sw"}
        )


def test_a_streamed_transcript_starts_before_the_end_and_tells_of_a_later_fault(client, monkeypatch):
    def sound(_):
        yield two_sentences().tobytes() + silence(3)
        while not deltas:
            yield b""
        raise InputError("invalid_media", "the file is damaged")

    deltas = []
    monkeypatch.setattr(MediaFile, "check", lambda recording, stop: None)
    monkeypatch.setattr(MediaFile, "sound", sound)
    events = client.audio.transcriptions.create(
        file=b"any", model="gpt-transcribe", language="en", stream=True
    )
    deltas.append(next(events).delta)
    assert bare(deltas[0]) == bare(HOUSE)
    with pytest.raises(openai.APIError, match="the file is damaged"):
        list(events)
