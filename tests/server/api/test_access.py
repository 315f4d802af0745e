"""Keys, tokens, origins and what the log may hold."""

import json
import logging
import os
import time

import httpx
import pytest
import typer

from abreast import InputError
from abreast.api.operations.access import Access
from abreast.api.operations.logs import Formatter
from abreast.api.operations.settings import Settings
from abreast.cli import app
from abreast_client import AbreastError, Client
from tests.support.running import run, server_process, serving_here
from tests.support.sockets import open_socket, receive, refusal

KEY, OTHER_KEY = "first-secret", "second-secret"
BODY = {"text": ["Why?"], "target": "de"}


@pytest.fixture
def url(tiny_translator):
    with serving_here(
        tiny_translator.engine, api_key=[KEY, OTHER_KEY], allow_origin=["https://friend.example/"]
    ) as server:
        yield server.url


def post(url, path, credential, body):
    return httpx.post(
        url + path, json=body, headers={"Authorization": f"Bearer {credential}"} if credential else {}
    )


def token(url, **body):
    return post(url, "/v1/tokens", KEY, body).json()["token"]


def opens(socket):
    with socket as opened:
        return receive(opened)["type"] in ("ready", "channel")


@pytest.mark.parametrize("wrong", [None, "first", KEY + "x", "1.." + "0" * 32])
def test_translating_needs_a_key(url, wrong):
    for path, body in (("/v1/translate", BODY), ("/v1/tokens", {})):
        response = post(url, path, wrong, body)
        assert (response.status_code, response.headers["www-authenticate"]) == (401, "Bearer")
        assert post(url, path, OTHER_KEY, body).is_success
    assert refusal(open_socket(url, key=wrong)) == ("unauthorized", 1008)
    assert refusal(open_socket(url, "", "/v1/channels/hall", key=wrong)) == ("unauthorized", 1008)


def test_every_route_that_does_work_is_guarded(url):
    paths = httpx.get(f"{url}/openapi.json").json()["paths"]
    is_open = {
        path
        for path, methods in paths.items()
        for method in methods
        if httpx.request(
            method, url + path.format(name="hall", talk="0" * 24, stream="a", number=0)
        ).status_code
        not in (401, 403)
    }
    assert is_open - {"/languages"} == {"/v1/models", "/v1/languages", "/healthz", "/readyz", "/metrics"}


def test_the_client_sends_its_key(url):
    with Client(url, api_key=KEY) as client, client.stream("de") as stream:
        assert client.translate("Why?", "de")
        assert "token" not in stream.ready.options
    with Client(url) as client, pytest.raises(AbreastError, match="API key is needed"):
        client.translate("Why?", "de")


def test_a_token_works_in_a_query_and_a_key_does_not(url):
    assert opens(open_socket(url, f"target=de&token={token(url)}"))
    assert refusal(open_socket(url, f"target=de&token={KEY}")) == ("unauthorized", 1008)


def test_a_token_cannot_be_renewed_altered_or_used_late(url, monkeypatch):
    speaker, viewer = token(url, seconds=60), token(url, role="viewer", channel="hall")
    assert post(url, "/v1/tokens", speaker, {}).status_code == 403
    for altered in ("9" + speaker, viewer.replace("hall", "")):
        assert post(url, "/v1/translate", altered, BODY).status_code == 401
    assert post(url, "/v1/translate", speaker, BODY).is_success
    monkeypatch.setattr("abreast.api.operations.access.time.time", lambda now=time.time(): now + 62)  # noqa: B008
    assert "expired" in post(url, "/v1/translate", speaker, BODY).json()["error"]["message"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"seconds": 3601}, "at most 3600"),
        ({"role": "viewer"}, "needs a channel"),
        ({"role": "viewer", "channel": "a b"}, "64 letters"),
    ],
)
def test_a_bad_token_request_is_named(url, body, cause):
    response = post(url, "/v1/tokens", KEY, body)
    assert (response.status_code, cause in response.json()["error"]["message"]) == (400, True)


def test_a_token_is_good_on_a_replica_with_its_key_and_on_no_other(url, tiny_translator):
    for keys, status in (([OTHER_KEY, KEY], 200), ([OTHER_KEY], 401)):
        with serving_here(tiny_translator.engine, api_key=keys) as replica:
            assert post(replica.url, "/v1/translate", token(url), BODY).status_code == status


