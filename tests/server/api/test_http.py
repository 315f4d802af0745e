"""The HTTP contract and the metrics, on a real server."""

import json
from contextlib import closing
from http.client import HTTPConnection

import httpx
import pytest
from fastapi.testclient import TestClient

from abreast.api import create_app
from abreast_client import Client, Delta, Segment
from tests.support import needs
from tests.support.running import PATIENCE, eventually, metric, run
from tests.support.text import SENTENCES


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server, timeout=PATIENCE) as http:
        yield http


@pytest.mark.parametrize("options", [{}, {"k": 2, "backward_weight": 0, "source": "en"}])
def test_translations_come_in_order(http, translator, options):
    texts = [*SENTENCES, "", "Thank you.\nWhy?"]
    response = http.post("/v1/translate", json={"text": texts, "target": "ro", **options})
    expected = translator.translate(texts, "ro", **options)
    assert response.json() == {"translations": [{"text": text} for text in expected]}


@pytest.mark.parametrize(
    ("body", "status", "code", "cause"),
    [
        (b'{"text": ', 400, "invalid_json", "not valid JSON"),
        (b"\xff\xfe\xfd", 400, "invalid_json", "not valid JSON"),
        (b"[" * 100_000, 400, "invalid_json", "not valid JSON"),
        (b"", 400, "invalid_request", "JSON object"),
        (b"[]", 400, "invalid_request", "JSON object"),
        (b'{"target": "de"}', 400, "invalid_request", "text: Field required"),
        (b'{"text": "a", "target": "de"}', 400, "invalid_request", "text: "),
        (b'{"text": ["\\ud800"], "target": "de"}', 400, "invalid_text", "surrogate"),
        (b'{"text": ["a"], "target": "\\ud800"}', 400, "unsupported_language", "supported"),
        (b'{"text": ["a"], "target": "xx"}', 400, "unsupported_language", "supported: de, fr, ro"),
        (b'{"text": ["a"], "target": "de", "k": 0}', 400, "invalid_option", "k: must be"),
        (
            b'{"text": ["a"], "target": "de", "backward_weight": NaN}',
            400,
            "invalid_option",
            "backward_weight",
        ),
        (b'{"text": ["a"], "target": "de", "tone": 4}', 400, "invalid_option", "unknown option 'tone'"),
        (
            b'{"text": ["a"], "target": "de", "model": "big"}',
            404,
            "unknown_model",
            "available: t5-small-live",
        ),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_bad_request_gets_its_cause(http, body, status, code, cause):
    response = http.post("/v1/translate", content=body, headers={"content-type": "application/json"})
    assert (response.status_code, response.json()["error"]["code"]) == (status, code)
    assert cause in response.json()["error"]["message"]


def test_other_errors_have_the_same_shape(http):
    assert http.get("/nowhere").json()["error"]["code"] == "not_found"
    assert http.get("/v1/translate").json()["error"]["code"] == "method_not_allowed"
    assert "Content-Type" in http.post("/v1/translate", data={"text": "a"}).json()["error"]["message"]


def test_a_client_that_leaves_cancels_its_request(server):
    batches, address = metric(server, "abreast_batch_size_count"), httpx.URL(server)
    body = json.dumps({"text": SENTENCES * 3000, "target": "de"})  # Many minutes of work.
    with closing(HTTPConnection(address.host, address.port)) as connection:
        connection.request("POST", "/v1/translate", body, {"Content-Type": "application/json"})
        eventually(lambda: metric(server, "abreast_batch_size_count") > batches)
    eventually(lambda: metric(server, "abreast_cache_pages") == 0)


def test_models_and_docs(http, default_bundle):
    (model,) = http.get("/v1/models").json()["models"]
    assert (model["name"], model["fingerprint"]) == ("t5-small-live", default_bundle.fingerprint)
    assert model["pairs"] == [{"source": "en", "target": target} for target in ("de", "fr", "ro")]
    assert "openapi.json" in http.get("/docs").text
    request = http.get("/openapi.json").json()["components"]["schemas"]["TranslateRequest"]
    assert http.post("/v1/translate", json=request["examples"][0]).is_success


def test_the_docs_list_the_drop_in_routes_with_examples_that_work(http):
    paths = http.get("/openapi.json").json()["paths"]
    assert {"/languages", "/v2/usage", "/v3/languages", "/v1/audio/speech"} <= paths.keys()
    form = paths["/v1/audio/translations"]["post"]["requestBody"]["content"]["multipart/form-data"]
    assert {"file", "model", "stream"} <= form["schema"]["properties"].keys()
    for path in ("/translate", "/v2/translate"):
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        assert "Haus" in http.post(path, json=example).text


def test_a_stopped_engine_is_alive_but_not_ready(tiny_translator):
    http = TestClient(create_app(tiny_translator.engine))
    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 200)
    tiny_translator.close()
    assert (http.get("/healthz").status_code, http.get("/readyz").status_code) == (200, 503)


def test_metrics_count_what_happened(server):
    pair = {"source": "en", "target": "fr"}
    series = {
        "words_in_total": pair,
        "words_out_total": pair,
        "word_latency_seconds_count": pair,
        "word_latency_seconds_sum": pair,
        "first_word_latency_seconds_count": pair,
        "lag_words_sum": pair,
        "queue_wait_seconds_count": {},
        "batch_size_sum": {},
        "backward_calls_total": {},
        "errors_total": {"code": "word_too_long"},
    }
    before = {name: metric(server, f"abreast_{name}", **labels) for name, labels in series.items()}
    with Client(server) as client, client.stream("fr", k=2, backward_weight=5) as stream:
        assert metric(server, "abreast_open_streams", **pair) == 1
        stream.send_text("x" * 2000)
        stream.send_text("The house is small. Thank you very much.")
        stream.end()
        events = list(stream)
        batch_text = client.translate("Good morning.", "fr")
    grown = {
        name: metric(server, f"abreast_{name}", **labels) - before[name] for name, labels in series.items()
    }

    sent = [event for event in events if isinstance(event, Delta)]
    finished = [event for event in events if isinstance(event, Segment)]
    assert grown["words_in_total"] == 10
    assert grown["words_out_total"] == len(" ".join([batch_text, *(each.text for each in finished)]).split())
    assert grown["word_latency_seconds_count"] == len(sent)
    told_ms = sum(each.compute_ms for each in sent)  # Each is measured a moment after its metric.
    assert told_ms / 2 < grown["word_latency_seconds_sum"] * 1000 <= told_ms + 0.1
    assert grown["first_word_latency_seconds_count"] == 2
    assert grown["lag_words_sum"] == pytest.approx(sum(each.latency.laal for each in finished))
    assert grown["queue_wait_seconds_count"] == grown["batch_size_sum"] > grown["backward_calls_total"] > 0
    assert grown["errors_total"] == 1


def test_prometheus_accepts_the_metrics(http):
    text = http.get("/metrics").text
    assert all(line.startswith(("# ", "abreast_")) for line in text.splitlines())
    checked = run("check", "metrics", text=text, command=[needs.program("promtool")])
    assert checked.returncode == 0, checked.stderr
