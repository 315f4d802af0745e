"""The blocking client."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import partial
from typing import Any, Self, TypeVar, Unpack, overload

import httpx
from anyio.from_thread import BlockingPortal, start_blocking_portal

from abreast_client import protocol
from abreast_client.asynchronous import AsyncStream, open_stream
from abreast_client.events import AbreastError, Event, Loading, Translation
from abreast_client.protocol import Endpoint, ExportFormat, Options, Stamp, StreamOptions, reaching

Result = TypeVar("Result")


class Stream:
    """Iterating gives events as they come, up to `Done`. One thread may send while another iterates.

    A thread of its own keeps the connection, so that it resumes whether or not anyone is iterating.
    """

    def __init__(self, stream: AsyncStream, portal: BlockingPortal) -> None:
        self.ready = stream.ready
        self._stream, self._portal = stream, portal

    @property
    def resumes(self) -> int:
        """How often the stream has gone on over a new connection."""
        return self._stream.resumes

    @property
    def outage(self) -> AbreastError | None:
        """While it is trying to resume, why the connection broke."""
        return self._stream.outage

    def send_words(self, words: Iterable[str], final: bool = False, **stamp: Unpack[Stamp]) -> None:
        """Whole words. `final` ends the segment with the last of them."""
        self._call(partial(self._stream.send_words, **stamp), protocol.as_list(words), final)

    def send_text(self, text: str, final: bool = False, **stamp: Unpack[Stamp]) -> None:
        """Raw text, cut anywhere."""
        self._call(partial(self._stream.send_text, **stamp), text, final)

    def send_partial(self, text: str, **stamp: Unpack[Stamp]) -> None:
        """A recognizer's unstable tail, which replaces the last one."""
        self._call(partial(self._stream.send_partial, **stamp), text)

    def send_audio(self, pcm: bytes | bytearray | memoryview) -> None:
        """Little-endian 16-bit mono samples, cut anywhere. It waits if it is minutes ahead of the server."""
        self._call(self._stream.send_audio, pcm)

    def correct(self, segment: int, source: str, language: str | None = None) -> None:
        """Replace a finished segment's source, or withdraw the segment with "". `Correction` follows."""
        self._call(self._stream.correct, segment, source, language)

    def clear(self) -> None:
        """Flush, and take what this stream said in this sitting off the channel and the recorded talk."""
        self._call(self._stream.clear)

    def flush(self) -> None:
        """End the open segment. `Flushed` follows its output."""
        self._call(self._stream.flush)

    def end(self) -> None:
        """End the stream. `Done` follows all output."""
        self._call(self._stream.end)

    def __iter__(self) -> Iterator[Event]:
        while not self._stream.is_done and (event := self._call(self._stream.receive)):
            yield event

    def _call(self, method: Callable[..., Awaitable[Result]], *arguments: object) -> Result:
        try:
            return self._portal.call(method, *arguments)
        except (RuntimeError, CancelledError):  # Its `with` block has been left, and its thread is gone.
            raise AbreastError("connection_lost", "the stream is closed") from None


class Client:
    def __init__(
        self,
        url: str = protocol.DEFAULT_URL,
        *,
        timeout: float = protocol.DEFAULT_TIMEOUT,
        api_key: str | None = None,
        resume_seconds: float = protocol.DEFAULT_RESUME_SECONDS,
    ) -> None:
        """A stream that loses its connection tries to resume for `resume_seconds`; 0 is never."""
        self._url = protocol.http_url(url)
        self._endpoint = Endpoint(self._url, timeout, api_key, resume_seconds)
        self._http = httpx.Client(base_url=self._url, timeout=timeout, headers=self._endpoint.headers)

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

    def translations(
        self, texts: str | Iterable[str], target: str, **options: Unpack[Options]
    ) -> list[Translation]:
        """Like `translate`, but each text comes with its warnings."""
        with reaching(self._url):
            response = self._http.post("/v1/translate", json=protocol.translate_body(texts, target, options))
        return protocol.read_with_warnings(response)

    def models(self) -> list[dict[str, Any]]:
        with reaching(self._url):
            return protocol.read_models(self._http.get("/v1/models"))

    def catalogue(self) -> list[dict[str, Any]]:
        """The models that the server loads on demand."""
        with reaching(self._url):
            return protocol.read_list(self._http.get("/v1/models"), "catalogue")

    def voices(self) -> list[dict[str, Any]]:
        """The voices that a stream may name."""
        with reaching(self._url):
            return protocol.read_list(self._http.get("/v1/models"), "voices")

    def languages(self) -> list[dict[str, Any]]:
        """Each language's `code` and `name`, and the `targets` that it is translated into."""
        with reaching(self._url):
            return protocol.read_list(self._http.get("/v1/languages"), "languages")

    def talks(self, limit: int = 50, before: str | None = None) -> list[dict[str, Any]]:
        """Those that this key recorded, the newest first. For more, give the last one's id as `before`."""
        query = protocol.query_of(limit=limit, before=before)
        with reaching(self._url):
            return protocol.read_list(self._http.get("/v1/talks", params=query), "talks")

    def export_talk(
        self, talk: str, format: ExportFormat = "txt", language: str | None = None, retranslate: bool = False
    ) -> str:
        """A recorded talk, in `language` or else as it was spoken."""
        query = protocol.query_of(format=format, language=language, retranslate=retranslate)
        with reaching(self._url):
            return protocol.read_text(self._http.get(protocol.talk_path(talk), params=query))

    def correct_talk(
        self, talk: str, stream: str, segment: int, **correction: Unpack[protocol.TalkCorrection]
    ) -> dict[str, Any]:
        """`stream` and `segment` are the JSON export's. Returns the new `source`, `texts` and `warnings`."""
        path = protocol.segment_path(talk, stream, segment)
        with reaching(self._url):
            return protocol.read_object(self._http.patch(path, json=correction))

    def delete_talk(self, talk: str) -> None:
        with reaching(self._url):
            protocol.read_text(self._http.delete(protocol.talk_path(talk)))

    def channels(self) -> list[dict[str, Any]]:
        """This key's channels that have a speaker, or have just lost one: those are not `live`."""
        with reaching(self._url):
            return protocol.read_list(self._http.get("/v1/channels"), "channels")

    @contextmanager
    def stream(
        self,
        target: str | None = None,
        *,
        on_loading: Callable[[Loading], None] | None = None,
        **options: Unpack[StreamOptions],
    ) -> Iterator[Stream]:
        """Open a live stream. Leaving the block closes it, and drops what is unfinished.

        While the server fetches a model for it, `on_loading` is called now and then, on another thread.
        """
        with (
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(
                open_stream(self._endpoint, target, options, on_loading)
            ) as stream,
        ):
            yield Stream(stream, portal)

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
