"""All that the routes share, and the one way in which any of them translates finished texts."""

import asyncio
import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter

from starlette.requests import HTTPConnection, Request

from abreast.api.operations.access import Access, Caller
from abreast.api.operations.admission import Admission
from abreast.api.operations.bulk import Bulk
from abreast.api.operations.drain import Drain
from abreast.api.operations.metrics import Metrics, PairMetrics
from abreast.api.operations.peers import Peers
from abreast.api.operations.settings import Settings
from abreast.api.operations.usage import Figure
from abreast.api.racing import first_of
from abreast.api.rest.body import departure
from abreast.api.schemas import Translation
from abreast.api.waiting import wait_for
from abreast.channels.hub import Channels
from abreast.engine import Engine
from abreast.errors import BusyError, InputError
from abreast.options import Options
from abreast.pipeline.detection import Guess, by_language, is_auto_source
from abreast.pipeline.events import Segment, joined_text
from abreast.pipeline.jobs import Documents, Job
from abreast.registry.offers import Offers
from abreast.talks.archive import Archive
from abreast.text.formats.lines import Lines

_LISTING_SECONDS = 2

logger = logging.getLogger(__name__)


class Service:
    def __init__(self, engine: Engine, settings: Settings, peers: Peers | None = None) -> None:
        self.engine, self.settings = engine, settings
        self.peers = peers = peers or Peers(Access(settings))
        engine.registry.fetcher.is_live = True
        self.access, self.usage = peers.access, peers.usage
        self.admission, self.drain = Admission(engine, settings, self.usage), Drain(self.usage)
        self.bulk = Bulk(self.admission.has_speakers)
        self.channels = _open_channels(settings, peers)
        url, days = settings.database, settings.keep_talks_days
        self.archive = Archive(
            url.get_secret_value() if url else None, days and days * 24 * 3600, peers.ask_all
        )
        peers.answer(self.archive.settle, self.archive.in_progress)
        self._jobs: set[Job] = set()
        for network in (each for model in engine.models for each in model.networks):
            network.warm_up()
        threading.Thread(target=engine.warm_up, name="warm-up").start()  # The port need not wait for it.
        self.metrics = Metrics(engine)
        self.metrics.follow(
            ready=lambda: engine.scheduler.is_running and not self.drain.has_begun,
            speakers=lambda: self.admission.speakers,
            speaker_capacity=lambda: self.usage.own[Figure.CAPACITY],
            behind=lambda: sum(each.is_behind for each in self.admission.streams),
            viewers=lambda: self.usage.own[Figure.VIEWERS],
            unstored=lambda: self.archive.backlog,
            live_words=lambda: sum(each.backlog for each in self.admission.streams),
            batch_words=lambda: sum(job.words_left for job in self._jobs),
        )

    def require_ready(self) -> None:
        self.drain.require_open()
        if not self.engine.scheduler.is_running:
            raise BusyError("not_ready", "the engine is not running")

    def authorize(self, connection: HTTPConnection, key: str | None = None) -> Caller:
        """Check that the caller may translate, and count the request against its key."""
        caller = self.access.speaker(connection, key)
        self.admission.count_request(caller)
        return caller

    def authorize_key(self, request: Request) -> Caller:
        """A token is handed to a browser, and must not open all that its key has done."""
        if (caller := self.authorize(request)).has_token:
            raise InputError("forbidden", "this needs an API key, and not a token")
        caller.require_trust()
        return caller

    async def offers(self) -> Offers:
        """All that can be had. A listing waits only briefly for a registry that is slow to answer."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LISTING_SECONDS):
                await wait_for(self.engine.registry.complete_offers())
        return self.engine.registry.offers

    async def detect(self, texts: Sequence[str], options: Options) -> list[Guess]:
        detector = await wait_for(self.engine.detector(options))
        return await self.bulk.collect(size_for_bulk(texts), detector.guess_in_turn(texts))

    async def translate(self, request: Request | None, texts: Sequence[str], options: Options) -> list[str]:
        """The texts are parts of one document."""
        done = await self.translate_and_warn(request, texts, options, documents=[0] * len(texts))
        return [each.text for each in done]

    async def translate_and_warn(
        self,
        request: Request | None,
        texts: Sequence[str],
        options: Options,
        sources: Sequence[str] | None = None,
        documents: Sequence[int] | None = None,
    ) -> list[Translation]:
        """The request's body must have been read. A client that leaves cancels its work.

        With `source=auto`, `sources` gives each text's language, if it has been detected already.
        `documents` gives each text's number, where several are parts of one.
        """
        self.require_ready()
        size = await self.bulk.run(size_for_bulk(texts), lambda: self.admission.size_of(texts))
        with self.admission.queue(size, options):
            documents = documents or range(len(texts))
            if is_auto_source(options):
                work = self._translate_each(texts, options, sources, documents)
            else:
                work = self._translate(texts, options, documents)
            return await first_of(work, self.drain.deadline(), *([departure(request)] if request else []))

    async def _translate_each(
        self, texts: Sequence[str], options: Options, sources: Sequence[str] | None, documents: Sequence[int]
    ) -> list[Translation]:
        if sources is None:
            sources = [guess.language for guess in await self.detect(texts, options)]
        done: dict[int, Translation] = {}
        for settled, places in by_language(options, sources):
            chosen, names = [texts[place] for place in places], [documents[place] for place in places]
            translations = await self._translate(chosen, settled, names)
            for place, translation in zip(places, translations, strict=True):
                translation.source_language, done[place] = settled.source, translation
        return [done[place] for place in range(len(texts))]

    async def _translate(
        self, texts: Sequence[str], options: Options, documents: Sequence[int]
    ) -> list[Translation]:
        with await wait_for(self.engine.route(options)) as routes:
            started, size = perf_counter(), size_for_bulk(texts)
            lines = await self.bulk.run(size, lambda: Lines(texts))
            # However short the text, it may be the first to need a language's tables.
            job = await self.bulk.in_thread(
                size,
                lambda: self.engine.prepare(
                    lines.lines,
                    options,
                    warn=True,
                    routes=routes,
                    documents=Documents(lines.per_line(documents)),
                ),
            )
            self._jobs.add(self.engine.start(job))
            try:
                translated = await asyncio.wrap_future(job.future)
            finally:
                self._jobs.remove(job)
        fields = {
            "target": job.route.pair.target,
            "words": job.words,
            "seconds": round(perf_counter() - started, 3),
        }
        logger.info("Translated a request", extra={"fields": fields})
        metrics = self.metrics.for_pair(job.route.pair)
        return await self.bulk.collect(size, _translations(lines, translated, metrics))


def _open_channels(settings: Settings, peers: Peers) -> Channels:
    if settings.redis_url is None:
        return peers.channels
    from abreast.channels.redis_hub import RedisChannels  # Others start faster without it.

    return RedisChannels(settings.redis_url.get_secret_value())


def size_for_bulk(texts: Sequence[str]) -> int:
    return sum(map(len, texts)) + len(texts)


def _translations(
    lines: Lines, translated: list[list[Segment]], metrics: PairMetrics
) -> Iterator[Translation]:
    metrics.count_segments([each for line in translated for each in line])
    rejoined = lines.rejoin(map(joined_text, translated))
    for text, segments in zip(rejoined, lines.by_text(translated), strict=True):
        yield Translation(text=text, warnings=sorted({code for each in segments for code in each.warnings}))
