"""A request's routes, one for each target language, and the leases on their models."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

from abreast.errors import InputError
from abreast.options import Options, StreamOptions
from abreast.pipeline.detection import Detector, is_auto_source, make_detector
from abreast.pipeline.plan import Plan, check_abilities, check_options, make_plan
from abreast.pipeline.route import Route, character_splitter
from abreast.registry.entries import Pair
from abreast.registry.model import Model
from abreast.registry.registry import Choice, Hop, Registry
from abreast.registry.waiting import Waiting, result_of
from abreast.text.protecting.glossary import terms_for
from abreast.text.words import WordSplitter, is_unspaced
from abreast_models import tags
from abreast_models.config import LanguagePair
from abreast_models.runtime import SentenceEndFinder

_SMALL_GLOSSARY = 20
_GLOSSARY_MAKER = ThreadPoolExecutor(1, "abreast-glossaries")
"""A large one takes too long for the event loop or a worker."""

logger = logging.getLogger(__name__)


class Routing:
    def __init__(self, registry: Registry, options: Options, further_targets: Sequence[str]) -> None:
        self._registry, self._options = registry, options
        self._targets = [options.target, *further_targets]
        self._leases = ExitStack()
        self.routes: list[Route] = []
        self.detector: Detector | None = None
        """Set with `source=auto`. The routes then start from the language that is expected."""
        self.sentence_ends: SentenceEndFinder | None = None

    @classmethod
    def open(cls, registry: Registry, options: Options, further_targets: Sequence[str]) -> Waiting[Self]:
        check_options(options)
        routing = cls(registry, options, further_targets)
        with ExitStack() as on_failure:
            on_failure.callback(routing.release)
            if is_auto_source(options):
                routing.detector = yield from make_detector(registry, routing._targets, options.model)
                yield from routing._lease(routing.detector.expected)
            else:
                yield from routing._lease(options.source)
                check_abilities(options, routing.models)
                if not (isinstance(options, StreamOptions) and options.segment == "manual"):
                    routing.sentence_ends = yield from routing._find_sentence_ends()
            on_failure.pop_all()
        return routing

    @property
    def plans(self) -> list[Plan]:
        """One for each translation that a word goes through. A hop that routes share counts once."""
        return list({id(plan): plan for route in self.routes for plan in route.plans}.values())

    @property
    def models(self) -> list[Model]:
        return [plan.model for plan in self.plans]

    @property
    def pairs(self) -> list[LanguagePair]:
        """As clients are told them."""
        return [
            LanguagePair(source=tags.AUTO, target=route.pair.target) if self.detector else route.pair
            for route in self.routes
        ]

    def splitter(self) -> WordSplitter:
        if self.detector:
            return character_splitter()
        return next((each for each in self.routes if each.plans), self.routes[0]).splitter()

    def change_source(self, language: str) -> Waiting[None]:
        """A talk goes on without a model that cannot be had: that segment's words pass through."""
        if self.routes[0].pair.source == language and self._is_translating():
            return
        self._release_routes()
        try:
            yield from self._lease(language)
        except InputError as error:
            logger.warning("A segment in %s is left untranslated: %s", language, error)
            pairs = [LanguagePair(source=language, target=route.pair.target) for route in self.routes]
            self.routes = [Route(pair, (), is_detected=True) for pair in pairs]

    def release(self) -> None:
        self._release_routes()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _release_routes(self) -> None:
        leases, self._leases = self._leases, ExitStack()
        leases.close()

    def _is_translating(self) -> bool:
        return all(
            each.plans or tags.is_same_language(each.pair.source, each.pair.target) for each in self.routes
        )

    def _lease(self, source: str | None) -> Waiting[None]:
        registry, model = self._registry, self._options.model
        offers = yield from registry.offers_for(source, self._targets, model)
        source = offers.implied_source(self._targets[0], model) if source is None else source
        # All are checked before any is fetched.
        ways = [offers.ways(source, target, model) for target in self._targets]
        routes: list[Route] = []
        first_hops: dict[object, Plan] = {}
        with ExitStack() as leases:
            for target, each in zip(self._targets, ways, strict=True):
                choice = yield from registry.lease(each, Pair(source, target), leases)
                make = partial(self._route, choice, target, not routes, first_hops)
                if len(self._options.glossary) <= _SMALL_GLOSSARY:
                    routes.append(make())
                else:
                    leases.callback((making := _GLOSSARY_MAKER.submit(make)).cancel)
                    routes.append((yield from result_of(making)))
            self.routes, self._leases = routes, leases.pop_all()

    def _route(self, choice: Choice, target: str, is_main: bool, first_hops: dict[object, Plan]) -> Route:
        """A glossary's translation that names no language is for the main target alone."""
        options, (source, served) = self._options, choice.pair
        entries = {
            term: each for term, each in options.glossary.items() if is_main or not isinstance(each, str)
        }
        terms = terms_for(served, entries) | terms_for(target, entries)

        def first_hop(hop: Hop, terms: dict[str, str | None]) -> Plan:
            return first_hops.setdefault((hop, frozenset(terms.items())), make_plan(hop, options, terms))

        match choice.hops:
            case [
                into_english,
                onward,
            ]:  # The terms cross English as they are, and the last hop replaces them.
                plans = [first_hop(into_english, dict.fromkeys(terms)), make_plan(onward, options, terms)]
            case hops:
                plans = [first_hop(hop, terms) for hop in hops]
        is_auto = bool(self.detector)
        pair = LanguagePair(source=source, target=served)
        return Route(pair, tuple(plans), is_detected=is_auto, regroups=is_auto and is_unspaced(source))

    def _find_sentence_ends(self) -> Waiting[SentenceEndFinder | None]:
        own = next((plan.model.sentence_ends for plan in self.plans), None)
        if own or not tags.is_same_language(self.routes[0].pair.source, tags.ENGLISH):
            return own
        return (yield from self._registry.english_sentence_ends())
