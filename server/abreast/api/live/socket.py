"""The speakers' WebSocket route: one connection is one stream."""

import asyncio
import logging
import secrets
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from time import monotonic, perf_counter
from typing import NoReturn

from fastapi import APIRouter, WebSocket

from abreast.api.channels.publisher import Publisher, public_name
from abreast.api.live import messages, wire
from abreast.api.live.liveness import seems_frozen
from abreast.api.live.messages import Message
from abreast.api.live.opening import Identity, receive_resume, receive_setup
from abreast.api.live.outlet import Outlet
from abreast.api.operations.access import Caller
from abreast.api.operations.admission import Seat, cache_is_full
from abreast.api.racing import first_of
from abreast.api.schemas import VIEWER_TOKEN_SECONDS, SocketOptions
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.errors import InputError
from abreast.pipeline import timing
from abreast.pipeline.events import Done, Event, Loading
from abreast.pipeline.resume import Resume, ResumePoint
from abreast.pipeline.routes import Routes
from abreast.pipeline.stream import Stream
from abreast.registry.waiting import Progress
from abreast.speech.live.hearing import Hearing
from abreast.talks.recorder import Recorder
from abreast.talks.records import Recording
from abreast_models.config import LanguagePair

_BYTES_A_TERM = 100

logger = logging.getLogger(__name__)


def socket_routes(service: Service) -> APIRouter:
    router = APIRouter()

    @router.websocket("/v1/stream")
    async def stream(socket: WebSocket) -> None:
        async with wire.accepted(socket, service):
            service.access.check_origin(socket)
            caller = service.authorize(socket)
            service.require_ready()
            query = SocketOptions.parse(dict(socket.query_params))
            await _Connection(socket, service, caller, query).serve()

    return router


