"""The ways that fields arrive, and what is said to bad ones."""

import json

import httpx
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from abreast import Translator
from abreast.api import create_app
from abreast.api.dropin import deepl, libretranslate
from abreast.api.operations.settings import Settings
from tests.support.running import PATIENCE, metric

HOUSE, HAUS = "The house is small.", "Das Haus ist klein."
FIELDS = {"q": HOUSE, "source": "en", "target": "de"}
JSON = {"Content-Type": "application/json"}
PAIRS = ["de en", "fr en", "en pt", "en pt_BR"]


def post(url, **request):
    return httpx.post(url, timeout=PATIENCE, **request)


@pytest.fixture(scope="module")
def engine(tiny_bundle):
    with Translator(tiny_bundle, threads=1) as translator:
        yield translator.engine


@pytest.fixture(scope="module")
def client(engine):
    with TestClient(create_app(engine, Settings(max_speakers=1))) as client:
        yield client


@pytest.mark.parametrize(
    "request_",
    [
        {"json": FIELDS | {"alternatives": 0, "api_key": "", "format": None}},
        {"data": FIELDS},
        {"params": FIELDS},
        {"files": {name: (None, value) for name, value in FIELDS.items()}},
        {"content": json.dumps(FIELDS)},
        {"params": {"target": "de"}, "data": {"q": HOUSE, "source": "en"}},
    ],
)
def test_fields_come_in_any_form(server, request_):
    assert post(f"{server}/translate", **request_).json() == {"translatedText": HAUS}


@pytest.mark.parametrize(
    ("encoding", "q", "expected"),
    [("json", [HOUSE], [HAUS]), ("data", [HOUSE, ""], [HAUS, ""]), ("json", [], []), ("json", "", "")],
)
def test_the_answer_has_the_shape_of_q(server, encoding, q, expected):
    assert post(f"{server}/translate", **{encoding: FIELDS | {"q": q}}).json() == {"translatedText": expected}


def test_confidence_follows_what_the_text_shows(server):
    def detected(q):
        return post(f"{server}/translate", json={"q": q, "target": "de"}).json()["detectedLanguage"]

    assert detected("12:30") == {"language": "en", "confidence": 0}
    english, german = detected([HOUSE, HAUS])
    assert (english["language"], german["language"]) == ("en", "de")
    assert 50 < english["confidence"] <= 100


@pytest.mark.parametrize(
    ("request_", "problem"),
    [
        ({"json": {"target": "de"}}, "q: Field required"),
        ({"json": FIELDS | {"q": [1]}}, "q.0: Input should be a valid string"),
        ({"json": FIELDS | {"alternatives": -1}}, "alternatives: Input should be greater than or equal to 0"),
        ({"json": FIELDS | {"format": "pdf"}}, "format: Input should be 'text' or 'html'"),
        ({"json": FIELDS | {"tone": "warm"}}, "the option 'tone' is not supported"),
        ({"json": FIELDS | {"api_key": 5}}, "api_key must be one string"),
        ({"json": FIELDS | {"q": "x" * 2000}}, "without a space"),
        ({"json": [FIELDS]}, "must be a JSON object"),
        ({"content": "{", "headers": JSON}, "not valid JSON"),
        ({"content": "[" * 100_000, "headers": JSON}, "nests too deeply"),
        ({"content": json.dumps(FIELDS | {"q": "<a b='\ud800'>", "format": "html"})}, "lone surrogate"),
        ({"content": "q=caf%E9&target=de"}, "not in UTF-8"),
        ({"data": FIELDS, "files": {"q": b"text"}}, "form of text fields"),
        ({"content": "x", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "multipart"),
    ],
)
def test_a_bad_request_is_told_its_fault(client, request_, problem):
    response = client.post("/translate", **request_)
    assert response.status_code == 400
    assert problem in response.json()["error"]


def test_refusals_are_counted(server):
    before = metric(server, "abreast_errors_total", code="unsupported_language")
    post(f"{server}/v2/translate", json={"text": [HOUSE], "target_lang": "JA"})
    assert metric(server, "abreast_errors_total", code="unsupported_language") == before + 1


def test_both_apis_share_the_rate_limit(engine):
    with TestClient(
        create_app(engine, Settings(max_speakers=1, api_key=["k"], requests_per_minute=1))
    ) as client:
        assert client.get("/v2/usage", params={"auth_key": "k"}).status_code == 200
        for path, key, field in (
            ("/translate", "api_key", "error"),
            ("/v2/translate", "auth_key", "message"),
        ):
            response = client.post(path, json={key: "k"})
            assert (response.status_code, list(response.json())) == (429, [field])
            assert int(response.headers["Retry-After"]) > 0


APIS = [
    ("/translate", "error", libretranslate.LibreFields, {"q": "a", "target": "de"}),
    ("/v2/translate", "message", deepl.DeepLFields, {"text": "a", "target_lang": "DE"}),
]
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 1e999, "html", "xml", "auto", "\ud800", "<b>&#0;"])
    | st.text(max_size=5),
    lambda values: st.lists(values, max_size=2) | st.dictionaries(st.text(max_size=2), values, max_size=1),
)


@given(st.data())
def test_no_request_is_our_fault(client, data):
    path, message_field, schema, valid = data.draw(st.sampled_from(APIS))
    changes = st.dictionaries(st.sampled_from([*schema.model_fields, "other"]), VALUES, max_size=2)
    body = data.draw(changes.map(lambda changed: json.dumps(valid | changed)) | st.binary(max_size=30))
    kinds = ["application/json", "application/x-www-form-urlencoded", "multipart/form-data", "\x7f"]
    response = client.post(path, content=body, headers={"Content-Type": data.draw(st.sampled_from(kinds))})
    assert response.status_code in (200, 400)
    if response.status_code == 400:
        assert [(name, type(value)) for name, value in response.json().items()] == [(message_field, str)]
