"""The asyncio client."""

from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Self, Unpack, cast, overload

import httpx

from abreast_client import protocol
from abreast_client.events import AbreastError, Done, Event, Loading, Ready, Translation, parse_event
from abreast_client.link import Link
from abreast_client.protocol import Endpoint, ExportFormat, Options, Stamp, StreamOptions, reaching


class AsyncStream:
    """As `Stream`, for asyncio. One task may send while another iterates."""

    def __init__(self, link: Link, ready: Ready) -> None:
        self.ready = ready
        self._link, self._send = link, link.send
        self.is_done = False

    @property
    def resumes(self) -> int:
        """How often the stream has gone on over a new connection."""
        return self._link.resumes

    @property
    def outage(self) -> AbreastError | None:
        """While it is trying to resume, why the connection broke."""
        return self._link.outage

    async def send_words(self, words: Iterable[str], final: bool = False, **stamp: Unpack[Stamp]) -> None:
        await self._send(protocol.words_message(words, final, **stamp))

    async def send_text(self, text: str, final: bool = False, **stamp: Unpack[Stamp]) -> None:
        await self._send(protocol.text_message(text, final, **stamp))

    async def send_partial(self, text: str, **stamp: Unpack[Stamp]) -> None:
        await self._send(protocol.partial_message(text, **stamp))

    async def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        for frame in protocol.sound_frames(pcm):
            await self._link.send_sound(frame)

    async def correct(self, segment: int, source: str, language: str | None = None) -> None:
        await self._send(protocol.correct_message(segment, source, language))

    async def clear(self) -> None:
        await self._send(protocol.CLEAR)

    async def flush(self) -> None:
        await self._send(protocol.FLUSH)

    async def end(self) -> None:
        await self._send(protocol.END)

    async def receive(self) -> Event | None:
        """The next event; None after `Done`."""
        while not self.is_done:
            if isinstance(message := await self._link.messages.get(), AbreastError):
                self._link.messages.put_nowait(message)  # For whoever asks next.
                raise message
            if event := parse_event(message):
                self.is_done = isinstance(event, Done)
                return event
        return None

    async def __aiter__(self) -> AsyncIterator[Event]:
        while event := await self.receive():
            yield event


@asynccontextmanager
async def open_stream(
    endpoint: Endpoint,
    target: str | None,
    options: StreamOptions,
    on_loading: Callable[[Loading], None] | None = None,
) -> AsyncIterator[AsyncStream]:
    url = protocol.stream_url(endpoint.url, target, options)
    link = Link(endpoint, url, on_loading, protocol.setup_message(options))
    ready = await link.open()
    try:
        yield AsyncStream(link, cast(Ready, parse_event(ready)))
    finally:
        await link.close()


class AsyncClient:
    """As `Client`, for asyncio."""

    def __init__(
        self,
        url: str = protocol.DEFAULT_URL,
        *,
        timeout: float = protocol.DEFAULT_TIMEOUT,
        api_key: str | None = None,
        resume_seconds: float = protocol.DEFAULT_RESUME_SECONDS,
    ) -> None:
        self._url = protocol.http_url(url)
        self._endpoint = Endpoint(self._url, timeout, api_key, resume_seconds)
        self._http = httpx.AsyncClient(base_url=self._url, timeout=timeout, headers=self._endpoint.headers)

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

    async def translations(
        self, texts: str | Iterable[str], target: str, **options: Unpack[Options]
    ) -> list[Translation]:
        with reaching(self._url):
            response = await self._http.post(
                "/v1/translate", json=protocol.translate_body(texts, target, options)
            )
        return protocol.read_with_warnings(response)

    async def models(self) -> list[dict[str, Any]]:
        with reaching(self._url):
            return protocol.read_models(await self._http.get("/v1/models"))

    async def catalogue(self) -> list[dict[str, Any]]:
        """The models that the server loads on demand."""
        with reaching(self._url):
            return protocol.read_list(await self._http.get("/v1/models"), "catalogue")

    async def voices(self) -> list[dict[str, Any]]:
        """The voices that a stream may name."""
        with reaching(self._url):
            return protocol.read_list(await self._http.get("/v1/models"), "voices")

    async def languages(self) -> list[dict[str, Any]]:
        """Each language's `code` and `name`, and the `targets` that it is translated into."""
        with reaching(self._url):
            return protocol.read_list(await self._http.get("/v1/languages"), "languages")

    async def talks(self, limit: int = 50, before: str | None = None) -> list[dict[str, Any]]:
        """Those that this key recorded, the newest first. For more, give the last one's id as `before`."""
        query = protocol.query_of(limit=limit, before=before)
        with reaching(self._url):
            return protocol.read_list(await self._http.get("/v1/talks", params=query), "talks")

    async def export_talk(
        self, talk: str, format: ExportFormat = "txt", language: str | None = None, retranslate: bool = False
    ) -> str:
        """A recorded talk, in `language` or else as it was spoken."""
        query = protocol.query_of(format=format, language=language, retranslate=retranslate)
        with reaching(self._url):
            return protocol.read_text(await self._http.get(protocol.talk_path(talk), params=query))

    async def correct_talk(
        self, talk: str, stream: str, segment: int, **correction: Unpack[protocol.TalkCorrection]
    ) -> dict[str, Any]:
        """`stream` and `segment` are the JSON export's. Returns the new `source`, `texts` and `warnings`."""
        path = protocol.segment_path(talk, stream, segment)
        with reaching(self._url):
            return protocol.read_object(await self._http.patch(path, json=correction))

    async def delete_talk(self, talk: str) -> None:
        with reaching(self._url):
            protocol.read_text(await self._http.delete(protocol.talk_path(talk)))

    async def channels(self) -> list[dict[str, Any]]:
        """This key's channels that have a speaker, or have just lost one: those are not `live`."""
        with reaching(self._url):
            return protocol.read_list(await self._http.get("/v1/channels"), "channels")

    def stream(
        self,
        target: str | None = None,
        *,
        on_loading: Callable[[Loading], None] | None = None,
        **options: Unpack[StreamOptions],
    ) -> AbstractAsyncContextManager[AsyncStream]:
        return open_stream(self._endpoint, target, options, on_loading)

    async def close(self) -> None:
        await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