class _Connection:
    def __init__(self, socket: WebSocket, service: Service, caller: Caller, query: SocketOptions) -> None:
        self._socket, self._service, self._loop = socket, service, asyncio.get_running_loop()
        self._caller, self._query = caller, query
        self._pairs: list[LanguagePair] = []
        """The speaker's own, and then the channel's others."""
        self._identity = Identity("")
        self._hearing: Hearing | None = None
        # Events with their language, and replies that are ready to send.
        self._outbox: asyncio.Queue[tuple[LanguagePair, Event] | Message] = asyncio.Queue()
        self._sent = asyncio.Event()

    async def serve(self) -> None:
        """Run until the stream is done or the client leaves. A fatal error is raised."""
        socket, service, started = self._socket, self._service, monotonic()
        async with AsyncExitStack() as held:
            seat = held.enter_context(service.admission.stream(self._caller, []))
            query = self._query = await receive_setup(socket, service, self._query)
            if query.shared and not query.source:
                source = service.engine.registry.offers.implied_source(query.target, query.model)
                query = self._query = query.model_copy(update={"source": source})
            waiting = wait_for(service.engine.route(query, query.further_languages), self._report)
            routes = held.enter_context(await first_of(waiting, service.drain.deadline()))
            if query.audio:
                listening = wait_for(service.engine.hearing(query, routes), self._report)
                self._hearing = await first_of(listening, service.drain.deadline())
                held.callback(self._hearing.lease.release)
            await service.admission.assign(seat, routes, self._hearing)
            pair, *others = self._pairs = routes.pairs
            self._identity, resume = await receive_resume(socket, service, query)
            resume = resume._replace(
                point=replace(resume.point, clock=timing.started(resume.point.clock, None))
            )
            await self._choose_recording()
            publisher = (
                await held.enter_async_context(self._publisher(query.channel)) if query.channel else None
            )
            recorder = await self._begin_recording(resume.point) if query.record else None
            if recorder:
                held.push_async_callback(recorder.end, 0)
            outlet = Outlet(service.metrics, self._pairs, self._identity.token, publisher, recorder)
            stream = seat.stream = service.engine.open_stream(
                query,
                partial(self._emit, pair),
                also={each.target: partial(self._emit, each) for each in others},
                resume=resume,
                routes=routes,
                hearing=self._hearing,
            )
            held.enter_context(closing(stream))
            held.enter_context(service.metrics.for_pair(pair).open_streams.track_inprogress())
            held.callback(self._log, started, outlet)
            ready = await service.bulk.run(
                _BYTES_A_TERM * len(query.glossary), lambda: messages.encode(self._ready(routes, resume))
            )
            await wire.deliver(socket.send_text, ready, service)
            await first_of(
                self._send_all(outlet, routes, seat),
                self._receive_all(stream, seat),
                self._close_when_idle(seat),
                _close_when_evicted(seat),
                service.drain.deadline(),
                # A fast sender's pong waits behind its words.
                *(
                    [publisher.keep_claim(lambda: seems_frozen(socket) and not seat.backlog)]
                    if publisher
                    else []
                ),
            )

    async def _report(self, progress: Progress) -> None:
        await self._deliver(messages.from_event(Loading(*progress), perf_counter(), ""))

    async def _choose_recording(self) -> None:
        """The speakers of a shared channel who record with one key make one talk."""
        query, owner = self._query, self._service.access.owner(self._caller)
        if not query.record or self._identity.recording:
            return
        present = (
            await self._service.channels.speakers(query.channel) if query.channel and query.shared else []
        )
        theirs = (each.get("recording") for each in present if each.get("owner") == owner)
        recording = query.talk or next(filter(None, theirs), secrets.token_hex(12))
        self._identity = self._identity._replace(recording=recording)

    def _publisher(self, channel: str) -> Publisher:
        return Publisher(
            self._service.channels,
            channel,
            self._identity.secret,
            self._pairs,
            is_shared=self._query.shared,
            speaker=self._query.speaker,
            recording=self._identity.recording or None,
            owner=self._service.access.owner(self._caller),
        )

    async def _begin_recording(self, point: ResumePoint) -> Recorder:
        query, (secret, talk), owner = self._query, self._identity, self._service.access.owner(self._caller)
        recording = Recording(
            talk,
            owner,
            public_name(secret),
            query.channel,
            point.clock.zero,
            not query.talk,
            sitting=query.channel,
            connection=secrets.token_hex(8),
            first_segment=point.segment,
        )
        recorder = Recorder(self._service.archive, recording, self._report_recording)
        await recorder.begin(point.segment, afresh=False, must_exist=not query.resume)
        return recorder

    def _report_recording(self, problem: InputError | None) -> None:
        if problem:
            self._refuse(problem)
        else:
            self._outbox.put_nowait({"type": "recorded"})

    def _ready(self, routes: Routes, resume: Resume) -> Message:
        ready = messages.ready(routes[0], self._query)
        ready |= messages.resume_field(resume.point, self._identity.token)
        if self._hearing:
            ready["options"]["recognizer"] = self._hearing.name
        if self._query.record:
            ready["talk"] = self._identity.recording
        if name := self._query.channel:
            access = self._service.access
            token = None if access.is_open else access.token(self._caller, VIEWER_TOKEN_SECONDS, name)
            languages = [pair.target for pair in self._pairs]
            ready["channel"] = {"name": name, "languages": languages, "viewer_token": token}
        return ready

    def _emit(self, pair: LanguagePair, event: Event) -> None:
        with suppress(RuntimeError):  # The loop has closed, at shutdown.
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, (pair, event))

    def _refuse(self, error: InputError) -> None:
        self._service.metrics.count_error(error.code)
        self._outbox.put_nowait(messages.from_error(error))

    async def _receive_all(self, stream: Stream, seat: Seat) -> NoReturn:
        most_queued = self._service.settings.max_queued_words
        while True:
            frame = await wire.receive_frame(self._socket, self._service)
            try:
                size = len(frame) if isinstance(frame, str) else 0  # Sound is only queued.
                if await self._service.bulk.run(size, partial(self._take, frame, stream)):
                    seat.heard_at, seat.has_spoken = monotonic(), True
                else:
                    self._outbox.put_nowait(messages.PONG)
            except InputError as error:
                self._refuse(error)
            self._check_length(stream)
            # While we do not read, TCP slows the client.
            while not stream.input.has_room or stream.backlog + self._outbox.qsize() > most_queued:
                self._sent.clear()
                with suppress(TimeoutError):  # Some input, such as an empty final, is taken with no answer.
                    await asyncio.wait_for(self._sent.wait(), 1)

    def _check_length(self, stream: Stream) -> None:
        limit = self._service.settings.max_recording_seconds
        if self._query.pace == "recording" and stream.input.seconds > limit:
            raise InputError("audio_too_long", f"a recording may be at most {limit:g} s long")

    def _take(self, frame: str | bytes, stream: Stream) -> bool:
        """Returns whether it was input, and not a ping."""
        try:
            message = frame if isinstance(frame, bytes) else messages.parse(frame)
        except InputError:
            stream.count_unreadable()
            raise
        match message:
            case bytes():
                stream.send_audio(message)
                self._service.metrics.sound.inc(len(message) / 2 / self._query.sample_rate)
            case messages.Words(start=start, end=end, speaker=speaker):
                stream.send_words(message.words, message.final, start=start, end=end, speaker=speaker)
            case messages.Text(start=start, end=end, speaker=speaker):
                stream.send_text(message.text, message.final, start=start, end=end, speaker=speaker)
            case messages.Partial(start=start, end=end, speaker=speaker):
                stream.send_partial(message.text, start=start, end=end, speaker=speaker)
            case messages.Correct():
                stream.correct(message.segment, message.source, message.language)
            case messages.Flush():
                stream.flush(clears=message.type == "clear")
            case messages.End():
                stream.end()
            case messages.Ping():
                return False
            case messages.Resume(type=kind) | messages.Setup(type=kind):
                raise InputError("invalid_message", f"`{kind}` must be the first message, with {kind}=true")
        return True

    async def _send_all(self, outlet: Outlet, routes: Routes, seat: Seat) -> None:
        while True:
            item = await self._outbox.get()
            if is_done := isinstance(item, tuple) and isinstance(item[1], Done):
                await self._send_replies()
            if message := await outlet.announce(*item) if isinstance(item, tuple) else item:
                await self._deliver(message)
            self._sent.set()
            if routes.detector:  # Each language has its own models.
                seat.weight = self._service.admission.weight_of(routes, self._hearing)
            if is_done:
                return

    async def _send_replies(self) -> None:
        """A problem with the last segment's recording is queued behind `Done`."""
        for _ in range(self._outbox.qsize()):
            if isinstance(item := self._outbox.get_nowait(), dict):
                await self._deliver(item)

    async def _deliver(self, message: Message) -> None:
        await wire.deliver(self._socket.send_text, messages.encode(message), self._service)

    async def _close_when_idle(self, seat: Seat) -> NoReturn:
        limit = self._service.settings.idle_seconds
        while (left := seat.heard_at + limit - monotonic()) > 0 or seat.backlog:
            await asyncio.sleep(max(left, min(limit, 1)))
        raise InputError("idle_timeout", f"the stream had no input for {limit:g} s")

    def _log(self, started: float, outlet: Outlet) -> None:
        fields = {
            "target": self._pairs[0].target,
            "words": outlet.words,
            "seconds": round(monotonic() - started, 1),
            "resumed": self._query.resume,
        }
        logger.info("A stream ended", extra={"fields": fields})


async def _close_when_evicted(seat: Seat) -> NoReturn:
    await seat.evicted.wait()
    raise cache_is_full()
