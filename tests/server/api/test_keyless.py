"""A server without keys keeps its talks and rooms from other sites' pages and from other machines."""

from socket import create_connection

import httpx
import pytest
from starlette.requests import HTTPConnection

from abreast.api.operations.access import Access
from abreast.api.operations.settings import Settings
from tests.support.running import serving_here
from tests.support.sockets import open_socket, receive, refusal

PRIVATE = ["/v1/talks", "/v1/channels", "/v1/channels/hall/earlier?language=de"]
BODY = {"text": ["Why?"], "target": "de"}
FROM_AFAR = {"X-Forwarded-For": "192.0.2.7"}
"""uvicorn believes this from a proxy on its own machine."""


@pytest.fixture
def url(tiny_translator):
    settings = {"allow_host": ["https://Venue.example:8443"], "allow_origin": ["https://friend.example"]}
    with serving_here(tiny_translator.engine, **settings) as server:
        yield server.url


def statuses(url, headers):
    return {httpx.get(url + path, headers=headers).status_code for path in PRIVATE}


@pytest.mark.parametrize("host", ["localhost:1", "127.0.0.1", "[::1]:8000", "a.localhost", "venue.EXAMPLE"])
def test_it_answers_to_its_own_names(url, host):
    assert statuses(url, {"Host": host}) == {200}


@pytest.mark.parametrize(
    "host", ["rebound.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1", "["]
)
def test_it_refuses_other_names_except_for_health_checks(url, host):
    assert statuses(url, {"Host": host}) == {403}
    assert "--allow-host" in httpx.get(url, headers={"Host": host}).json()["error"]["message"]
    assert httpx.get(f"{url}/readyz", headers={"Host": host}).is_success


def test_a_socket_is_refused_under_another_name(url):
    with create_connection(("127.0.0.1", httpx.URL(url).port)) as connected:
        assert refusal(open_socket("http://rebound.example", sock=connected)) == ("forbidden", 1008)


def test_only_its_own_pages_and_listed_ones_may_use_http(url):
    assert statuses(url, {"Origin": url}) == statuses(url, {"Origin": "https://friend.example"}) == {200}
    for origin in ("https://stranger.example", "null", url + "0"):
        assert statuses(url, {"Origin": origin}) == {403}
        assert httpx.post(f"{url}/v1/translate", json=BODY, headers={"Origin": origin}).status_code == 403


def test_a_client_that_has_reset_its_connection_is_not_taken_for_a_local_one():
    def is_stranger(server):
        scope = {"type": "http", "headers": [], "client": None, "server": server}
        return Access(Settings()).speaker(HTTPConnection(scope)).is_stranger

    assert is_stranger(("192.0.2.1", 8000))
    assert not is_stranger(("/run/abreast.sock", None))


def test_another_machine_may_translate_but_has_no_rooms_or_talks(url, tiny_translator):
    assert statuses(url, FROM_AFAR) == {403}
    assert httpx.post(f"{url}/v1/translate", json=BODY, headers=FROM_AFAR).is_success
    for query, path in [
        ("target=de&channel=hall", "/v1/stream"),
        ("target=de&record=true", "/v1/stream"),
        ("", "/v1/channels/hall"),
    ]:
        assert refusal(open_socket(url, query, path, additional_headers=FROM_AFAR)) == ("forbidden", 1008)
    with open_socket(url, additional_headers=FROM_AFAR) as socket:
        assert receive(socket)["type"] == "ready"
    with serving_here(tiny_translator.engine, allow_network=True) as server:
        assert statuses(server.url, FROM_AFAR) == {200}
