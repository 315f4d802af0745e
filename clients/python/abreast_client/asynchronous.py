"""The asyncio client."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, Self, Unpack, overload

import httpx
from websockets.asyncio.client import ClientConnection, connect

from abreast_client import protocol
from abreast_client.events import Event
from abreast_client.protocol import Inbox, Options, StreamOptions, reaching


class AsyncStream:
    """As `Stream`, for asyncio. One task may send while another iterates."""

    def __init__(self, socket: ClientConnection, url: str, first_frame: str | bytes) -> None:
        self._socket, self._url = socket, url
        self._inbox = Inbox(url)
        self.ready = self._inbox.accept_first(first_frame)

    async def send_words(self, words: Iterable[str], final: bool = False) -> None:
        await self._send(protocol.words_message(words, final))

    async def send_text(self, text: str, final: bool = False) -> None:
        await self._send(protocol.text_message(text, final))

    async def send_partial(self, text: str) -> None:
        await self._send(protocol.partial_message(text))

    async def flush(self) -> None:
        await self._send(protocol.FLUSH)

    async def end(self) -> None:
        await self._send(protocol.END)

    async def __aiter__(self) -> AsyncIterator[Event]:
        while not self._inbox.done:
            with self._inbox.receiving():
                frame = await self._socket.recv()
            if event := self._inbox.accept(frame):
                yield event

    async def _send(self, message: str) -> None:
        with reaching(self._url):
            await self._socket.send(message)


class AsyncClient:
    """As `Client`, for asyncio."""

    def __init__(self, url: str = protocol.DEFAULT_URL, *, timeout: float = protocol.DEFAULT_TIMEOUT) -> None:
        self._url, self._timeout = protocol.http_url(url), timeout
        self._http = httpx.AsyncClient(base_url=self._url, timeout=timeout)

    @overload
    async def translate(self, texts: str, target: str, **options: Unpack[Options]) -> str: ...  # type: ignore[overload-overlap]
    @overload
    async def translate(self, texts: Iterable[str], target: str, **options: Unpack[Options]) -> list[str]: ...
    async def translate(
        self, texts: str | Iterable[str], target: str, **options: Unpack[Options]
    ) -> str | list[str]:
        with reaching(self._url):
            response = await self._http.post(
                "/v1/translate", json=protocol.translate_body(texts, target, options)
            )
        return protocol.read_translations(response, texts)

    async def models(self) -> list[dict[str, Any]]:
        with reaching(self._url):
            return protocol.read_models(await self._http.get("/v1/models"))

    @asynccontextmanager
    async def stream(self, target: str, **options: Unpack[StreamOptions]) -> AsyncIterator[AsyncStream]:
        async with AsyncExitStack() as opened:
            with reaching(self._url):
                url = protocol.stream_url(self._url, target, options)
                socket = await opened.enter_async_context(connect(url, **protocol.SOCKET_SETTINGS))
                first_frame = await asyncio.wait_for(socket.recv(), self._timeout)
            yield AsyncStream(socket, self._url, first_frame)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
