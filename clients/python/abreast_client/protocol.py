"""All that the two clients share: everything but the waiting."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal, TypedDict
from urllib.parse import urlencode

import httpx
from websockets.exceptions import ConnectionClosed, WebSocketException

from abreast_client.events import AbreastError, Done, Error, Event, Ready, parse_event

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = 300.0

SOCKET_SETTINGS: dict[str, Any] = {
    "compression": None,
    # Keep reading while the caller sends, or a long text sent before any iteration would deadlock.
    "max_queue": None,
    # A ping waits behind the words that the server has not taken yet.
    "ping_timeout": None,
}
FLUSH = json.dumps({"type": "flush"})
END = json.dumps({"type": "end"})


class Options(TypedDict, total=False):
    source: str | None
    model: str | None
    k: int | Literal["full"]
    beam: int
    glossary: Mapping[str, str | None]
    backward_weight: float | None


class StreamOptions(Options, total=False):
    policy: str
    segment: Literal["auto", "manual"]
    idle_flush_ms: int | None
    drafts: bool
    stable_partials: int


def http_url(url: str) -> str:
    """A server's address, given with either kind of scheme or none."""
    url = url.rstrip("/") if "://" in url else f"http://{url.rstrip('/')}"
    return "http" + url.removeprefix("ws") if url.startswith("ws") else url


def stream_url(url: str, target: str, options: Mapping[str, object]) -> str:
    query = {
        name: value if isinstance(value, str) else json.dumps(value, default=dict)
        for name, value in {"target": target, **options}.items()
        if value is not None
    }
    return f"ws{url.removeprefix('http')}/v1/stream?{urlencode(query)}"


def words_message(words: Iterable[str], final: bool) -> str:
    return json.dumps({"type": "words", "words": _as_list(words), "final": final})


def text_message(text: str, final: bool) -> str:
    return json.dumps({"type": "text", "text": text, "final": final})


def partial_message(text: str) -> str:
    return json.dumps({"type": "partial", "text": text})


def translate_body(texts: Iterable[str], target: str, options: Options) -> dict[str, object]:
    return {"text": _as_list(texts), "target": target, **options}


def read_translations(response: httpx.Response, texts: Iterable[str]) -> str | list[str]:
    translations: list[str] = [each["text"] for each in _read_body(response)["translations"]]
    return translations[0] if isinstance(texts, str) else translations


def read_models(response: httpx.Response) -> list[dict[str, Any]]:
    return list(_read_body(response)["models"])


@contextmanager
def reaching(url: str) -> Iterator[None]:
    """Turns the transports' errors into ours."""
    try:
        yield
    except ConnectionClosed as error:
        raise AbreastError(
            "connection_lost", f"the stream at {url} closed before it was done: {error}"
        ) from error
    except (OSError, WebSocketException, httpx.TransportError) as error:
        raise AbreastError("connection_failed", f"no answer from {url}: {error!r}") from error


class Inbox:
    """Follows a stream's messages, to know when it is done and why it closed."""

    def __init__(self, url: str) -> None:
        self.done = False
        self._url = url
        self._last: Event | None = None

    def accept_first(self, frame: str | bytes) -> Ready:
        match self.accept(frame):
            case Ready() as ready:
                return ready
            case Error(code, message):
                raise AbreastError(code, message)
        raise AbreastError("connection_failed", f"{self._url} did not answer as an Abreast server does")

    def accept(self, frame: str | bytes) -> Event | None:
        self._last = parse_event(frame)
        self.done = isinstance(self._last, Done)
        return self._last

    @contextmanager
    def receiving(self) -> Iterator[None]:
        """A close by the server that follows an error is raised as that error."""
        with reaching(self._url):
            try:
                yield
            except ConnectionClosed as closed:
                if isinstance(self._last, Error) and closed.rcvd:
                    raise AbreastError(self._last.code, self._last.message) from closed
                raise


def _as_list(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _read_body(response: httpx.Response) -> Any:
    try:
        body = response.json()
        if response.is_success:
            return body
        raise AbreastError(body["error"]["code"], body["error"]["message"])
    except (ValueError, KeyError, TypeError):  # A proxy's own error page, say.
        message = f"{response.url} answered {response.status_code}, and not as an Abreast server does"
        raise AbreastError("connection_failed", message) from None
