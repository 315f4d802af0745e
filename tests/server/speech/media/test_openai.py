"""OpenAI's audio routes, through its own client."""

import socket
import threading
from urllib.parse import urlsplit

import httpx
import numpy as np
import openai
import pysubs2
import pytest
from openai.types import Model
from openai.types.audio import TranscriptionSegment
from transformers.models.whisper.tokenization_whisper import LANGUAGES

from abreast.api.dropin.openai_answers import language_name
from abreast.speech import transcription
from abreast.speech.media.file import MediaFile
from abreast.speech.recognition.listener import Listener
from abreast_models import tags
from tests.support.recordings import FIRST, SECOND, encoded, silence, spoken
from tests.support.running import PATIENCE, eventually, metric, serving_here
from tests.support.speech import bare, deafen, tiny_recognizer

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")  # OpenAI is retiring its translations.

GERMAN = "Guten Morgen, meine Damen und Herren."
QUIET = encoded(silence(1), rate=8000)


def audio_of(url, key="any"):
    return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=PATIENCE).audio


@pytest.fixture(scope="module")
def audio(url):
    return audio_of(url)


def refusal(create, file=QUIET, model="whisper-1", **options):
    with pytest.raises(openai.APIStatusError) as caught:
        create(file=file, model=model, **options)
    assert caught.value.body.keys() == {"message", "type", "param", "code"}
    return caught.value.status_code, caught.value.code, caught.value.body["message"]


def test_verbose_json_has_the_language_and_the_times_of_sentences_and_words(audio, talk):
    found = audio.transcriptions.create(
        file=talk,
        model="whisper-1",
        response_format="verbose_json",
        timestamp_granularities=["word", "segment"],
    )
    assert bare(found.text) == bare(f"{FIRST} {SECOND}")
    assert (found.task, found.language, found.duration) == (
        "transcribe",
        "english",
        pytest.approx(11, abs=0.1),
    )
    assert [word.word.lower() for word in found.words] == bare(found.text)
    first, second = found.segments
    assert (first.id, second.id, first.text + second.text) == (0, 1, f" {found.text}")
    assert (first.start, first.end, second.start, second.end) == pytest.approx((1, 2.7, 8, 9.7), abs=0.5)
    assert (first.start, second.end) == (found.words[0].start, found.words[-1].end)


def test_speech_without_words_is_marked(audio, talk, monkeypatch):
    deafen(monkeypatch, 7, 11)
    found = audio.transcriptions.create(file=talk, model="whisper-1", response_format="verbose_json")
    assert found.text == f"{found.segments[0].text.strip()} […]"
    assert found.unheard == [pytest.approx({"start": 8, "end": 9.7}, abs=0.5)]


def test_a_segment_has_the_recognizers_own_tokens_and_probabilities(audio, talk):
    request = {"file": talk, "model": "whisper-1", "response_format": "verbose_json"}
    first, second = segments = audio.transcriptions.create(**request).segments
    for segment in segments:
        TranscriptionSegment.model_validate(segment.model_dump())
        assert tiny_recognizer().vocabulary.decode(segment.tokens) == segment.text
        assert segment.start - 1 < segment.seek / 100 <= segment.start
        assert -1 < segment.avg_logprob < 0 < segment.no_speech_prob < 0.6  # Whisper's own thresholds.
    assert first.avg_logprob != second.avg_logprob
    assert first.no_speech_prob != second.no_speech_prob
    assert audio.translations.create(**request).segments == segments


def test_languages_have_whispers_names():
    assert {code: language_name(tags.standard(code)) for code in LANGUAGES} == LANGUAGES


def test_the_client_lists_the_models_that_it_may_name(url):
    listed = openai.OpenAI(base_url=f"{url}/v1", api_key="any", timeout=PATIENCE).models.list()
    own = httpx.get(f"{url}/v1/models").json()
    assert [each.id for each in listed] == ["whisper-1", *(each["name"] for each in own["recognizers"])]
    assert all(Model.model_validate(each) for each in own["data"])


def test_a_doubtful_translation_is_counted(audio, url):
    before = metric(url, "abreast_warnings_total", source="de")
    audio.translations.create(
        file=encoded(spoken(GERMAN, "de")), model="whisper-1", extra_body={"language": "de"}
    )
    assert metric(url, "abreast_warnings_total", source="de") > before


def test_the_other_formats_have_the_same_words(audio, talk):
    def create(kind, route=audio.transcriptions):
        return route.create(file=("talk.mp3", talk), model="tiny", response_format=kind, temperature=0)

    text = create("json").text
    assert bare(text) == bare(f"{FIRST} {SECOND}")
    assert create("text", audio.translations) == text + "\n"  # English is left as it is.
    for kind in ("srt", "vtt"):
        subtitles = pysubs2.SSAFile.from_string(create(kind))
        assert (subtitles.format, " ".join(cue.text for cue in subtitles)) == (kind, text)
        assert [round(cue.start / 1000) for cue in subtitles] == [1, 8]


def test_a_translation_is_the_models_translation_of_the_transcript(audio, listener):
    request = {"file": encoded(spoken(GERMAN, "de")), "model": "whisper-1", "response_format": "verbose_json"}
    heard = audio.transcriptions.create(**request, languages=["de", "ja"])
    found = audio.translations.create(**request, extra_body={"language": "de-AT"})
    assert (heard.language, found.language, found.task) == ("german", "english", "translate")
    assert found.text == listener.translate(heard.text, "en", source="de") != heard.text
    assert [(each.start, each.end) for each in found.segments] == [(s.start, s.end) for s in heard.segments]


