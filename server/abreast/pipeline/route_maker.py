"""Chooses the models for one language pair, and puts their route together."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import NamedTuple

from abreast.decoding.interface import Backend
from abreast.decoding.local.backend import LocalBackend
from abreast.decoding.remote.backend import RemoteBackend
from abreast.decoding.remote.model import LanguageModel
from abreast.options import Options
from abreast.pipeline.conversation import Conversation
from abreast.pipeline.detection import is_auto_source
from abreast.pipeline.route import Hop, Route
from abreast.pipeline.standby import Standby
from abreast.registry.offers import Offers
from abreast.registry.registry import Choices, Registry
from abreast.registry.waiting import Waiting, result_of
from abreast.scheduling.scheduler import Scheduler
from abreast.text.protecting.glossary import Glossary, terms_for
from abreast.text.words import is_unspaced
from abreast_models.config import LanguagePair

_SMALL_GLOSSARY = 20
_GLOSSARY_MAKER = ThreadPoolExecutor(1, "abreast-glossaries")
"""A large one takes too long for the event loop or a worker."""

BackendFinder = Callable[[LanguagePair, Options], Backend | None]
"""Gives a back end for the pair, or None to leave it to the registry's models."""


class Providers(NamedTuple):
    """Where an engine's models come from."""

    registry: Registry
    finders: Sequence[BackendFinder]
    language_model: LanguageModel | None
    scheduler: Scheduler


class RouteMaker:
    def __init__(
        self,
        providers: Providers,
        options: Options,
        choices: Choices,
        conversation: Conversation | None,
        has_audience: bool,
    ) -> None:
        self._providers, self._registry, self._options = providers, providers.registry, options
        self._choices, self._has_audience, self._is_a_turn = choices, has_audience, bool(conversation)
        self._glossary = conversation.both_ways(options.glossary) if conversation else options.glossary

    def find(self, pair: LanguagePair) -> Backend | None:
        return next(filter(None, (find(pair, self._options) for find in self._providers.finders)), None)

    def make(
        self,
        offers: Offers,
        pair: LanguagePair,
        found: Backend | None,
        is_main: bool,
        first_hops: dict[object, Hop],
        leases: ExitStack,
    ) -> Waiting[Route]:
        """`found` is from `find`. `first_hops` has those of the request's other routes, for this to share."""
        if not found and offers.is_for_language_model(pair.source, pair.target, self._options.model):
            return self._remote(offers, pair, is_main, leases)
        return self._local(offers, pair, found, is_main, first_hops, leases)

    def _local(
        self,
        offers: Offers,
        pair: LanguagePair,
        found: Backend | None,
        is_main: bool,
        first_hops: dict[object, Hop],
        leases: ExitStack,
    ) -> Waiting[Route]:
        options, model = self._options, self._providers.language_model
        listed, backends = (pair, [found]) if found else (yield from self._choose(offers, pair, leases))

        def make() -> Route:
            terms = self._terms(listed, pair.target, is_main)
            route = self._route(listed, backends, terms, first_hops)
            if backends and model and not model.is_live_model and takes_language_model(options, model):
                return replace(route, reviewer=self._through_language_model(listed, pair.target, terms))
            return route

        return (yield from self._made(make, leases))

    def _remote(self, offers: Offers, pair: LanguagePair, is_main: bool, leases: ExitStack) -> Waiting[Route]:
        """The local model is its standby, which gets the same words, however its own are cut."""
        source, target = (offers.spelling(each) or each for each in (pair.source, pair.target))
        listed = LanguagePair(source=source, target=target)

        def lease_local(held: ExitStack) -> Waiting[Route]:
            local = yield from self._local(self._registry.offers, pair, None, is_main, {}, held)
            return replace(local, regroups=is_unspaced(source))

        def make() -> Route:
            return self._through_language_model(
                listed, pair.target, self._terms(listed, pair.target, is_main)
            )

        route, standby = (yield from self._made(make, leases)), Standby(lease_local)
        leases.callback(standby.release)
        if self._has_audience:
            standby.prepare(self._providers.scheduler)
        looks = self._options.takes_second_look and self._options.k != "full"
        return replace(route, standby=standby.route, reviewer=route.for_whole_sentences() if looks else None)

    def _through_language_model(self, pair: LanguagePair, asked: str, terms: dict[str, str | None]) -> Route:
        model = self._providers.language_model
        assert model
        backend = RemoteBackend.of(model, pair, asked, self._options, terms, self._has_audience)
        backend = backend if model.is_live_model else backend.for_whole_sentences()
        return self._route(pair, [backend], terms, {})

    def _made(self, make: Callable[[], Route], leases: ExitStack) -> Waiting[Route]:
        if len(self._options.glossary) <= _SMALL_GLOSSARY:
            return make()
        leases.callback((making := _GLOSSARY_MAKER.submit(make)).cancel)
        return (yield from result_of(making))

    def _choose(
        self, offers: Offers, pair: LanguagePair, leases: ExitStack
    ) -> Waiting[tuple[LanguagePair, list[Backend]]]:
        """The registry's models for the pair, and the pair as the catalogue spells it."""
        hops = yield from self._registry.lease(
            offers.ways(pair.source, pair.target, self._options.model), leases, self._options, self._choices
        )
        target = hops[-1].listed.target if hops else offers.spelling(pair.target) or pair.target
        listed = LanguagePair(source=hops[0].listed.source if hops else target, target=target)
        return listed, [LocalBackend.of(hop.model, hop.pair, self._options) for hop in hops]

    def _terms(self, pair: LanguagePair, asked: str, is_main: bool) -> dict[str, str | None]:
        """A glossary's translation that names no language is for the main target alone."""
        entries = {term: x for term, x in self._glossary.items() if is_main or not isinstance(x, str)}
        return terms_for(pair.target, entries) | terms_for(asked, entries)

    def _route(
        self,
        pair: LanguagePair,
        backends: Sequence[Backend],
        terms: dict[str, str | None],
        first_hops: dict[object, Hop],
    ) -> Route:
        hops: list[Hop] = []
        for backend in backends:
            # In a pivot, the terms cross English as they are, and the last hop replaces them.
            own = terms if backend is backends[-1] else dict.fromkeys(terms)
            # A task prefix in users' text is only text, so it is kept from a model that would obey it.
            hop = Hop(backend, Glossary(dict.fromkeys(backend.capabilities.instructions) | own))
            key = (backend.name, backend.pair, frozenset(own.items()))
            hops.append(hop if hops else first_hops.setdefault(key, hop))
        is_auto = is_auto_source(self._options)
        regroups = is_auto and is_unspaced(pair.source)
        return Route(pair, tuple(hops), is_auto, regroups, is_a_turn=self._is_a_turn)


def takes_language_model(options: Options, model: LanguageModel | None) -> bool:
    """A request that names a local model keeps its text on this machine."""
    if not model or options.model not in (None, model.name):
        return False
    return model.is_live_model or options.takes_second_look
