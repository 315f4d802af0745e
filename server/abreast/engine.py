"""The one engine behind the socket, REST, the command line and evaluation."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import MappingProxyType

from abreast.decoding.policies import POLICIES, DoubtPolicy, Policy
from abreast.errors import InputError
from abreast.options import Options, Segmentation, StreamOptions
from abreast.pipeline.corrections import Corrector
from abreast.pipeline.detection import Detector, is_auto_source, make_detector
from abreast.pipeline.events import Delta, Done, Draft, Event, Failed, Flushed, Segment
from abreast.pipeline.jobs import Job, JobQueue
from abreast.pipeline.plan import Plan
from abreast.pipeline.relay import Relay
from abreast.pipeline.resume import Resume
from abreast.pipeline.routing import Routing
from abreast.pipeline.stream import Stream
from abreast.pipeline.target import Target
from abreast.registry.model import Model, load_model
from abreast.registry.pool import Lease, trim_heap
from abreast.registry.registry import Registry
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import Waiting, block_on
from abreast.scheduling.cores import usable_cores
from abreast.scheduling.scheduler import MAX_BATCH_ROWS, BatchReport, Scheduler
from abreast.speech.live.routing import AudioRouting
from abreast.speech.live.stream import AudioStream
from abreast.speech.recognition import Recognizer
from abreast.speech.recognizers import Recognizers
from abreast.text.protecting.glossary import Glossary
from abreast.text.protecting.phrases import is_inside_a_phrase
from abreast.text.segmenting.conventions import conventions_of
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS, Segmenter
from abreast.text.values.language import language_of
from abreast.text.warnings import load_identifier
from abreast_models.runtime import DeviceName, SentenceEndFinder
from abreast_models.runtime.cache import PagePool
from abreast_models.tags import ENGLISH, is_same_language

__all__ = [
    "POLICIES",
    "BatchReport",
    "Delta",
    "Done",
    "DoubtPolicy",
    "Draft",
    "Engine",
    "Event",
    "Failed",
    "Flushed",
    "Model",
    "Policy",
    "Recognizer",
    "Segment",
    "Stream",
    "load_model",
]

MAX_DEFAULT_THREADS = 8
"""Workers share one interpreter lock between batches, so a larger machine is better used by replicas."""
_AFRESH = Resume()

Emit = Callable[[Event], None]
"""Called on a worker's thread, so it must be quick."""


