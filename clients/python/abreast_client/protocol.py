"""Requests, messages and answers: everything but the waiting."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, Unpack
from urllib.parse import quote, quote_plus, urlencode

import httpx
from websockets.exceptions import ConnectionClosed, WebSocketException

from abreast_client.events import AbreastError, Translation

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_TIMEOUT = 300.0
DEFAULT_RESUME_SECONDS = 60.0

SOCKET_SETTINGS: dict[str, Any] = {
    "compression": None,
    # Keep reading while the caller sends, or a long text sent before any iteration would deadlock.
    "max_queue": None,
    "max_size": None,  # `ready` repeats the glossary.
    # A ping waits behind the words that the server has not taken yet, so `Link` does its own.
    "ping_interval": None,
    "close_timeout": 1,
}
_FRAME_BYTES = 1 << 15
_LONGEST_IN_QUERY = 4000
"""Servers and proxies refuse an address of about twice this."""
ExportFormat = Literal["txt", "srt", "vtt", "json"]
FLUSH = json.dumps({"type": "flush"})
CLEAR = json.dumps({"type": "clear"})
END = json.dumps({"type": "end"})
PING = json.dumps({"type": "ping"})


class Options(TypedDict, total=False):
    source: str | None
    model: str | None
    k: int | Literal["full"]
    policy: str
    beam: int
    glossary: Mapping[str, str | Mapping[str, str | None] | None]
    backward_weight: float | None
    context: str | None
    formality: Literal["formal", "informal"] | None


class StreamOptions(Options, total=False):
    between: Sequence[str] | None
    segment: Literal["auto", "manual"]
    idle_flush_ms: int | None
    drafts: bool
    second_look: bool | None
    stable_partials: int
    audio: Literal["pcm16"] | None
    sample_rate: int
    recognizer: str | None
    pace: Literal["live", "recording"]
    voice: str | None
    channel: str | None
    languages: Sequence[str]
    speaker: str | None
    shared: bool
    record: bool
    talk: str | None


class Stamp(TypedDict, total=False):
    """When the words were said, in seconds on the caller's clock, and by whom."""

    start: float | None
    end: float | None
    speaker: str | None


class TalkCorrection(TypedDict, total=False):
    """A new `source`, which is withdrawn if empty, or else the `text` of one `language`."""

    source: str
    source_language: str
    language: str
    text: str


@dataclass(frozen=True)
class Endpoint:
    url: str
    timeout: float
    api_key: str | None = field(repr=False)
    resume_seconds: float

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.api_key}"} if self.api_key else {}


def http_url(url: str) -> str:
    """A server's address, given with either kind of scheme or none."""
    url = url.rstrip("/") if "://" in url else f"http://{url.rstrip('/')}"
    return "http" + url.removeprefix("ws") if url.startswith("ws") else url


def stream_url(url: str, target: str | None, options: StreamOptions) -> str:
    lists = {"languages": options.get("languages"), "between": options.get("between")}
    joined = {name: ",".join(as_list(each or ())) or None for name, each in lists.items()}
    moved = {"glossary": None, "setup": True} if setup_message(options) else {}
    query = {
        name: value if isinstance(value, str) else json.dumps(value, default=dict)
        for name, value in {"target": target, **options, **joined, **moved}.items()
        if value is not None
    }
    return f"ws{url.removeprefix('http')}/v1/stream?{urlencode(query)}"


def setup_message(options: StreamOptions) -> str | None:
    """For a glossary that is too long for the query."""
    message = json.dumps({"type": "setup", "glossary": options.get("glossary")}, default=dict)
    return message if len(quote_plus(message)) > _LONGEST_IN_QUERY else None


def words_message(words: Iterable[str], final: bool, **stamp: Unpack[Stamp]) -> str:
    return json.dumps({"type": "words", "words": as_list(words), "final": final, **stamp})


def text_message(text: str, final: bool, **stamp: Unpack[Stamp]) -> str:
    return json.dumps({"type": "text", "text": text, "final": final, **stamp})


def partial_message(text: str, **stamp: Unpack[Stamp]) -> str:
    return json.dumps({"type": "partial", "text": text, **stamp})


def correct_message(segment: int, source: str, language: str | None) -> str:
    return json.dumps({"type": "correct", "segment": segment, "source": source, "language": language})


def talk_path(talk: str) -> str:
    return f"/v1/talks/{quote(talk, safe='')}"


def segment_path(talk: str, stream: str, segment: int) -> str:
    return f"{talk_path(talk)}/segments/{quote(stream, safe='')}/{segment}"


def query_of(**values: str | int | None) -> dict[str, str | int]:
    return {name: value for name, value in values.items() if value}


def read_text(response: httpx.Response) -> str:
    return response.text if response.is_success else str(_read_body(response))


def sound_frames(pcm: bytes | bytearray | memoryview) -> Iterator[bytes]:
    """Each is a copy, so the caller may use its buffer again."""
    view = memoryview(pcm)
    if view.format not in ("B", "h", "<h") or (view.shape or ())[1:] not in ((), (1,)):
        problem = f"sound must be bytes or 16-bit mono samples, not {view.format!r} in the shape {view.shape}"
        raise AbreastError("invalid_audio", problem)
    flat = view.cast("B") if view.c_contiguous and view.nbytes else view.tobytes()
    return (bytes(flat[start : start + _FRAME_BYTES]) for start in range(0, len(flat), _FRAME_BYTES))


def translate_body(texts: Iterable[str], target: str, options: Options) -> dict[str, object]:
    return {"text": as_list(texts), "target": target, **options}


def read_translations(response: httpx.Response, texts: Iterable[str]) -> str | list[str]:
    translations: list[str] = [each["text"] for each in _read_body(response)["translations"]]
    return translations[0] if isinstance(texts, str) else translations


def read_with_warnings(response: httpx.Response) -> list[Translation]:
    found = _read_body(response)["translations"]
    return [
        Translation(each["text"], tuple(each.get("warnings", ())), each.get("source_language"))
        for each in found
    ]


def read_models(response: httpx.Response) -> list[dict[str, Any]]:
    return read_list(response, "models")


def read_object(response: httpx.Response) -> dict[str, Any]:
    return dict(_read_body(response))


def read_list(response: httpx.Response, name: str) -> list[dict[str, Any]]:
    return list(_read_body(response).get(name, ()))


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


def as_list(texts: Iterable[str]) -> list[str]:
    return [texts] if isinstance(texts, str) else list(texts)


def _read_body(response: httpx.Response) -> Any:
    try:
        body = response.json()
        if response.is_success:
            return body
        wait = response.headers.get("retry-after")
        raise AbreastError(body["error"]["code"], body["error"]["message"], float(wait) if wait else None)
    except (ValueError, KeyError, TypeError):  # A proxy's own error page, say.
        message = f"{response.url} answered {response.status_code}, and not as an Abreast server does"
        raise AbreastError("connection_failed", message) from None