def test_a_viewer_can_only_follow_its_own_channel(url):
    with Client(url, api_key=KEY) as client, client.stream("de", channel="hall") as stream:
        viewer = stream.ready.channel["viewer_token"]
    assert opens(open_socket(url, f"token={viewer}", "/v1/channels/hall"))
    assert refusal(open_socket(url, f"token={viewer}", "/v1/channels/office")) == ("forbidden", 1008)
    assert refusal(open_socket(url, f"target=de&channel=hall&token={viewer}")) == ("forbidden", 1008)
    assert post(url, "/v1/translate", viewer, BODY).status_code == 403


def test_only_our_own_pages_and_listed_ones_may_connect(url):
    for path, query in (("/v1/stream", "target=de"), ("/v1/channels/hall", "")):
        for origin in (url, "https://friend.example"):
            assert opens(open_socket(url, query, path, KEY, origin=origin))
        for origin in ("https://stranger.example", "null", "http://[", url + "0"):
            assert refusal(open_socket(url, query, path, KEY, origin=origin)) == ("forbidden", 1008)
    answer = httpx.get(f"{url}/v1/models", headers={"Origin": "https://friend.example"})
    assert answer.headers["access-control-allow-origin"] == "https://friend.example"


@pytest.mark.parametrize(
    ("content", "cause"),
    [("# none yet\n\n", "holds no key"), ("two words\n", "key 1 must be"), ("a group=x\na\n", "given twice")],
)
def test_a_key_file_that_would_not_protect_is_refused(tmp_path, content, cause):
    (tmp_path / "keys").write_text(content)
    with pytest.raises(InputError, match=cause):
        Access(Settings(api_key_file=tmp_path / "keys"))


def test_a_bad_setting_stops_the_server():
    result = run("serve", "--port", 0, env=os.environ | {"ABREAST_MAX_STREAMS": "many"})
    assert (result.returncode, "max_streams" in result.stderr) == (1, True)


@pytest.mark.parametrize(("value", "port"), [("tcp://10.0.0.7:80", 8000), ("8001", 8001)])
def test_the_port_variable_that_kubernetes_sets_is_ignored(monkeypatch, value, port):
    monkeypatch.setenv("ABREAST_PORT", value)
    assert typer.main.get_command(app).commands["serve"].make_context("serve", []).params["port"] == port


def test_the_log_is_json_and_holds_neither_keys_nor_text(tiny_bundle, tmp_path):
    (tmp_path / "keys").write_bytes(f"\ufeff# The hall's\r\n{KEY}\r\n".encode())
    environment = os.environ | {"ABREAST_API_KEY": f"{OTHER_KEY},third-secret"}
    with server_process(tiny_bundle, "--api-key-file", tmp_path / "keys", env=environment) as server:
        with (
            Client(server.url, api_key=KEY) as client,
            client.stream("de", glossary={"secret": None}) as stream,
        ):
            client.translate("My secret.", "de")
            stream.send_text("My secret.", final=True)
            stream.end()
            list(stream)
        assert post(server.url, "/v1/translate", OTHER_KEY, BODY).is_success
        assert (
            refusal(open_socket(server.url, f"target=secret&token={token(server.url)}"))[0]
            == "unsupported_language"
        )
        assert "secret" not in httpx.get(f"{server.url}/metrics").text
        log = server.read_log()
    lines = [json.loads(line) for line in log.splitlines()]
    assert {line["message"]: line.get("words") for line in reversed(lines)}.items() >= {
        ("A stream ended", 2),
        ("Translated a request", 2),
    }
    assert "secret" not in log


@pytest.mark.parametrize("error_text", [False, True])
def test_an_exception_is_logged_with_its_message_only_on_request(error_text):
    word = "confidential"
    try:
        {}[word]
    except KeyError as error:
        record = logging.makeLogRecord(
            {"msg": "Failed", "levelname": "ERROR", "exc_info": (KeyError, error, None)}
        )
    trace = json.loads(Formatter(True, error_text).format(record))["exception"]
    assert ("KeyError" in trace, "test_access.py" in trace, word in trace) == (True, True, error_text)


def test_settings_come_from_the_environment_only_on_request(monkeypatch):
    for name, value in {
        "ALLOW_ORIGIN": "https://a.example, *",
        "MAX_STREAMS": "7",
        "MAX_VIEWERS": "",
        "DATABASE": "",
        "PORT": "1",
    }.items():
        monkeypatch.setenv(f"ABREAST_{name}", value)
    assert Settings.from_environment() == Settings(allow_origin=["https://a.example", "*"], max_streams=7)
    assert (Settings.from_environment(max_streams=3).max_streams, Settings().max_streams) == (3, 2000)
