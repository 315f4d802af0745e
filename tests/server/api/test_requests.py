"""Requests' ids, the log of those that are refused, and the version in the metrics."""

import io
import json
import logging
from importlib.metadata import version

import httpx
import pytest

from abreast import Translator
from abreast.api.operations.logs import Formatter
from abreast.api.service import Service
from tests.support.running import PATIENCE, eventually, metric, serving_here
from tests.support.sockets import open_socket, until_closed

KEY = {"Authorization": "Bearer the-key"}
BODY = {"text": ["My secret."], "target": "de"}


@pytest.fixture(scope="module")
def url(tiny_bundle):
    with (
        Translator(tiny_bundle, threads=2) as translator,
        serving_here(translator.engine, api_key=["the-key"], allow_origin=["https://a.example"]) as server,
    ):
        yield server.url


@pytest.fixture
def http(url):
    with httpx.Client(base_url=url, timeout=PATIENCE) as client:
        yield client


@pytest.fixture
def logged(caplog):
    """Waits for the server's line about the request that an answer is for."""
    caplog.set_level(logging.INFO, "abreast")
    handler = logging.StreamHandler(log := io.StringIO())
    handler.setFormatter(Formatter(as_json=True, error_text=False))
    logging.root.addHandler(handler)

    def line_for(answer):
        def find():
            lines = map(json.loads, log.getvalue().splitlines())
            return next((x for x in lines if x.get("request") == answer.headers["x-request-id"]), None)

        return eventually(find)

    yield line_for
    logging.root.removeHandler(handler)
    assert "secret" not in log.getvalue()


@pytest.mark.parametrize(
    ("method", "path", "headers", "refusal"),
    [
        ("POST", "/v1/translate?token=secret", {}, (401, "unauthorized", "/v1/translate")),
        ("POST", "/v1/translate", {"Authorization": "Bearer secret"}, (401, "unauthorized", "/v1/translate")),
        ("POST", "/v1/translate", KEY, (400, "unsupported_language", "/v1/translate")),
        ("POST", "/v2/translate?auth_key=secret", {}, (403, "unauthorized", "/v2/translate")),
        ("GET", "/v1/channels/secret/events", {}, (401, "unauthorized", "/v1/channels/{name}/events")),
        ("GET", "/secret", {}, (404, "not_found", None)),
        ("GET", "/secret", {"Accept": "application/xhtml+xml"}, (404, "not_found", None)),
    ],
)
def test_a_refusal_is_logged_without_the_clients_text(http, logged, method, path, headers, refusal):
    line = logged(http.request(method, path, headers=headers, json=BODY | {"target": "secret"}))
    assert (line["message"], line["method"], line["client"]) == ("Refused a request", method, "127.0.0.1")
    assert (line["status"], line["error"], line["route"]) == refusal


def test_a_proxys_header_is_logged_only_if_it_is_an_address(http, logged):
    for named, client in (("192.0.2.7", "192.0.2.7"), ("secret", None), ("fe80::1%secret", "fe80::1")):
        assert logged(http.get("/nothing", headers={"X-Forwarded-For": named}))["client"] == client


def test_each_request_has_its_own_id_which_a_page_can_read(http, logged):
    headers = KEY | {"Origin": "https://a.example"}
    first, second = (http.post("/v1/translate", headers=headers, json=BODY) for _ in range(2))
    assert first.headers["x-request-id"] != second.headers["x-request-id"]
    assert logged(second)["message"] == "Translated a request"
    assert "X-Request-ID" in second.headers["access-control-expose-headers"]


@pytest.mark.parametrize(
    ("given", "is_kept"), [("trace-1.a:B_2", True), ("a" * 65, False), ("a status=200", False), ('"', False)]
)
def test_a_clients_id_is_kept_only_if_it_is_harmless(http, logged, given, is_kept):
    assert (logged(http.get("/nothing", headers={"X-Request-ID": given}))["request"] == given) == is_kept


def test_a_socket_has_an_id_too(url, logged):
    with open_socket(url, "target=secret") as socket:
        until_closed(socket)
    line = logged(socket.response)
    assert (line["error"], line["route"]) == ("unauthorized", "/v1/stream")


def test_a_crash_is_found_by_the_id_in_its_answer(http, logged, monkeypatch):
    monkeypatch.setattr(Service, "offers", None)
    assert (answer := http.get("/v1/models")).status_code == 500
    assert "TypeError" in logged(answer)["exception"]


def test_the_metrics_have_the_version(url):
    assert metric(url, "abreast_build_info", version=version("abreast")) == 1
