"""Every Prometheus metric, named here alone. No label holds anything that a client sent."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from abreast.api.operations.queue_waits import QueueWaits
from abreast.engine import Engine
from abreast.pipeline.events import Correction, Delta, Event, Heard, Segment, Voice, VoiceEvent
from abreast.scheduling.scheduler import BatchReport
from abreast.text.warnings import WarningCode
from abreast_models.config import LanguagePair

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_SPEECH_SECONDS = (0.025, 0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 10, 30)
_SOUND_SECONDS = (0.25, 0.5, 0.75, 1, 1.25, 1.5, 2, 2.5, 3, 4, 5, 7.5, 10, 15, 30, 60)
_WORDS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 15, 20, 50)
_ROWS = (1, 2, 4, 8, 16, 32, 64)
_PAIR = ("source", "target")
_CAPTIONS = LanguagePair(source="captions", target="captions")
_OTHER = LanguagePair(source="other", target="other")
_MOST_PAIRS = 200
"""A language model takes any pair that a client names, and each has over a hundred series."""

Measure = Callable[[], float]


class Metrics:
    def __init__(self, engine: Engine) -> None:
        registry = self.registry = CollectorRegistry()
        ProcessCollector(namespace="abreast", registry=registry)
        build = Gauge("abreast_build_info", "The version, as a label.", ("version",), registry=registry)
        build.labels(version("abreast")).set(1)

        def counter(name: str, text: str, labels: tuple[str, ...] = ()) -> Counter:
            return Counter(name, text, labels, registry=registry)

        def histogram(name: str, text: str, labels: tuple[str, ...], buckets: tuple[float, ...]) -> Histogram:
            return Histogram(name, text, labels, buckets=buckets, registry=registry)

        self.word_latency = histogram(
            "abreast_word_latency_seconds",
            "From a source word's arrival to sending the text it allowed.",
            _PAIR,
            _SECONDS,
        )
        self.first_word_latency = histogram(
            "abreast_first_word_latency_seconds",
            "From a segment's first source word to sending its first text.",
            _PAIR,
            _SPEECH_SECONDS,
        )
        self.heard_latency = histogram(
            "abreast_heard_latency_seconds",
            "From the arrival of a spoken word's last sound to sending the word.",
            _PAIR,
            _SOUND_SECONDS,
        )
        self.speech_latency = histogram(
            "abreast_speech_latency_seconds",
            "From the arrival of a spoken word's last sound to its translation.",
            _PAIR,
            _SOUND_SECONDS,
        )
        self.sound = counter("abreast_sound_seconds_total", "Sound received on streams.")
        self._voice_lag = histogram(
            "abreast_voice_lag_seconds",
            "From committing a clause's first word to its sound.",
            (),
            _SOUND_SECONDS,
        )
        self._voice_sound = counter("abreast_voice_seconds_total", "Sound that live voices have made.")
        self._unspoken = counter(
            "abreast_unspoken_total", "Pieces of text that a voice left out.", ("reason",)
        )
        self.listeners = Gauge("abreast_listeners", "Viewers who listen to a voice.", registry=registry)
        self.lag = histogram("abreast_lag_words", "Each live segment's LAAL.", _PAIR, _WORDS)
        self.words_in = counter("abreast_words_in_total", "Source words of finished segments.", _PAIR)
        self.words_out = counter("abreast_words_out_total", "Target words of finished segments.", _PAIR)
        self.warnings = counter(
            "abreast_warnings_total", "Segments that are probably not translations.", (*_PAIR, "warning")
        )
        self.looks = counter("abreast_second_looks_total", "Segments that were given a second look.", _PAIR)
        self.look_corrections = counter(
            "abreast_second_look_corrections_total", "Segments that a second look corrected.", _PAIR
        )
        self.open_streams = Gauge("abreast_open_streams", "Open WebSocket streams.", _PAIR, registry=registry)
        self._queue_waits = QueueWaits("abreast_queue_wait_seconds", "A call's wait for a batch.", _SECONDS)
        registry.register(self._queue_waits)
        self._batch_time = histogram(
            "abreast_batch_duration_seconds", "A batch's run time.", ("graph",), _SECONDS
        )
        self._batch_size = histogram("abreast_batch_size", "Calls in a batch.", ("graph",), _ROWS)
        self._backward_calls = counter(
            "abreast_backward_calls_total", "Steps at which the backward model ran."
        )
        self._errors = counter("abreast_errors_total", "Errors sent to clients.", ("code",))
        self.resumes = counter("abreast_resumes_total", "Streams that went on from another connection.")
        pages = Gauge("abreast_cache_pages", "Pages of attention state in use.", registry=registry)
        pages.set_function(lambda: engine.pages_in_use)
        Gauge("abreast_models_loaded", "Models in memory.", registry=registry).set_function(
            lambda: len(engine.models) + len(engine.recognizers.loaded) + len(engine.voices.loaded)
        )
        Gauge(
            "abreast_model_memory_bytes", "The memory budget's share that is taken.", registry=registry
        ).set_function(lambda: engine.registry.pool.used)
        fetches = counter("abreast_model_fetches_total", "Models fetched, or not.", ("outcome",))
        fetched, failed = fetches.labels("fetched"), fetches.labels("failed")
        engine.registry.fetcher.observers.append(lambda is_fetched: (fetched if is_fetched else failed).inc())

        self._pairs: dict[tuple[str, str], PairMetrics] = {}
        for pair in (pair for model in engine.models for pair in model.manifest.task.pairs):
            self.for_pair(pair)
        self._errors.labels("internal_error")  # At zero from the start, so that an alert sees the first one.
        for reason in ("behind", "failed"):
            self._unspoken.labels(reason)
        engine.scheduler.observers.append(self._observe_batch)
        _follow_language_model(engine, registry)

    def follow(
        self,
        *,
        ready: Measure,
        speakers: Measure,
        speaker_capacity: Measure,
        behind: Measure = lambda: 0,
        unstored: Measure = lambda: 0,
        viewers: Measure,
        live_words: Measure,
        batch_words: Measure,
    ) -> None:
        """Gauges that are read at each scrape."""
        for name, text, measure in (
            ("abreast_ready", "1 while new work is taken.", ready),
            ("abreast_speakers", "Languages being translated for streams that are speaking.", speakers),
            ("abreast_speaker_capacity", "Speakers past which new streams are refused.", speaker_capacity),
            ("abreast_streams_behind", "Audio streams that are heard in larger steps to keep up.", behind),
            ("abreast_unstored_changes", "Changes to recorded talks that wait for the database.", unstored),
            ("abreast_viewers", "Viewers of all channels.", viewers),
        ):
            Gauge(name, text, registry=self.registry).set_function(measure)
        queued = Gauge("abreast_queued_words", "Words that wait.", ("kind",), registry=self.registry)
        queued.labels("live").set_function(live_words)
        queued.labels("batch").set_function(batch_words)

    def for_pair(self, pair: LanguagePair) -> "PairMetrics":
        if pair.source == pair.target:  # Captions may be in any language that a client names.
            pair = _CAPTIONS
        if (pair.source, pair.target) not in self._pairs and len(self._pairs) >= _MOST_PAIRS:
            pair = _OTHER
        if (labels := (pair.source, pair.target)) not in self._pairs:
            self._pairs[labels] = PairMetrics(self, pair)
        return self._pairs[labels]

    def count_error(self, code: str) -> None:
        self._errors.labels(code).inc()

    def observe_voice(self, event: VoiceEvent) -> None:
        if isinstance(event, Voice):
            self._voice_lag.observe(event.lag)
            self._voice_sound.inc(len(event.audio) / 2 / event.sample_rate)
        else:
            self._unspoken.labels(event.reason).inc()

    def _observe_batch(self, batch: BatchReport) -> None:
        self._batch_size.labels(batch.graph).observe(len(batch.waits))
        self._batch_time.labels(batch.graph).observe(batch.seconds)
        self._queue_waits.observe(batch.graph, batch.waits)
        if batch.graph == "backward_decoder":
            self._backward_calls.inc(len(batch.waits))


def _follow_language_model(engine: Engine, registry: CollectorRegistry) -> None:
    """Without one, these have no series."""
    labelled = partial(Counter, registry=registry)
    up = Gauge("abreast_llm_up", "1 while the language model answers in time.", ("model",), registry=registry)
    requests = labelled("abreast_llm_requests_total", "Requests to the language model.", ("outcome",))
    fallbacks = labelled("abreast_llm_fallbacks_total", "Segments that went without it.", ("reason",))
    seconds = Histogram(
        "abreast_llm_request_seconds", "Its answers' times.", ("model",), buckets=_SECONDS, registry=registry
    )
    if not (model := engine.language_model):
        return

    def observe(outcome: str, taken: float) -> None:
        requests.labels(outcome).inc()
        if outcome == "ok":
            seconds.labels(model.name).observe(taken)

    up.labels(model.name).set_function(lambda: model.is_up)
    model.observers.append(observe)
    model.fallback_observers.append(lambda reason: fallbacks.labels(reason).inc())
    for reason in model.REASONS:  # At zero from the start, so that an alert sees the first.
        fallbacks.labels(reason)


class PairMetrics:
    def __init__(self, metrics: Metrics, pair: LanguagePair) -> None:
        labels = (pair.source, pair.target)
        self.open_streams = metrics.open_streams.labels(*labels)
        self._word_latency = metrics.word_latency.labels(*labels)
        self._first_word_latency = metrics.first_word_latency.labels(*labels)
        self._heard_latency = metrics.heard_latency.labels(*labels)
        self._speech_latency = metrics.speech_latency.labels(*labels)
        self._lag = metrics.lag.labels(*labels)
        self._words_in = metrics.words_in.labels(*labels)
        self._words_out = metrics.words_out.labels(*labels)
        self._looks = metrics.looks.labels(*labels)
        self._look_corrections = metrics.look_corrections.labels(*labels)
        self._warnings = {code: metrics.warnings.labels(*labels, code) for code in get_args(WarningCode)}

    def observe_live(self, event: Event, now: float) -> None:
        if isinstance(event, Delta):
            self._word_latency.observe(now - event.arrived_at)
            if not event.index:
                self._first_word_latency.observe(now - event.started_at)
        elif isinstance(event, Segment):
            self._lag.observe(event.latency.laal)
            self.count_segments([event])
            self._looks.inc(event.awaits_look)
            for seconds in event.sound_delays:
                self._speech_latency.observe(seconds)
        elif isinstance(event, Correction):
            self._look_corrections.inc(event.second_look)
        elif isinstance(event, Heard):
            for arrived_at in filter(None, (word.arrived_at for word in event.words)):
                self._heard_latency.observe(now - arrived_at)

    def count_segments(self, segments: Sequence[Segment]) -> None:
        self._words_in.inc(sum(segment.source_length for segment in segments))
        self._words_out.inc(sum(len(segment.delays) for segment in segments))
        for code in (code for segment in segments for code in segment.warnings):
            self._warnings[code].inc()
