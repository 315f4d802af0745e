"""A sitting's voice in one language. It is spoken and encoded once, for as long as anyone listens.

In a server with several processes, one of them speaks it, and each that has listeners relays it.
"""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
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
from abreast.errors import BusyError, InputError
from abreast.pipeline.events import Unspoken, Voice
from abreast.speech.synthesis.script import Script
from abreast_models.tags import AUTO

_SILENCE_SECONDS = 0.24
"""Silence is sent in pieces this long. Shorter ones cost more for each listener, and longer ones add lag."""
_LEAD_SECONDS = 0.1
_RELAYED_SECONDS = 2
"""A voice goes on for so long after a relay was answered, by when that has asked again."""
MOST_LATE: float = 3
"""A listener who is slower misses what should have been played more than so many seconds ago."""

logger = logging.getLogger(__name__)


class Programme(NamedTuple):
    """With no sitting, it is the silence that all who wait for one share."""

    channel: str = ""
    ticket: Ticket = Ticket()
    language: str = ""


TimedFrame = tuple[float, bytes]
"""With the time at which it is to be played, on a clock that all processes share."""
News = tuple[list[TimedFrame], float]
Source = Callable[[Programme, float, float], Awaitable[News | None]]


class Broadcast:
    def __init__(self, service: Service, programme: Programme, source: Source | None = None) -> None:
        """With a `source`, it relays that one's sound."""
        self._service, self._programme = service, programme
        self._frames: deque[TimedFrame] = deque()
        self._cleared_until = 0.0
        self._has_news = asyncio.Event()
        self._clauses: asyncio.Queue[Voice] = asyncio.Queue()
        self.task = asyncio.create_task(self._run(source))

    async def after(self, position: float) -> tuple[bytes, float]:
        """The frames that are to be played later than `position`, and the position after them."""
        position = max(position, perf_counter() - MOST_LATE, self._cleared_until)
        while not (self._frames and self._frames[-1][0] > position):
            await self._has_news.wait()
        frames = self._frames_after(position)
        return b"".join(sound for _, sound in frames), frames[-1][0]

    async def news(self, position: float, cleared_until: float) -> News:
        """For a relay, which has the frames up to `position`, and that `cleared_until`."""
        while not (frames := self._frames_after(position)) and self._cleared_until <= cleared_until:
            await self._has_news.wait()
        return frames, self._cleared_until

    def _frames_after(self, position: float) -> list[TimedFrame]:
        return list(takewhile(lambda frame: frame[0] > position, reversed(self._frames)))[::-1]

    def _add(self, frames: Iterable[TimedFrame], cleared_until: float = 0) -> None:
        self._frames.extend(frames)
        self._cleared_until, oldest = max(self._cleared_until, cleared_until), perf_counter() - MOST_LATE
        while self._frames and self._frames[0][0] < oldest:
            self._frames.popleft()
        self._has_news.set()
        self._has_news.clear()

    async def _relay(self, source: Source) -> None:
        position = 0.0
        while news := await source(self._programme, position, self._cleared_until):
            position = max([position, *(played_at for played_at, _ in news[0])])
            self._add(*news)

    async def _run(self, source: Source | None) -> None:
        try:
            await (self._relay(source) if source else first_of(self._encode(), self._speak()))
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
            ends_at = max(ends_at, perf_counter() - MOST_LATE)
            self._add((ends_at + count * FRAME_SECONDS, each) for count, each in enumerate(frames))
            ends_at += len(frames) * FRAME_SECONDS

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
                    self._add((), cleared_until=self._frames[-1][0])  # Nobody who joins now may hear it.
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
        self._on_air: dict[tuple[Programme, bool], Broadcast] = {}
        self._listeners: Counter[Broadcast] = Counter()
        service.peers.answer(self._feed_relay)

    def tuned_to(self, programme: Programme) -> AbstractContextManager[Broadcast]:
        is_relayed = bool(programme.ticket.sitting) and not self._service.peers.is_alone
        return self._held(programme, is_relayed)

    @contextmanager
    def _held(self, programme: Programme, is_relayed: bool) -> Iterator[Broadcast]:
        key, source = (programme, is_relayed), self._ask_speaker if is_relayed else None
        if not (broadcast := self._on_air.get(key)) or broadcast.task.done():
            broadcast = self._on_air[key] = Broadcast(self._service, programme, source)
        self._listeners[broadcast] += 1
        try:
            yield broadcast
        finally:
            self._listeners[broadcast] -= 1
            if not self._listeners[broadcast]:
                del self._listeners[broadcast]
                broadcast.task.cancel()
                if self._on_air.get(key) is broadcast:
                    del self._on_air[key]

    async def _ask_speaker(self, programme: Programme, position: float, cleared_until: float) -> News | None:
        ask = self._service.peers.ask_one
        with suppress(BusyError):
            return await ask(programme, self._feed_relay, programme, position, cleared_until)
        await asyncio.sleep(_SILENCE_SECONDS)  # That process has ended, and another will take over.
        return [], cleared_until

    async def _feed_relay(self, programme: Programme, position: float, cleared_until: float) -> News | None:
        """None if the voice has stopped."""
        held = ExitStack()
        broadcast = held.enter_context(self._held(programme, is_relayed=False))
        try:
            return await first_of(broadcast.news(position, cleared_until), asyncio.shield(broadcast.task))
        finally:
            asyncio.get_running_loop().call_later(_RELAYED_SECONDS, held.close)
