"""Decides, before any work is done, whether there is room for it."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import monotonic

from abreast.api.operations.access import Caller
from abreast.api.operations.settings import Settings
from abreast.engine import Engine
from abreast.errors import BusyError, InputError
from abreast.options import Options
from abreast.pipeline.capacity import listener_capacity, speaker_capacity
from abreast.pipeline.routes import Routes
from abreast.pipeline.stream import Stream
from abreast.registry.model import Model
from abreast.speech.recognition import Recognizer
from abreast.speech.recognizers import Hearing
from abreast.speech.synthesis.synthesizer import Synthesizer
from abreast.speech.synthesis.track import VoiceTrack

SPEAKING_SECONDS = 10
"""A stream counts as speaking for this long after each input."""
_RETRY_SECONDS = 2
_OPENING_SECONDS = _RETRY_SECONDS
"""A new stream is expected to speak for this long. So a client that it keeps out gets in at its retry."""
_FEW_OPENING = 4
_POLL_SECONDS = 0.05
_SMALL_SHARE, _LARGE_SHARE = 1 / 64, 7 / 8
"""Of the queue. Requests over the first may fill only the second, which leaves room for small ones."""
_CHARACTERS_A_LINE = 50
"""What an empty line or a tiny request is taken to cost."""


@dataclass(eq=False)
class AdmittedStream:
    """It stays whatever the load, unless the caches overflow."""

    caller: Caller
    weight: float = 0
    """In speakers of the first model: each language counts, each hop of a pivot, a recognizer and a voice."""
    stream: Stream | None = None
    heard_at: float = field(default_factory=monotonic)
    """Until it has spoken, when it opened."""
    has_spoken: bool = False
    evicted: asyncio.Event = field(default_factory=asyncio.Event)

    def is_speaking(self, now: float) -> bool:
        return (self.has_spoken and now - self.heard_at < SPEAKING_SECONDS) or self.backlog > 0

    def is_opening(self, now: float) -> bool:
        return not self.has_spoken and now - self.heard_at < min(_OPENING_SECONDS, SPEAKING_SECONDS)

    @property
    def backlog(self) -> int:
        return self.stream.backlog if self.stream else 0

    @property
    def is_behind(self) -> bool:
        return bool(self.stream and self.stream.input.is_behind)


class Admission:
    def __init__(self, engine: Engine, settings: Settings) -> None:
        self._settings, self._engine = settings, engine
        self._capacities: dict[str, int] = {}
        """By fingerprint, so that a model which is dropped and loaded again is not timed again."""
        engine.registry.on_load.append(self._measure)
        for model in engine.models:
            self._measure(model)
        self.capacity = self._capacities[engine.models[0].fingerprint]
        self._listener_weights: dict[str, float] = {}
        engine.recognizers.on_load.append(self._measure_recognizer)
        for recognizer in engine.recognizers.loaded:
            self._measure_recognizer(recognizer)
        self._voice_weights: dict[str, float] = {}
        engine.voices.on_load.append(self._measure_voice)
        for synthesizer in engine.voices.loaded:
            self._measure_voice(synthesizer)
        self._channel_voices: set[VoiceTrack] = set()
        self.streams: set[AdmittedStream] = set()
        self._queued_characters = 0
        self._buckets: dict[int, tuple[float, float]] = {}

    @property
    def speakers(self) -> float:
        now = monotonic()
        opening = (each for each in self.streams if each.is_opening(now) and not each.is_speaking(now))
        return self._speaking() + sum(admitted.weight for admitted in opening)

    def has_speakers(self) -> bool:
        now = monotonic()
        return any(admitted.is_speaking(now) for admitted in self.streams)

    def count_request(self, caller: Caller) -> None:
        """A token bucket for each key, which holds a minute's requests."""
        if caller.key is None:
            return
        limit, now = self._settings.requests_per_minute, monotonic()
        left, then = self._buckets.get(caller.key, (limit, now))
        left = min(limit, left + (now - then) * limit / 60)
        if left < 1:
            wait = math.ceil((1 - left) * 60 / limit)
            raise BusyError("rate_limited", f"a key may make {limit} requests a minute", wait)
        self._buckets[caller.key] = (left - 1, now)

    @contextmanager
    def stream(self, caller: Caller) -> Iterator[AdmittedStream]:
        admitted = AdmittedStream(caller)
        self._require_room(admitted)
        self.streams.add(admitted)
        try:
            yield admitted
        finally:
            self.streams.remove(admitted)

    @contextmanager
    def voice(self, track: VoiceTrack) -> Iterator[None]:
        """A channel's voice is never refused, but it counts against new streams."""
        self._channel_voices.add(track)
        try:
            yield
        finally:
            self._channel_voices.remove(track)

    def weight_of(
        self, routes: Routes, hearing: Hearing | None = None, track: VoiceTrack | None = None
    ) -> float:
        listening = self._listener_weights[hearing.lease.model.name] if hearing else 0
        return (
            listening
            + (self._weight_of_voice(track) if track else 0)
            + sum(
                routes.cost_of(each) * self.capacity / self._capacities.get(each.fingerprint, self.capacity)
                for each in routes.backends
            )
        )

    async def assign(
        self,
        admitted: AdmittedStream,
        routes: Routes,
        hearing: Hearing | None,
        track: VoiceTrack | None = None,
    ) -> None:
        """For a stream that was admitted before its models were loaded.

        If a crowd of new streams is all that is in the way, it waits to see whether they speak.
        """
        weight, until = self.weight_of(routes, hearing, track), monotonic() + _OPENING_SECONDS
        while (now := monotonic()) < until and self._is_over_capacity(self.speakers, weight):
            if sum(each.is_opening(now) for each in self.streams if each.weight) <= _FEW_OPENING:
                self._require_capacity(self.speakers, weight)
            self._require_capacity(self._speaking(), weight)
            await asyncio.sleep(_POLL_SECONDS)
        self._require_capacity(self._speaking(), weight)
        admitted.weight, admitted.heard_at = weight, monotonic()

    def enforce_cache_limit(self) -> None:
        """Past the limit, the streams with the longest open segments have to go."""
        if (excess := self._engine.cache_bytes - self._settings.max_cache_mb * 1e6) <= 0:
            return
        held = {admitted: admitted.stream.cache_bytes for admitted in self.streams if admitted.stream}
        for admitted in sorted(held, key=held.__getitem__, reverse=True):
            if excess > 0 and held[admitted]:
                admitted.evicted.set()
                excess -= held[admitted]

    def size_of(self, texts: Sequence[str]) -> int:
        """In characters. It refuses too many lines."""
        most = self._settings.max_batch_lines
        lines = len(texts) + sum(max(text.count("\n"), text.count("\r")) for text in texts[:most])
        if lines > most:
            raise InputError("batch_too_big", f"a request may hold at most {most} lines")
        return sum(map(len, texts)) + _CHARACTERS_A_LINE * lines

    @contextmanager
    def queue(self, size: int, options: Options) -> Iterator[None]:
        """`size` is from `size_of`. Each beam counts, and twice if it is fused."""
        self._require_cache()
        limit, size = self._settings.max_queued_characters, size * options.beam
        size *= 2 if options.backward_weight else 1
        room = limit if size <= limit * _SMALL_SHARE else int(limit * _LARGE_SHARE)
        if self._queued_characters + (size := min(size, room)) > room:
            raise BusyError("overloaded", "too much batch work is waiting", _RETRY_SECONDS)
        self._queued_characters += size
        try:
            yield
        finally:
            self._queued_characters -= size

    def _measure(self, model: Model) -> None:
        if model.fingerprint not in self._capacities:
            measured = self._settings.max_speakers or speaker_capacity(model, self._engine.threads)
            self._capacities[model.fingerprint] = measured

    def _measure_recognizer(self, recognizer: Recognizer) -> None:
        self._listener_weights[recognizer.name] = self._weight_of_cores(
            self._engine.recognizers.cost(recognizer)
        )

    def _measure_voice(self, synthesizer: Synthesizer) -> None:
        self._voice_weights[synthesizer.name] = self._weight_of_cores(synthesizer.cost)

    def _weight_of_cores(self, cores: float) -> float:
        """The text speakers that cost as much, whatever limit the operator has set."""
        engine, is_limited = self._engine, bool(self._settings.max_speakers)
        speakers = speaker_capacity(engine.models[0], engine.threads) if is_limited else self.capacity
        return speakers / listener_capacity(cores, engine.threads)

    def _weight_of_voice(self, track: VoiceTrack) -> float:
        """In a conversation, only one of its voices speaks at a time."""
        return max((self._voice_weights[each.name] for each in track.synthesizers), default=0)

    def _require_room(self, admitted: AdmittedStream) -> None:
        settings, key = self._settings, admitted.caller.key
        if (
            key is not None
            and sum(each.caller.key == key for each in self.streams) >= settings.max_streams_per_key
        ):
            problem = f"a key may have {settings.max_streams_per_key} streams open"
            raise BusyError("too_many_streams", problem, _RETRY_SECONDS)
        if len(self.streams) >= settings.max_streams:
            raise BusyError(
                "overloaded", f"the server has all its {settings.max_streams} streams open", _RETRY_SECONDS
            )
        self._require_cache()
        self._require_capacity(self._speaking(), admitted.weight)

    def _require_cache(self) -> None:
        if self._engine.cache_bytes > self._settings.max_cache_mb * 1e6:
            raise cache_is_full()

    def _speaking(self) -> float:
        now = monotonic()
        voices = (track for track in self._channel_voices if track.silent_seconds < SPEAKING_SECONDS)
        speaking = sum(admitted.weight for admitted in self.streams if admitted.is_speaking(now))
        return speaking + sum(map(self._weight_of_voice, voices))

    def _is_over_capacity(self, speakers: float, weight: float) -> bool:
        return speakers > 0 and speakers + weight > self.capacity

    def _require_capacity(self, speakers: float, weight: float) -> None:
        if self._is_over_capacity(speakers, weight):
            problem = f"the server is carrying all its {self.capacity} speakers"
            share = f", and this stream would count as {weight:.0f}" if weight >= 2 else ""
            raise BusyError("overloaded", problem + share, _RETRY_SECONDS)


def cache_is_full() -> BusyError:
    return BusyError("overloaded", "the server's memory for open segments is full", _RETRY_SECONDS)
