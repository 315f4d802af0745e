"""The blocking client."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Self, Unpack, overload

import httpx
from websockets.sync.client import ClientConnection, connect

from abreast_client import protocol
from abreast_client.events import Event
from abreast_client.protocol import Inbox, Options, StreamOptions, reaching


class Stream:
    """Iterating gives events as they come, up to `Done`. One thread may send while another iterates."""

    def __init__(self, socket: ClientConnection, url: str, first_frame: str | bytes) -> None:
        self._socket, self._url = socket, url
        self._inbox = Inbox(url)
        self.ready = self._inbox.accept_first(first_frame)

    def send_words(self, words: Iterable[str], final: bool = False) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        self._send(protocol.words_message(words, final))

    def send_text(self, text: str, final: bool = False) -> None:
        """Raw text, cut anywhere."""
        self._send(protocol.text_message(text, final))

    def send_partial(self, text: str) -> None:
        """A recognizer's unstable tail, which replaces the last one."""
        self._send(protocol.partial_message(text))

    def flush(self) -> None:
        """End the open segment. `Flushed` follows its output."""
        self._send(protocol.FLUSH)

    def end(self) -> None:
        """End the stream. `Done` follows all output."""
        self._send(protocol.END)

    def __iter__(self) -> Iterator[Event]:
        while not self._inbox.done:
            with self._inbox.receiving():
                frame = self._socket.recv()
            if event := self._inbox.accept(frame):
                yield event

    def _send(self, message: str) -> None:
        with reaching(self._url):
            self._socket.send(message)


class Client:
    def __init__(self, url: str = protocol.DEFAULT_URL, *, timeout: float = protocol.DEFAULT_TIMEOUT) -> None:
        self._url, self._timeout = protocol.http_url(url), timeout
        self._http = httpx.Client(base_url=self._url, timeout=timeout)

    @overload
    def translate(self, texts: str, target: str, **options: Unpack[Options]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, texts: Iterable[str], target: str, **options: Unpack[Options]) -> list[str]: ...
    def translate(
        self, texts: str | Iterable[str], target: str, **options: Unpack[Options]
    ) -> str | list[str]:
        """Translate finished texts. One string gives one string."""
        with reaching(self._url):
            response = self._http.post("/v1/translate", json=protocol.translate_body(texts, target, options))
        return protocol.read_translations(response, texts)

    def models(self) -> list[dict[str, Any]]:
        with reaching(self._url):
            return protocol.read_models(self._http.get("/v1/models"))

    @contextmanager
    def stream(self, target: str, **options: Unpack[StreamOptions]) -> Iterator[Stream]:
        """Open a live stream. Leaving the block closes it, and drops what is unfinished."""
        with ExitStack() as opened:
            with reaching(self._url):
                url = protocol.stream_url(self._url, target, options)
                socket = opened.enter_context(connect(url, **protocol.SOCKET_SETTINGS))
                first_frame = socket.recv(self._timeout)
            yield Stream(socket, self._url, first_frame)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
