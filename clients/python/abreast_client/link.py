"""A stream's connection, which is made again whenever it breaks."""

import asyncio
import json
import logging
import random
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from time import monotonic
from typing import Any, NoReturn

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed

from abreast_client.events import AbreastError, Loading, parse_loading
from abreast_client.journal import Journal
from abreast_client.protocol import PING, SOCKET_SETTINGS, Endpoint, reaching

Message = dict[str, Any]

QUIET_SECONDS = 10
"""After this much silence the server is pinged, and after as much again the connection is taken for dead."""
MOST_KEPT_BYTES = 8 << 20
"""Over four minutes at 16 kHz. At 48 kHz, it is still more than the recognizer needs to move on."""
_FINAL_CLOSES = (1000, 1008, 1009, 1011)

logger = logging.getLogger("abreast_client")


class Link:
    """`messages` gets all that the server sends, without gaps or repeats, and last why it ended."""

    def __init__(
        self,
        endpoint: Endpoint,
        url: str,
        on_loading: Callable[[Loading], None] | None = None,
        setup: str | None = None,
    ) -> None:
        self._setup = setup
        self.messages: asyncio.Queue[Message | AbreastError] = asyncio.Queue()
        self.resumes = 0
        self.outage: AbreastError | None = None
        self._endpoint, self._url, self._on_loading = endpoint, url, on_loading
        self._journal = Journal()
        self._socket: ClientConnection | None = None
        self._sending = asyncio.Lock()
        self._ended: AbreastError | None = None
        self._heard = False
        self._news = asyncio.Event()

    async def open(self) -> Message:
        try:
            self._socket, ready = await self._connect(self._endpoint.timeout)
        except AbreastError as error:
            if error.code != "restarting":  # A balancer needs a moment to learn that a replica is stopping.
                raise
            self._socket, ready = await self._reconnect(error)
        self._journal.note_received(ready)
        self._following = asyncio.create_task(self._follow(self._socket))
        return ready

    async def send(self, message: str | bytes) -> None:
        """While the connection is down, the message waits in the journal."""
        async with self._sending:
            if self._ended:
                raise self._ended
            self._journal.note_sent(message)
            if self._socket:
                with suppress(ConnectionClosed):
                    await self._socket.send(message)

    async def send_sound(self, frame: bytes) -> None:
        """The journal takes a file no faster than the server does, even while the link is down."""
        while self._journal.size > MOST_KEPT_BYTES and not self._ended:
            self._news.clear()
            await self._news.wait()
        await self.send(frame)
        await asyncio.sleep(0)  # Or a sender that never has to wait would keep the answers from being read.

    async def close(self) -> None:
        self._following.cancel()
        await asyncio.wait([self._following])
        if self._socket:  # The task was cancelled before it began.
            await self._socket.close()

    async def _follow(self, socket: ClientConnection) -> None:
        ended = AbreastError("connection_lost", f"the stream at {self._endpoint.url} is closed")
        try:
            while cause := await self._receive_all(socket):
                self.outage = cause
                socket, _ = await self._reconnect(cause)
                self.resumes, self.outage = self.resumes + 1, None
        except AbreastError as error:
            ended = error
        finally:
            self._ended = ended
            self._news.set()
            self.messages.put_nowait(ended)

    async def _receive_all(self, socket: ClientConnection) -> AbreastError | None:
        """Returns why the connection broke, if resuming could mend it."""
        helpers = [asyncio.create_task(self._watch(socket)), asyncio.create_task(self._replay(socket))]
        refusal = held_back = None
        try:
            with reaching(self._endpoint.url):
                while True:
                    message = json.loads(await socket.recv())
                    self._heard, refusal = True, _refusal(message)
                    self._journal.note_received(message)
                    self._news.set()
                    if message["type"] == "loading":
                        self._report_loading(message)
                    # An error that we may wait out is passed on only if the socket outlives it.
                    if held_back:
                        self.messages.put_nowait(held_back)
                    held_back = message if refusal and refusal.retry_after is not None else None
                    if held_back:
                        helpers.append(asyncio.create_task(_ask_for_a_message(socket)))
                    else:
                        self.messages.put_nowait(message)
                    if message["type"] == "done":
                        return None
        except AbreastError as lost:
            cause = refusal if refusal and socket.close_code != 1006 else lost
            if socket.close_code in _FINAL_CLOSES or not self._journal.can_resume:
                raise cause from None
            return cause
        finally:
            self._socket = None
            for helper in helpers:
                helper.cancel()
            await socket.close()

    async def _replay(self, socket: ClientConnection) -> None:
        async with self._sending:
            if self._socket is not socket:
                with suppress(ConnectionClosed):
                    for message in self._journal.replay():
                        await socket.send(message)
                    self._socket = socket

    async def _watch(self, socket: ClientConnection) -> NoReturn:
        """A ping may wait behind our own words, but then their translation is coming."""
        while True:
            self._heard = False
            await asyncio.sleep(QUIET_SECONDS)
            with suppress(ConnectionClosed):
                try:
                    async with asyncio.timeout(QUIET_SECONDS):
                        if not self._heard:
                            await (await socket.ping())
                except TimeoutError:
                    if not self._heard:
                        socket.transport.abort()

    async def _reconnect(self, cause: AbreastError) -> tuple[ClientConnection, Message]:
        deadline = monotonic() + self._endpoint.resume_seconds
        for attempt in count():
            pause = (cause.retry_after or 0) + min(0.05 * 2 ** min(attempt, 6), 2) * random.uniform(0.5, 1)
            if monotonic() + pause >= deadline:
                break
            logger.info("Reconnecting: %s", cause)
            await asyncio.sleep(pause)
            try:
                return await self._connect(QUIET_SECONDS)
            except AbreastError as error:
                if error.retry_after is None and not error.code.startswith("connection_"):
                    raise
                cause = (
                    error if error.retry_after is not None else AbreastError("connection_lost", str(error))
                )
        raise cause

    async def _connect(self, patience: float) -> tuple[ClientConnection, Message]:
        resume = self._journal.resume_message() if self._journal.can_resume else None
        url = f"{self._url}&resume=true" if resume else self._url
        with reaching(self._endpoint.url):
            socket = await connect(url, additional_headers=self._endpoint.headers, **SOCKET_SETTINGS)
            try:
                with suppress(ConnectionClosed):  # It has refused us already, and `recv` says why.
                    for message in filter(None, (self._setup, resume)):
                        await socket.send(message)
                while True:
                    async with asyncio.timeout(patience):
                        first = json.loads(await socket.recv())
                    if first["type"] != "loading":
                        break
                    self._report_loading(first)
                if first["type"] != "ready":
                    problem = f"{self._endpoint.url} did not answer as an Abreast server does"
                    raise _refusal(first) or AbreastError("connection_failed", problem)
            except asyncio.CancelledError:  # The caller is leaving, which a proper close tells the server.
                await socket.close()
                raise
            except BaseException:
                socket.transport.abort()
                raise
        return socket, first

    def _report_loading(self, message: Message) -> None:
        logger.info("The server is fetching %s", message["model"])
        if self._on_loading:
            self._on_loading(parse_loading(message))


async def _ask_for_a_message(socket: ClientConnection) -> None:
    with suppress(ConnectionClosed):
        await socket.send(PING)


def _refusal(message: Message) -> AbreastError | None:
    """An error that may be the reason for a close. One about a segment never is."""
    if message["type"] != "error" or "segment" in message:
        return None
    return AbreastError(message["code"], message["message"], message.get("retry_after"))
