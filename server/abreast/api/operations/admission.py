"""Decides, before any work is done, whether there is room for it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import NamedTuple

from abreast.api.operations.access import Caller
from abreast.api.operations.settings import Settings
from abreast.api.operations.usage import Figure, Usage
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


class _SpeakerLoad(NamedTuple):
    speaking: float
    speakers: float
    """With the streams that have only just opened."""
    opening_streams: float


class Admission:
    def __init__(self, engine: Engine, settings: Settings, usage: Usage | None = None) -> None:
        """The operator's limits hold for all processes together, and a measured capacity for this one."""
        self._settings, self._engine, self._usage = settings, engine, usage or Usage()
        self._capacities: dict[str, int] = {}
        """By fingerprint, so that a model which is dropped and loaded again is not timed again."""
        engine.registry.on_load.append(self._measure)
        for model in engine.models:
            self._measure(model)
        self.capacity = self._capacities[engine.models[0].fingerprint]
        sharers = len(self._usage.rows) if settings.max_speakers else 1
        self._usage.own[Figure.CAPACITY] = self.capacity / sharers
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

    @property
    def speakers(self) -> float:
        """This process's."""
        self.report()
        return self._usage.own[Figure.SPEAKING] + self._usage.own[Figure.OPENING]

    def report(self) -> None:
        """Bring this process's figures up to date. Time alone changes them."""
        now, own = monotonic(), self._usage.own
        speaking = {each for each in self.streams if each.is_speaking(now)}
        opening = [each.weight for each in self.streams - speaking if each.weight and each.is_opening(now)]
        voices = (track for track in self._channel_voices if track.silent_seconds < SPEAKING_SECONDS)
        own[Figure.SPEAKING] = sum(each.weight for each in speaking) + sum(map(self._weight_of_voice, voices))
        own[Figure.OPENING], own[Figure.OPENING_STREAMS] = sum(opening), len(opening)
        own[Figure.CACHE_BYTES] = self._engine.cache_bytes

    def has_speakers(self) -> bool:
        now = monotonic()
        return any(admitted.is_speaking(now) for admitted in self.streams)

    def count_request(self, caller: Caller) -> None:
        if caller.key is not None:
            self._usage.count_request(caller.key, self._settings.requests_per_minute)

    @contextmanager
    def stream(self, caller: Caller) -> Iterator[AdmittedStream]:
        settings, usage = self._settings, self._usage
        with ExitStack() as held:
            if caller.key is not None:
                most = settings.max_streams_per_key
                refusal = _refusal(f"a key may have {most} streams open", "too_many_streams")
                held.enter_context(usage.within(Figure.STREAMS_OF_KEY + caller.key, most, refusal))
            refusal = _refusal(f"the server has all its {settings.max_streams} streams open")
            held.enter_context(usage.within(Figure.STREAMS, settings.max_streams, refusal))
            self._require_cache()
            self._require_capacity(self._load().speaking, 0)
            self.streams.add(admitted := AdmittedStream(caller))
            held.callback(self.report)
            held.callback(self.streams.remove, admitted)
            yield admitted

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
                routes.cost_of(each)
                * self.capacity
                / self._capacity_of(each.fingerprint, each.capabilities.speakers)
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
        while self._is_over_capacity((load := self._load()).speakers, weight) and monotonic() < until:
            is_crowd = load.opening_streams > _FEW_OPENING
            self._require_capacity(load.speaking if is_crowd else load.speakers, weight)
            await asyncio.sleep(_POLL_SECONDS)
        self._require_capacity(load.speaking, weight)
        admitted.weight, admitted.heard_at = weight, monotonic()
        self.report()

    def enforce_cache_limit(self) -> None:
        """Past the limit, each process frees its share: its streams with the longest open segments go."""
        if (total := self._cache_bytes()) <= (limit := self._settings.max_cache_mb * 1e6):
            return
        excess = (total - limit) * self._usage.own[Figure.CACHE_BYTES] / total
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
        refusal = _refusal("too much batch work is waiting")
        with self._usage.within(Figure.QUEUED_CHARACTERS, room, refusal, min(size, room)):
            yield

    def _capacity_of(self, fingerprint: str, declared: int | None) -> int:
        return self._capacities.get(fingerprint) or self._settings.max_speakers or declared or self.capacity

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

    def _cache_bytes(self) -> float:
        self._usage.own[Figure.CACHE_BYTES] = self._engine.cache_bytes
        return self._usage.total(Figure.CACHE_BYTES)

    def _require_cache(self) -> None:
        if self._cache_bytes() > self._settings.max_cache_mb * 1e6:
            raise cache_is_full()

    def _load(self) -> _SpeakerLoad:
        """What counts against `capacity`."""
        self.report()
        read = self._usage.total if self._settings.max_speakers else self._usage.own.__getitem__
        speaking = read(Figure.SPEAKING)
        return _SpeakerLoad(speaking, speaking + read(Figure.OPENING), read(Figure.OPENING_STREAMS))

    def _is_over_capacity(self, speakers: float, weight: float) -> bool:
        return speakers > 0 and speakers + weight > self.capacity

    def _require_capacity(self, speakers: float, weight: float) -> None:
        if self._is_over_capacity(speakers, weight):
            capacity = self._settings.max_speakers or round(self._usage.total(Figure.CAPACITY))
            problem = f"the server is carrying all its {capacity} speakers"
            share = f", and this stream would count as {weight:.0f}" if weight >= 2 else ""
            raise BusyError("overloaded", problem + share, _RETRY_SECONDS)


def _refusal(problem: str, code: str = "overloaded") -> Callable[[], BusyError]:
    return partial(BusyError, code, problem, _RETRY_SECONDS)


def cache_is_full() -> BusyError:
    return BusyError("overloaded", "the server's memory for open segments is full", _RETRY_SECONDS)
