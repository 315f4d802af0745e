"""A sitting's voice in one language. It is spoken and encoded once, for as long as anyone listens."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from itertools import takewhile
from time import perf_counter
from typing import NamedTuple, NoReturn

from abreast.api.racing import first_of
from abreast.api.service import Service
from abreast.channels.events import (
    CaughtUp,
    ChannelClear,
    ChannelCorrection,
    ChannelDelta,
    ChannelEvent,
    ChannelSegment,
    ChannelStatus,
)
from abreast.channels.sitting import Ticket
from abreast.errors import InputError
from abreast.pipeline.events import Unspoken, Voice
from abreast.speech.synthesis.script import Script
from abreast_models.tags import AUTO

_SILENCE_SECONDS = 0.24
"""Silence is sent in pieces this long. Shorter ones cost more for each listener, and longer ones add lag."""
_LEAD_SECONDS = 0.1
MOST_LATE: float = 3
"""A listener who is slower misses what should have been played more than so many seconds ago."""

logger = logging.getLogger(__name__)


class Programme(NamedTuple):
    """With no sitting, it is the silence that all who wait for one share."""

    channel: str = ""
    ticket: Ticket = Ticket()
    language: str = ""


class Broadcast:
    def __init__(self, service: Service, programme: Programme) -> None:
        self._service, self._programme = service, programme
        self._frames: deque[tuple[float, bytes]] = deque()
        """Each with the time at which it is to be played."""
        self._cleared_until = 0.0
        self._has_news = asyncio.Event()
        self._clauses: asyncio.Queue[Voice] = asyncio.Queue()
        self.task = asyncio.create_task(self._run())

    async def after(self, position: float) -> tuple[bytes, float]:
        """The frames that are to be played later than `position`, and the position after them."""
        position = max(position, perf_counter() - MOST_LATE, self._cleared_until)
        while not (self._frames and self._frames[-1][0] > position):
            await self._has_news.wait()
        newest = list(takewhile(lambda frame: frame[0] > position, reversed(self._frames)))
        return b"".join(sound for _, sound in reversed(newest)), newest[0][0]

    async def _run(self) -> None:
        try:
            await first_of(self._encode(), self._speak())
        except InputError as error:  # Its listeners connect again.
            logger.info("A channel's voice has stopped", extra={"fields": {"error": error.code}})
        except Exception:
            logger.exception("A channel's voice failed")

    async def _encode(self) -> NoReturn:
        from abreast.speech.media.mp3 import FRAME_SECONDS, Mp3Encoder  # PyAV takes 20 MB.

        encoder, ends_at = Mp3Encoder(), perf_counter()
        while True:
            try:
                async with asyncio.timeout(ends_at - _LEAD_SECONDS - perf_counter()):
                    clause = await self._clauses.get()
                frames = await asyncio.to_thread(encoder.encode, clause.audio, clause.sample_rate)
            except TimeoutError:
                frames = encoder.silence(_SILENCE_SECONDS)
            ends_at = max(ends_at, (oldest := perf_counter() - MOST_LATE))
            self._frames.extend((ends_at + count * FRAME_SECONDS, each) for count, each in enumerate(frames))
            ends_at += len(frames) * FRAME_SECONDS
            while self._frames and self._frames[0][0] < oldest:
                self._frames.popleft()
            self._has_news.set()
            self._has_news.clear()

    async def _speak(self) -> None:
        (channel, ticket, language), service, loop = (
            self._programme,
            self._service,
            asyncio.get_running_loop(),
        )
        if not ticket.sitting:
            await loop.create_future()

        def emit(event: Voice | Unspoken) -> None:
            service.metrics.observe_voice(event)
            if isinstance(event, Voice) and event.audio:
                with suppress(RuntimeError):  # The loop has closed, at shutdown.
                    loop.call_soon_threadsafe(self._clauses.put_nowait, event)

        async def follow() -> NoReturn:
            viewer.offer(CaughtUp())
            is_history = True
            while True:
                event = await viewer.take()
                is_history &= not isinstance(event, CaughtUp)
                if isinstance(event, ChannelClear) and self._frames and not is_history:
                    self._cleared_until = self._frames[-1][0]  # Nobody who joins now may hear it.
                if isinstance(event, ChannelStatus) and language in event.languages and not track.has_started:
                    track.start(emit, [language])
                elif not (is_history and isinstance(event, ChannelSegment)):
                    with track.editing() as script:
                        _write(script, event, language)

        with closing(service.engine.voice_track(AUTO)) as track, service.admission.voice(track):
            async with service.channels.watch(channel, ticket, language, is_counted=False) as viewer:
                await first_of(follow(), viewer.wait_for_dismissal())


def _write(script: Script, event: ChannelEvent, language: str) -> None:
    """A caption in another language is of a panel's speaker who is not translated into this one."""
    match event:
        case ChannelDelta() if event.language == language:
            script.add((event.stream, event.segment), language, event.text, perf_counter())
        case ChannelSegment() if event.language == language:
            script.finish((event.stream, event.segment), language, event.text, perf_counter())
        case ChannelCorrection():
            script.correct((event.stream, event.segment), event.text, event.second_look)
        case ChannelClear(stream, before):
            script.withdraw(lambda key: key[0] == stream and key[1] < before)


class Broadcasts:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._on_air: dict[Programme, Broadcast] = {}
        self._listeners: Counter[Broadcast] = Counter()

    @contextmanager
    def tuned_to(self, programme: Programme) -> Iterator[Broadcast]:
        if not (broadcast := self._on_air.get(programme)) or broadcast.task.done():
            broadcast = self._on_air[programme] = Broadcast(self._service, programme)
        self._listeners[broadcast] += 1
        try:
            yield broadcast
        finally:
            self._listeners[broadcast] -= 1
            if not self._listeners[broadcast]:
                del self._listeners[broadcast]
                broadcast.task.cancel()
                if self._on_air.get(programme) is broadcast:
                    del self._on_air[programme]