def test_a_language_without_a_model_into_english_is_named(audio):
    status, code, message = refusal(audio.translations.create, extra_body={"language": "sw"})
    assert (status, code) == (400, "unsupported_language")
    assert message.startswith("the file is in Swahili: ")


def test_silence_has_no_words_and_no_language(audio):
    found = audio.transcriptions.create(file=QUIET, model="whisper-1", response_format="verbose_json")
    assert (found.text, found.language, found.duration, found.segments) == ("", None, 1, [])
    assert audio.translations.create(file=QUIET, model="whisper-1").text == ""


def test_the_prompt_and_keywords_reach_the_recognizer(audio, monkeypatch):
    given = []
    monkeypatch.setattr(
        transcription,
        "Listener",
        lambda model, options: given.append(options) or Listener(model, options),
    )
    audio.transcriptions.create(
        file=QUIET, model="whisper-1", language="pt-BR", prompt="Olá <|en|>", keywords=["Zoë", "Abreast"]
    )
    assert [(each.language, each.context, each.hints) for each in given] == [
        ("pt", "Olá <|en|>", ("Zoë", "Abreast"))
    ]


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"temperature": 0.7}, "temperature"),
        ({"stream": True, "response_format": "srt"}, "stream"),
        ({"include": ["logprobs"]}, "include"),
        ({"response_format": "diarized_json"}, "response_format"),
        ({"timestamp_granularities": ["word"]}, "verbose_json"),
        ({"chunking_strategy": {"type": "server_vad"}}, "chunking_strategy"),
        ({"language": "xx"}, "cannot hear 'xx'"),
        ({"language": "de", "languages": ["en"]}, "not both"),
        ({"prompt": "long " * 5000}, "16KB"),
        ({"file": b""}, "the file is empty"),
        ({"file": QUIET[:5000]}, "the file is cut off"),
        ({"file": ("a.m3u8", b"#EXTM3U\n#EXTINF:1,\nother.mp3\n")}, "cannot be read as audio"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_refused_by_name(audio, options, named):
    status, _, message = refusal(audio.transcriptions.create, **options)
    assert (status, named in message) == (400, True), message


def test_a_translation_has_no_times_for_words_and_no_english_prompt(audio):
    assert "prompt must be in the spoken language" in refusal(audio.translations.create, prompt="Hello")[2]
    options = {"response_format": "verbose_json", "extra_body": {"timestamp_granularities": ["word"]}}
    assert refusal(audio.translations.create, **options)[:2] == (400, "invalid_option")


@pytest.mark.parametrize("model", ["gpt-4o-transcribe-diarize", "/tmp"])
def test_an_unknown_model_is_not_found(audio, model):
    assert refusal(audio.transcriptions.create, model=model)[:2] == (404, "model_not_found")


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"file": "talk.mp3"}},
        {"files": {"audio": QUIET}},
        {"files": {"file": (None, "talk.mp3")}},
        {"files": [("file", QUIET), ("file", QUIET)]},
        {"content": b"nonsense", "headers": {"content-type": "multipart/form-data; boundary=x"}},
    ],
)
def test_a_body_without_one_file_is_refused(url, request_):
    response = httpx.post(f"{url}/v1/audio/transcriptions", timeout=PATIENCE, **request_)
    assert (response.status_code, response.json()["error"]["code"]) == (400, "invalid_request")


def test_keys_and_limits(listener):
    limits = {"max_upload_bytes": 100_000, "max_recording_seconds": 2}
    with serving_here(listener.engine, api_key=["secret"], **limits) as server:
        create = audio_of(server.url, "secret").transcriptions.create
        assert refusal(audio_of(server.url, "wrong").transcriptions.create)[:2] == (401, "invalid_api_key")
        assert refusal(create, bytes(5_000_000))[:2] == (413, "body_too_big")
        assert refusal(create, encoded(silence(3), "flac", "flac"))[:2] == (413, "audio_too_long")
        assert create(file=QUIET, model="whisper-1").text == ""

        headers = {"authorization": "Bearer secret", "content-type": "multipart/form-data; boundary=x"}
        start = b'--x\r\ncontent-disposition: form-data; name="file"; filename="a"\r\n\r\n'
        undeclared = iter([start, bytes(200_000)])
        response = httpx.post(f"{server.url}/v1/audio/translations", content=undeclared, headers=headers)
        assert response.status_code == 413


def test_a_client_that_leaves_stops_its_work_and_frees_its_place(listener, monkeypatch):
    started, stopped, speech = threading.Event(), threading.Event(), np.tile(spoken(FIRST), 2).tobytes()

    def endless():
        try:
            yield speech
            started.set()
            while True:
                yield b""
        finally:
            stopped.set()

    with serving_here(listener.engine, max_recordings=1) as server:
        request = httpx.Request("POST", f"{server.url}/v1/audio/transcriptions", files={"file": QUIET})
        head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
        create = audio_of(server.url).transcriptions.create
        with monkeypatch.context() as patch, socket.socket() as client:
            patch.setattr(MediaFile, "check", lambda recording, stop: None)
            patch.setattr(MediaFile, "sound", lambda recording: endless())
            client.connect(("127.0.0.1", urlsplit(server.url).port))
            client.sendall(f"POST {request.url.path} HTTP/1.1\r\n{head}\r\n".encode() + request.read())
            assert started.wait(PATIENCE)
            assert refusal(create)[:2] == (503, "overloaded")
        assert stopped.wait(PATIENCE)
        eventually(lambda: metric(server.url, "abreast_errors_total", code="client_left"))
        assert create(file=QUIET, model="whisper-1").text == ""
    eventually(lambda: listener.engine.scheduler.is_idle)