class Engine:
    def __init__(
        self,
        models: Sequence[Model],
        *,
        threads: int | None = None,
        max_segment_words: int = DEFAULT_MAX_WORDS,
        catalogue: bool = False,
        device: DeviceName | None = None,
        settings: CatalogueSettings | None = None,
    ) -> None:
        """A request goes to the first of `models` that has its language pair, unless it names one.

        With `catalogue`, other pairs are fetched on demand, and run on `device` or else where `models` do.
        """
        for name, value in (("threads", threads), ("max_segment_words", max_segment_words)):
            if value is not None and value < 1:
                raise InputError("invalid_option", f"{name} must be at least 1")
        device = device or next((model.device for model in models), "cpu")
        self.registry = Registry(models, device=device, catalogue=catalogue, settings=settings)
        self.registry.on_load.append(_load_tables)
        self.recognizers = Recognizers(self.registry)
        on_cpu = device == "cpu" and all(model.device == "cpu" for model in models)
        self.threads = threads or (min(usable_cores(), MAX_DEFAULT_THREADS) if on_cpu else 1)
        self.scheduler = Scheduler(self.threads)
        self._jobs = JobQueue(self.scheduler, slots=MAX_BATCH_ROWS * self.threads)
        self._max_segment_words = max_segment_words

    @property
    def models(self) -> Sequence[Model]:
        return self.registry.models

    @property
    def pages_in_use(self) -> int:
        listening = sum(each.network.pages_in_use for each in self.recognizers.loaded)
        return listening + sum(model.pages_in_use for model in self.models)

    @property
    def cache_bytes(self) -> int:
        return sum(pool.bytes_in_use for pool in self._pools())

    def give_back_memory(self) -> None:
        """Return to the system what a burst of work has left unused."""
        for pool in self._pools():
            pool.trim()
        trim_heap()

    def _pools(self) -> list[PagePool]:
        networks = [network for model in self.models for network in model.networks]
        return [pool for each in networks for pool in each.pools] + [
            pool for each in self.recognizers.loaded for pool in each.network.pools
        ]

    def warm_up(self) -> None:
        """Load the tables of languages now, which the first segments would otherwise wait for."""
        self.registry.refresh()
        for model in self.models:
            _load_tables(model)
        load_identifier()
        if any(is_same_language(source, ENGLISH) for source in self.registry.offers.sources):
            block_on(self.registry.english_sentence_ends())

    def route(self, options: Options, further_targets: Sequence[str] = ()) -> Waiting[Routing]:
        """Lease a request's models, which may first have to be fetched and loaded.

        The methods below block for that, unless they are given the result as `routing`.
        """
        if isinstance(options, StreamOptions) and options.audio:
            return AudioRouting.open_for_sound(self.registry, self.recognizers, options, further_targets)
        return Routing.open(self.registry, options, further_targets)

    def recognizer(self, name: str | None = None) -> Waiting[Lease[Recognizer]]:
        """Lease a recognizer by itself: a listed one, or by default the operator's."""
        return self.recognizers.lease(name)

    def plan(self, options: Options) -> Plan:
        """Of the model that writes the target language. In a pivot, that is the second."""
        return self.plans(options, ())[0]

    def plans(self, options: Options, further_targets: Sequence[str]) -> list[Plan]:
        with block_on(self.route(options, further_targets)) as routing:
            return [route.last_plan for route in routing.routes]

    def open_stream(
        self,
        options: StreamOptions,
        emit: Emit,
        *,
        also: Mapping[str, Emit] = MappingProxyType({}),
        resume: Resume = _AFRESH,
        routing: Routing | None = None,
    ) -> Stream:
        """`also` names further target languages, each with the receiver of its deltas and segments."""
        routing = routing or block_on(self.route(options, list(also)))
        if names := [each.model.name for each in routing.plans if each.sees_future]:
            raise InputError("invalid_option", f"{names[0]} sees the future, so it cannot take a stream")
        route, *others = routing.routes
        targets = [Target(route, emit, resume.deltas), *map(Target, others, also.values())]
        segmenter = self._segmenter(routing, options.segment)
        corrector = Corrector(options, list(also), self.route, partial(self._segmenter, mode=options.segment))
        if isinstance(routing, AudioRouting):
            return AudioStream(self.scheduler, targets, segmenter, options, resume, routing, corrector)
        return Stream(self.scheduler, targets, segmenter, options, resume.point, routing, corrector)

    def submit(self, texts: Sequence[str], options: Options, segment: Segmentation = "auto") -> Job:
        """Translate each text as a stream would that got it in one final message.

        With `source=auto`, the texts are taken for parts of one document, in one language.
        """
        return self.start(self.prepare(texts, options, segment))

    def prepare(
        self,
        texts: Sequence[str],
        options: Options,
        segment: Segmentation = "auto",
        *,
        warn: bool = False,
        routing: Routing | None = None,
    ) -> Job:
        """The part of `submit` that takes a while for a large job, and that commits to nothing.

        With `warn`, its segments get warnings.
        """
        if is_auto := not routing and is_auto_source(options):
            options = block_on(self.detector(options)).settle(options, texts)
        routing = routing or block_on(self.route(options))
        route = replace(routing.routes[0], is_detected=is_auto)
        splitter, segmenter = route.splitter(), self._segmenter(routing, segment)
        words = [splitter.split_lazily(text) for text in texts]
        if any(plan.unit == "piece" or plan.sees_future for plan in route.plans):
            from abreast.evaluation.research import research_chain  # Serving never needs it.

            if len(route.plans) > 1:
                raise InputError("invalid_option", "a pivot counts words, and cannot see the future")
            job = Job(route, words, segmenter, lambda route, reads: research_chain(route.last_plan, reads))
        else:
            job = Job(route, words, segmenter, lambda route, _: Relay(route, warn=warn).chain)
        job.future.add_done_callback(lambda _: routing.release())
        return job

    def detector(self, options: Options) -> Waiting[Detector]:
        """It chooses among the languages that can be translated into `options.target`."""
        return make_detector(self.registry, [options.target], options.model)

    def start(self, job: Job) -> Job:
        self._jobs.submit(job)
        return job

    def close(self) -> None:
        """Stop the workers. Unfinished streams and jobs fail."""
        self.scheduler.close()
        self.registry.close()

    def segmenter(self, plan: Plan, mode: Segmentation) -> Segmenter:
        return self._new_segmenter(plan, plan.pair.source, mode, plan.model.sentence_ends)

    def _segmenter(self, routing: Routing, mode: Segmentation) -> Segmenter:
        plan = next(iter(routing.plans), None)
        return self._new_segmenter(plan, routing.routes[0].pair.source, mode, routing.sentence_ends)

    def _new_segmenter(
        self, plan: Plan | None, language: str, mode: Segmentation, finder: SentenceEndFinder | None
    ) -> Segmenter:
        """`plan` is of the model that reads the source. Captions have none."""
        return Segmenter(
            mode,
            self._max_segment_words,
            lambda word: len(plan.model.vocabulary.encode_word(word)) if plan else 1,
            takes_orders=bool(plan and plan.model.habits.obeys_instructions and plan.pair.prefix),
            finder=finder,
            language=language,
            is_inside_a_phrase=partial(is_inside_a_phrase, plan.glossary if plan else Glossary({}), language),
        )


def _load_tables(model: Model) -> None:
    for pair in model.manifest.task.pairs:
        language_of(pair.source)
        language_of(pair.target)
        conventions_of(pair.source)
