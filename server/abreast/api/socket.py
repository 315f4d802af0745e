"""The WebSocket route: one connection is one stream."""

import asyncio
import logging
from contextlib import suppress
from enum import IntEnum
from time import perf_counter

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from abreast.api import messages
from abreast.api.metrics import Metrics
from abreast.engine import Done, Engine, Event, Failed
from abreast.errors import EngineError, InputError
from abreast.options import StreamOptions

MAX_MESSAGE_BYTES = 1 << 20
MAX_QUEUED = 10_000
"""Words not yet translated and messages not yet sent. Past it we stop reading, and TCP slows the client."""

logger = logging.getLogger(__name__)


class Close(IntEnum):
    NORMAL = 1000
    CLIENT_FAULT = 1008
    TOO_BIG = 1009
    OUR_FAULT = 1011


def socket_routes(engine: Engine, metrics: Metrics) -> APIRouter:
    router = APIRouter()

    @router.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        async def close_with(error: InputError | EngineError, code: Close) -> None:
            metrics.count_error(error.code)
            await socket.send_json(messages.from_error(error))
            await socket.close(code)

        with suppress(WebSocketDisconnect):
            await socket.accept()  # Even a bad query is accepted: a browser cannot read a refused handshake.
            try:
                await _Connection(socket, engine, metrics).serve()
            except InputError as error:
                await close_with(
                    error, Close.TOO_BIG if error.code == "message_too_big" else Close.CLIENT_FAULT
                )
            except EngineError as error:
                await close_with(error, Close.OUR_FAULT)
            except WebSocketDisconnect:
                raise
            except Exception:
                logger.exception("A connection failed")
                await close_with(EngineError("the server failed; its log has the details"), Close.OUR_FAULT)

    return router


class _Connection:
    def __init__(self, socket: WebSocket, engine: Engine, metrics: Metrics) -> None:
        self._socket, self._metrics = socket, metrics
        self._options = StreamOptions.parse(dict(socket.query_params))
        self._outbox: asyncio.Queue[Event | InputError] = asyncio.Queue()
        self._sent = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._stream = engine.open_stream(self._options, self._emit)
        self._pair_metrics = metrics.for_pair(self._stream.plan.pair)

    async def serve(self) -> None:
        """Run until the stream is done or the client leaves. A fatal error is raised."""
        halves = [asyncio.create_task(self._send_all()), asyncio.create_task(self._receive_all())]
        try:
            with self._pair_metrics.open_streams.track_inprogress():
                finished, _ = await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
        finally:
            self._stream.close()
            for half in halves:
                half.cancel()
            await asyncio.gather(*halves, return_exceptions=True)
        for half in finished:
            half.result()

    def _emit(self, event: Event) -> None:
        with suppress(RuntimeError):  # The loop has closed, at shutdown.
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, event)

    async def _receive_all(self) -> None:
        while (frame := await self._socket.receive())["type"] != "websocket.disconnect":
            text = frame.get("text")
            if len(frame["bytes"] if text is None else text.encode()) > MAX_MESSAGE_BYTES:
                raise InputError("message_too_big", f"a message may hold at most {MAX_MESSAGE_BYTES} bytes")
            try:
                self._take(text)
            except InputError as error:
                self._outbox.put_nowait(error)
            while self._stream.backlog + self._outbox.qsize() > MAX_QUEUED:
                self._sent.clear()
                with suppress(TimeoutError):  # Some input, such as an empty final, is taken with no answer.
                    await asyncio.wait_for(self._sent.wait(), 1)

    def _take(self, text: str | None) -> None:
        if text is None:
            raise InputError("binary_frame", "binary frames are not supported: send JSON in text frames")
        match messages.parse(text):
            case messages.Words(words=words, final=final):
                self._stream.send_words(words, final)
            case messages.Text(text=text, final=final):
                self._stream.send_text(text, final)
            case messages.Partial(text=text):
                self._stream.send_partial(text)
            case messages.Flush():
                self._stream.flush()
            case messages.End():
                self._stream.end()

    async def _send_all(self) -> None:
        await self._socket.send_json(messages.ready(self._stream, self._options))
        while not isinstance(event := await self._outbox.get(), Failed):
            if isinstance(event, InputError):
                self._metrics.count_error(event.code)
                await self._socket.send_json(messages.from_error(event))
            else:
                now = perf_counter()
                self._pair_metrics.observe_live(event, now)
                await self._socket.send_json(messages.from_event(event, now))
            self._sent.set()
            if isinstance(event, Done):
                await self._socket.close(Close.NORMAL)
                return
        raise event.error
