"""The one engine behind the socket, REST, the command line and evaluation."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import MappingProxyType

from abreast.decoding.policies import POLICIES as POLICIES  # Users add their own policies by this name.
from abreast.decoding.remote.model import LanguageModel
from abreast.errors import InputError
from abreast.options import Options, Segmentation, StreamOptions
from abreast.pipeline.detection import Detector, is_auto_source, make_detector
from abreast.pipeline.events import joined_text
from abreast.pipeline.inputs.base import Input
from abreast.pipeline.inputs.text import TextInput
from abreast.pipeline.jobs import Documents, Job, JobQueue
from abreast.pipeline.resume import Resume
from abreast.pipeline.route_maker import BackendFinder, Providers, takes_language_model
from abreast.pipeline.routes import Routes
from abreast.pipeline.stream import Emit, Stream
from abreast.pipeline.translation import along_route
from abreast.registry.check import check_model
from abreast.registry.entries import Entry, ListedPair
from abreast.registry.model import Model, load_model
from abreast.registry.pool import Lease, trim_heap
from abreast.registry.registry import Choices, Registry
from abreast.registry.settings import CatalogueSettings
from abreast.registry.waiting import Waiting, block_on
from abreast.scheduling.cores import usable_cores
from abreast.scheduling.scheduler import MAX_BATCH_ROWS, Scheduler
from abreast.speech.live.input import SoundInput
from abreast.speech.recognition import Recognizer
from abreast.speech.recognizers import Hearing, Recognizers
from abreast.speech.synthesis.stream_voice import StreamVoice
from abreast.speech.synthesis.track import VoiceTrack
from abreast.speech.synthesis.voices import Voices
from abreast.text.segmenting.conventions import conventions_of
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast.text.values.language import language_of
from abreast.text.warnings import load_identifier
from abreast_models.families.whisper.network import WhisperNetwork
from abreast_models.runtime import DeviceName, Network
from abreast_models.tags import AUTO, ENGLISH, is_same_language

MAX_DEFAULT_THREADS = 8
"""Workers share one interpreter lock between batches, so a larger machine needs more processes."""
_AFRESH = Resume()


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
        backends: Sequence[BackendFinder] = (),
    ) -> None:
        """A request goes to the first of `models` that has its language pair, unless it names one.

        With `catalogue`, other pairs are fetched on demand, and run on `device` or else where `models` do.
        Each of `backends` is asked for a pair before any of those, and next the language model of `settings`.
        """
        for name, value in (("threads", threads), ("max_segment_words", max_segment_words)):
            if value is not None and value < 1:
                raise InputError("invalid_option", f"{name} must be at least 1")
        device = device or next((model.device for model in models), "cpu")
        self.registry = Registry(models, device=device, catalogue=catalogue, settings=settings)
        self.registry.on_load.append(_load_tables)
        if self.registry.settings.check_models:
            self.registry.fetcher.check = partial(_check_bundle, device)
        self.recognizers = Recognizers(self.registry)
        on_cpu = device == "cpu" and all(model.device == "cpu" for model in models)
        self.threads = threads or (min(usable_cores(), MAX_DEFAULT_THREADS) if on_cpu else 1)
        self.voices = Voices(self.registry, self.threads)
        self.scheduler = Scheduler(self.threads)
        self._jobs = JobQueue(self.scheduler, slots=MAX_BATCH_ROWS * self.threads)
        settings = self.registry.settings
        self.language_model = LanguageModel(settings) if settings.llm_url else None
        self.providers = Providers(self.registry, backends, self.language_model, self.scheduler)
        self._new_routes = partial(Routes, self.providers, max_segment_words)

    @property
    def models(self) -> Sequence[Model]:
        return self.registry.models

    @property
    def pages_in_use(self) -> int:
        return sum(network.pages_in_use for network in self._networks())

    @property
    def cache_bytes(self) -> int:
        return sum(pool.bytes_in_use for network in self._networks() for pool in network.pools)

    def give_back_memory(self) -> None:
        """Return to the system what a burst of work has left unused."""
        for network in self._networks():
            for pool in network.pools:
                pool.trim()
        trim_heap()

    def _networks(self) -> list[Network | WhisperNetwork]:
        translating = [network for model in self.models for network in model.networks]
        return [*translating, *(recognizer.network for recognizer in self.recognizers.loaded)]

    def warm_up(self) -> None:
        """Load the tables of languages now, which the first segments would otherwise wait for."""
        self.registry.refresh()
        for model in self.models:
            _load_tables(model)
        load_identifier()
        if any(is_same_language(source, ENGLISH) for source in self.registry.offers.sources):
            block_on(self.registry.english_sentence_ends())

    def route(
        self, options: Options, further_targets: Sequence[str] = (), choices: Choices | None = None
    ) -> Waiting[Routes]:
        """Lease a request's models, which may first have to be fetched and loaded.

        The methods below block for that, unless they are given the result. A resumed stream has `choices`.
        """
        for name in ("context", "formality"):
            if getattr(options, name) and not self.takes_language_model(options):
                raise InputError("invalid_option", f"{name} needs a language model, and none is in use")
        if isinstance(options, StreamOptions):
            self.recognizers.find(options.recognizer)  # A wrong name is refused before any fetch.
            if options.voice and options.voice != AUTO:
                self.voices.find(options.voice)
        return self._new_routes(options, further_targets, choices).lease()

    def takes_language_model(self, options: Options) -> bool:
        return takes_language_model(options, self.language_model)

    def hearing(self, options: StreamOptions, routes: Routes) -> Waiting[Hearing]:
        """Lease an audio stream's recognizer."""
        return self.recognizers.lease_for(routes, options.recognizer)

    def recognizer(self, name: str | None = None) -> Waiting[Lease[Recognizer]]:
        """Lease a recognizer by itself: a listed one, or by default the operator's."""
        return self.recognizers.lease(name)

    def voice_track(self, name: str, is_live: bool = True) -> VoiceTrack:
        return VoiceTrack(self.scheduler, self.voices, name, is_live)

    def speaking(self, options: StreamOptions, routes: Routes) -> Waiting[VoiceTrack | None]:
        """Lease a stream's voices, if it has asked for any."""
        if not options.voice:
            return None
        self.voices.check(options.voice, languages := _spoken_languages(options, routes))
        track = self.voice_track(options.voice, is_live=options.pace == "live")
        yield from track.prepare(languages)
        return track

    def open_stream(
        self,
        options: StreamOptions,
        emit: Emit,
        *,
        also: Mapping[str, Emit] = MappingProxyType({}),
        resume: Resume = _AFRESH,
        routes: Routes | None = None,
        hearing: Hearing | None = None,
        track: VoiceTrack | None = None,
    ) -> Stream:
        """`also` names further target languages, each with the receiver of its deltas and segments."""
        with ExitStack() as on_failure:
            routes = on_failure.enter_context(routes or block_on(self.route(options, list(also))))
            source: Input
            if options.audio:
                hearing = hearing or block_on(self.hearing(options, routes))
                on_failure.callback(hearing.lease.release)
                source = SoundInput(hearing, routes, options, resume)
            else:
                source = TextInput(routes.splitter(), options, resume.point)
            track = track or block_on(self.speaking(options, routes))
            voice = StreamVoice(track, _spoken_languages(options, routes), resume, source) if track else None
            stream = Stream(self.scheduler, source, [emit, *also.values()], routes, options, resume, voice)
            on_failure.pop_all()
        return stream

    def submit(
        self,
        texts: Sequence[str],
        options: Options,
        segment: Segmentation = "auto",
        *,
        warn: bool = False,
        documents: Documents | None = None,
    ) -> Job:
        """Translate each text as a stream would that got it in one final message.

        With `source=auto`, the texts are taken for parts of one document, in one language.
        With `warn`, the segments get warnings. No text is context for another, unless `documents` says so.
        """
        return self.start(self.prepare(texts, options, segment, warn=warn, documents=documents))

    def prepare(
        self,
        texts: Sequence[str],
        options: Options,
        segment: Segmentation = "auto",
        *,
        warn: bool = False,
        routes: Routes | None = None,
        documents: Documents | None = None,
    ) -> Job:
        """The part of `submit` that takes a while for a large job, and that commits to nothing."""
        if is_auto := not routes and is_auto_source(options):
            options = block_on(self.detector(options)).settle(options, texts)
        with ExitStack() as on_failure:
            leased = on_failure.enter_context(routes or block_on(self.route(options)))
            route = replace(leased[0], is_detected=is_auto)
            words = list(map(route.splitter().split_lazily, texts))
            looks = options.takes_second_look  # A look compares warnings.
            job = Job(
                route,
                words,
                leased.segmenter(segment),
                lambda way, _, earlier: along_route(way, warn or looks, earlier=earlier),
                looks,
                documents,
            )
            on_failure.pop_all()
        job.future.add_done_callback(lambda _: leased.release())
        return job

    def detector(self, options: Options) -> Waiting[Detector]:
        """It chooses among the languages that can be translated into `options.target`."""
        return make_detector(self.registry, [options.target], options)

    def start(self, job: Job) -> Job:
        self._jobs.submit(job)
        return job

    def close(self) -> None:
        """Stop the workers. Unfinished streams and jobs fail."""
        self.scheduler.close()
        if self.language_model:
            self.language_model.close()
        self.voices.close()
        self.registry.close()


def _spoken_languages(options: StreamOptions, routes: Routes) -> Sequence[str]:
    return options.between or [routes[0].pair.target]


def _check_bundle(device: DeviceName, entry: Entry, bundle: Path) -> None:
    """In an engine of its own, so that no request can reach the model yet."""
    model = load_model(bundle, device)
    with closing(Engine([model], threads=1, settings=CatalogueSettings(fetch=False))) as engine:

        def translate(texts: Sequence[str], pair: ListedPair) -> list[str]:
            options = Options(source=pair.source, target=pair.target)
            return list(map(joined_text, engine.submit(texts, options, "manual").result()))

        check_model(entry.pairs, model.vocabulary.tokenizer, translate)


def _load_tables(model: Model) -> None:
    for pair in model.manifest.task.pairs:
        language_of(pair.source)
        language_of(pair.target)
        conventions_of(pair.source)
