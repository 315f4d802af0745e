"""One speaker's connection, in any protocol: its admission, its flow, and what happens when it ends."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import NoReturn, TypeVar

from abreast.api.live.commands import Frame, Ping, Pong, Ready, Reply, ResumeStream, SendAudio, Setup
from abreast.api.live.identity import Identity
from abreast.api.live.liveness import seems_frozen
from abreast.api.live.sinks import Opening, Sink, open_sinks
from abreast.api.live.wire import ClientLeftError, Wire
from abreast.api.operations.access import Caller
from abreast.api.operations.admission import AdmittedStream, cache_is_full
from abreast.api.racing import first_of
from abreast.api.schemas import VIEWER_TOKEN_SECONDS, SocketOptions
from abreast.api.service import Service
from abreast.api.waiting import wait_for
from abreast.channels.sitting import Arrival, Departure
from abreast.errors import BusyError, EngineError, InputError
from abreast.pipeline import timing
from abreast.pipeline.events import Done, Drained, Event, Failed, Loading, Translated
from abreast.pipeline.resume import Resume, ResumePoint
from abreast.pipeline.routes import Routes
from abreast.pipeline.stream import Stream
from abreast.registry.waiting import Waiting
from abreast.speech.recognizers import Hearing
from abreast.speech.synthesis.track import VoiceTrack
from abreast_models.config import LanguagePair

_BYTES_A_TERM = 100
_LAST_FRAMES_SECONDS = 1
_MOST_BEFORE_VOICE = 50
"""While so many events wait for a client, no more sound is made for it."""

First = TypeVar("First", Setup, ResumeStream)


class Connection:
    _admitted: AdmittedStream
    _routes: Routes
    _opening: Opening

    def __init__(
        self, wire: Wire, service: Service, route: Callable[[SocketOptions], Waiting[Routes]] | None = None
    ) -> None:
        """`route` takes the engine's place in choosing the stream's models."""
        self._wire, self._service, self._loop = wire, service, asyncio.get_running_loop()
        self._route = route
        self._hearing: Hearing | None = None
        self._track: VoiceTrack | None = None
        self._sinks: list[Sink] = []
        self._outbox: asyncio.Queue[tuple[LanguagePair, Event] | Reply] = asyncio.Queue()
        self._in_hand: tuple[LanguagePair, Event] | None = None
        self._sent, self._can_send = asyncio.Event(), True
        self._unfinished: Stream | None = None

    async def serve(self) -> None:
        async with AsyncExitStack() as held:
            async with self._wire.opened():
                self._service.access.check_site(self._wire.socket)
                await self.carry(self._service.authorize(self._wire.socket), held)
            if self._unfinished:
                await self._salvage(self._unfinished)

    async def carry(self, caller: Caller, held: AsyncExitStack) -> None:
        """One stream, on a socket that is open."""
        how = Departure.DROPPED
        try:
            await self._run(await self._open(caller, held))
            how = Departure.ENDED
        except ClientLeftError as error:
            how = error.how
            raise
        except (InputError, EngineError) as error:
            how = how if isinstance(error, BusyError) else Departure.CLOSED
            raise
        finally:
            for sink in self._sinks:
                await sink.leave(how)
            if not self._unfinished:  # The client may be back as soon as the socket closes.
                await held.aclose()

    async def _open(self, caller: Caller, held: AsyncExitStack) -> Stream:
        service, socket, connected_at = self._service, self._wire.socket, monotonic()
        service.require_ready()
        values = self._wire.codec.options(dict(socket.query_params))
        options = SocketOptions.parse(values)
        if options.channel or options.record:
            caller.require_trust()
        self._admitted = held.enter_context(service.admission.stream(caller))
        if options.setup:
            setup, size = await self._receive_first(Setup, "setup", service.settings.max_body_bytes)
            options = await service.bulk.run(size, lambda: SocketOptions.parse(values | dict(setup)))
        if options.shared and not options.source:
            source = service.engine.registry.offers.implied_source(options.target, options.model)
            options = options.model_copy(update={"source": source})
        arrival, identity, resume = await self._receive_place(options)
        await self._load_models(options, identity, held)
        start = replace(resume.point, clock=timing.started(resume.point.clock, None))
        pairs = self._routes.pairs
        opening = self._opening = Opening(
            caller, options, pairs, arrival, identity, start, self._reply, held, connected_at
        )
        await open_sinks(service, opening, self._sinks)
        stream = self._admitted.stream = service.engine.open_stream(
            options,
            partial(self._emit, pairs[0]),
            also={each.target: partial(self._emit, each) for each in pairs[1:]},
            resume=resume._replace(point=opening.start),
            routes=self._routes,
            hearing=self._hearing,
            track=self._track,
        )
        held.enter_context(closing(stream))
        self._unfinished = stream if options.channel or options.record else None
        return stream

    async def _load_models(self, options: SocketOptions, identity: Identity, held: AsyncExitStack) -> None:
        async def report(loading: Loading) -> None:
            await self._wire.send(*self._wire.codec.encode(loading))

        engine, deadline = self._service.engine, self._service.drain.deadline
        own = self._route(options) if self._route else None
        routing = wait_for(own or engine.route(options, options.further_languages, identity.models), report)
        self._routes = held.enter_context(await first_of(routing, deadline()))
        identity.models = self._routes.choices if self._routes.choices or self._routes.detector else None
        if options.audio:
            self._hearing = await first_of(
                wait_for(engine.hearing(options, self._routes), report), deadline()
            )
            held.callback(self._hearing.lease.release)
        if options.voice:
            speaking = wait_for(engine.speaking(options, self._routes), report)
            self._track = await first_of(speaking, deadline())
        if self._track:
            held.callback(self._track.close)
            self._track.has_room = lambda: self._outbox.qsize() < _MOST_BEFORE_VOICE
        await self._service.admission.assign(self._admitted, self._routes, self._hearing, self._track)

    async def _receive_place(self, options: SocketOptions) -> tuple[Arrival, Identity, Resume]:
        if not options.resume:
            return Arrival.NEW, Identity(), Resume()
        command, _ = await self._receive_first(
            ResumeStream, "resume", self._service.settings.max_message_bytes
        )
        identity, place = command.point, command.point.place
        if command.afresh:
            return Arrival.AFRESH, identity, Resume(ResumePoint(segment=place.segment, offset=place.offset))
        self._service.metrics.resumes.inc()
        return Arrival.RESUMING, identity, Resume(place, command.committed, command.spoken)

    async def _receive_first(self, kind: type[First], name: str, limit: int) -> tuple[First, int]:
        """The command and its size."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self._service.settings.stall_seconds):
                frame = await self._wire.receive(limit)
            command, *_ = await self._service.bulk.run(len(frame), lambda: self._wire.codec.decode(frame))
            if isinstance(command, kind):
                return command, len(frame)
        raise InputError("invalid_message", f"with {name}=true, the first message must be `{name}`")

    async def _run(self, stream: Stream) -> None:
        """Until the stream is done. The client's leaving and fatal errors are raised."""
        service, opening, publisher = self._service, self._opening, self._opening.publisher
        token = None
        if publisher:
            token = service.access.sitting_token(opening.caller, VIEWER_TOKEN_SECONDS, publisher.sitting)
        recognizer = self._hearing.name if self._hearing else None
        ready = Ready(opening.options, self._routes, opening.start, opening.identity, recognizer, token)
        size = _BYTES_A_TERM * len(opening.options.glossary)
        await self._wire.send(*await service.bulk.run(size, lambda: self._wire.codec.encode(ready)))
        tasks = [
            self._send_all(),
            self._receive_all(stream),
            self._close_when_idle(),
            self._close_when_evicted(),
        ]
        if publisher:  # A fast sender's pong waits behind its words.
            tasks.append(publisher.stay(lambda: seems_frozen(self._wire.socket) and not stream.backlog))
        await first_of(*tasks, service.drain.deadline())

    async def _salvage(self, stream: Stream) -> None:
        """The speaker has gone. What it sent is still carried out, and its open sentence is recorded."""
        if self._track:
            self._track.silence()
        with suppress(InputError):  # It had ended the stream itself.
            stream.mark()
            if self._opening.options.record:
                stream.end()
        with suppress(TimeoutError, InputError, EngineError):
            async with asyncio.timeout(self._service.settings.stall_seconds):
                while self._unfinished:
                    if isinstance(item := self._in_hand or await self._outbox.get(), tuple):
                        with suppress(BusyError):  # Without Redis, the talk is still recorded.
                            await self._give_to_sinks(*item)

    def _emit(self, pair: LanguagePair, event: Event) -> None:
        with suppress(RuntimeError):  # The loop has closed, at shutdown.
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, (pair, event))

    def _reply(self, reply: Reply) -> None:
        if isinstance(reply, InputError):
            self._service.metrics.count_error(reply.code)
        self._outbox.put_nowait(reply)

    async def _receive_all(self, stream: Stream) -> NoReturn:
        settings, is_recording = self._service.settings, self._opening.options.pace == "recording"
        while True:
            frame = await self._wire.receive()
            try:
                size = len(frame) if isinstance(frame, str) else 0  # Sound is only queued.
                if await self._service.bulk.run(size, partial(self._apply, frame, stream)):
                    self._reply(Pong())
            except InputError as error:
                self._reply(error)
            if is_recording and stream.input.seconds > (limit := settings.max_recording_seconds):
                raise InputError("audio_too_long", f"a recording may be at most {limit:g} s long")
            # While we do not read, TCP slows the client.
            while self._can_send and (
                not stream.input.has_room or stream.backlog + self._outbox.qsize() > settings.max_queued_words
            ):
                self._sent.clear()
                with suppress(TimeoutError):  # Some input, such as an empty final, is taken with no answer.
                    async with asyncio.timeout(1):
                        await self._sent.wait()

    def _apply(self, frame: Frame, stream: Stream) -> bool:
        """Returns whether the frame had a ping."""
        try:
            commands = self._wire.codec.decode(frame)
        except InputError:
            stream.count_unreadable()
            raise
        for command in commands:
            if isinstance(command, Setup | ResumeStream):
                name = "setup" if isinstance(command, Setup) else "resume"
                raise InputError("invalid_message", f"`{name}` must be the first message, with {name}=true")
            if not isinstance(command, Ping):
                command.apply(stream)
                self._admitted.heard_at, self._admitted.has_spoken = monotonic(), True
            if isinstance(command, SendAudio):
                self._service.metrics.sound.inc(len(command.pcm) / 2 / self._opening.options.sample_rate)
        return any(isinstance(command, Ping) for command in commands)

    async def _send_all(self) -> None:
        while True:
            if not isinstance(item := await self._outbox.get(), tuple):
                await self._send(item)
                continue
            pair, event = item
            await self._give_to_sinks(pair, event)
            if isinstance(event, Done):  # A problem with the recording's end is queued behind it.
                for _ in range(self._outbox.qsize()):
                    if not isinstance(reply := self._outbox.get_nowait(), tuple):
                        await self._send(reply)
                return await self._send(event)
            await self._send(event if pair is self._opening.pairs[0] else None)
            if self._routes.detector:  # Each language has its own models.
                self._admitted.weight = self._service.admission.weight_of(
                    self._routes, self._hearing, self._track
                )

    async def _give_to_sinks(self, pair: LanguagePair, event: Event) -> None:
        if isinstance(event, Failed):
            self._unfinished = None
            raise event.error
        self._in_hand = (pair, event)
        if isinstance(event, Translated) and event.language:  # A conversation's outputs swap languages.
            turned = LanguagePair(source=pair.source, target=event.language)
            pair = next((each for each in self._opening.pairs if each == turned), turned)
        try:
            for sink in self._sinks:
                await sink.take(pair, event)
        except InputError:
            self._in_hand = None
            raise
        self._in_hand = None
        if isinstance(event, Done) or (isinstance(event, Drained) and not self._opening.options.record):
            self._unfinished = None

    async def _send(self, notice: Event | Reply | None) -> None:
        try:
            await self._wire.send(*(self._wire.codec.encode(notice) if notice else ()))
        except ClientLeftError:  # Its last frames are still to be read, and say whether it will be back.
            self._can_send = False
            self._sent.set()
            await asyncio.sleep(_LAST_FRAMES_SECONDS)
            raise
        self._sent.set()

    async def _close_when_idle(self) -> NoReturn:
        admitted, limit = self._admitted, self._service.settings.idle_seconds
        while (left := admitted.heard_at + limit - monotonic()) > 0 or admitted.backlog:
            await asyncio.sleep(max(left, min(limit, 1)))
        raise idle_for(limit)

    async def _close_when_evicted(self) -> NoReturn:
        await self._admitted.evicted.wait()
        raise cache_is_full()


def idle_for(seconds: float) -> InputError:
    return InputError("idle_timeout", f"the stream had no input for {seconds:g} s")
