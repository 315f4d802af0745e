"""Chooses a request's routes, one for each target language, and holds their models for it."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Self

from abreast.decoding.interface import Backend
from abreast.decoding.local.backend import LocalBackend
from abreast.decoding.policies import POLICIES, DoubtPolicy
from abreast.errors import InputError, quote
from abreast.options import Options, Segmentation, StreamOptions
from abreast.pipeline.capacity import SECOND_LOOK_COST
from abreast.pipeline.conversation import Conversation
from abreast.pipeline.detection import Detector, TurnDetector, is_auto_source, make_detector
from abreast.pipeline.route import Hop, Route, character_splitter
from abreast.registry.offers import Offers
from abreast.registry.registry import Choices, Registry
from abreast.registry.waiting import Waiting, result_of
from abreast.text.protecting.glossary import Glossary, terms_for
from abreast.text.protecting.phrases import is_inside_a_phrase
from abreast.text.segmenting.segmenter import Segmenter
from abreast.text.words import WordSplitter, is_unspaced
from abreast_models import tags
from abreast_models.config import LanguagePair
from abreast_models.runtime import SentenceEndFinder

_SMALL_GLOSSARY = 20
_GLOSSARY_MAKER = ThreadPoolExecutor(1, "abreast-glossaries")
"""A large one takes too long for the event loop or a worker."""

logger = logging.getLogger(__name__)

BackendFinder = Callable[[LanguagePair, Options], Backend | None]
"""Gives a back end for the pair, or None to leave it to the registry's models."""


class Routes(list[Route]):
    """Empty until it is leased."""

    def __init__(
        self,
        registry: Registry,
        finders: Sequence[BackendFinder],
        max_segment_words: int,
        options: Options,
        further_targets: Sequence[str],
        choices: Choices | None = None,
        conversation: Conversation | None = None,
    ) -> None:
        self.choices = registry.new_choices() if choices is None else choices
        self._registry, self._finders, self._max_words = registry, finders, max_segment_words
        self._options, self._targets = options, [options.target, *further_targets]
        if isinstance(options, StreamOptions) and options.between:
            conversation = Conversation(*options.between)
        self._conversation = conversation
        self._glossary = conversation.both_ways(options.glossary) if conversation else options.glossary
        self.turns: dict[str, list[Route]] = {}
        """In a conversation, the routes from each of its languages. All are held, so that no turn waits."""
        self._leases = ExitStack()
        self._sentence_ends: SentenceEndFinder | None = None
        self.detector: Detector | None = None
        """Set with `source=auto`. The routes then start from the language that is expected."""

    def lease(self) -> Waiting[Self]:
        _check_options(options := self._options)
        with ExitStack() as on_failure:
            on_failure.callback(self.release)
            if self._conversation and is_auto_source(options):
                yield from self._lease_turns(self._conversation)
            elif is_auto_source(options):
                self.detector = yield from make_detector(self._registry, self._targets, options)
                yield from self._lease(self.detector.expected)
            else:
                yield from self._lease(options.source)
                _check_capabilities(options, self.backends)
                if not (isinstance(options, StreamOptions) and options.segment == "manual"):
                    self._sentence_ends = yield from self._find_sentence_ends()
            on_failure.pop_all()
        return self

    @property
    def backends(self) -> list[Backend]:
        """One for each translation that a word goes through. A hop that routes share counts once."""
        return list(dict.fromkeys(hop.backend for route in self for hop in route.hops))

    def cost_of(self, backend: Backend) -> float:
        """How many speakers of its model this request counts as."""
        able = backend.capabilities
        return able.cost * (SECOND_LOOK_COST if able.is_live and self._options.takes_second_look else 1)

    @property
    def pairs(self) -> list[LanguagePair]:
        """As clients are told them."""
        return [
            LanguagePair(source=tags.AUTO, target=x.pair.target) if self.detector else x.pair for x in self
        ]

    def splitter(self) -> WordSplitter:
        if self.detector:
            return character_splitter()
        return next((each for each in self if each.hops), self[0]).splitter()

    def segmenter(self, mode: Segmentation) -> Segmenter:
        language = self[0].pair.source
        backend, glossary = next((route.hops[0] for route in self if route.hops), (None, Glossary({})))
        return Segmenter(
            mode,
            self._max_words,
            backend.count_pieces if backend else lambda _: 1,
            takes_orders=bool(
                backend and backend.capabilities.habits.obeys_instructions and backend.pair.prefix
            ),
            finder=self._sentence_ends,
            language=language,
            is_inside_a_phrase=partial(is_inside_a_phrase, glossary, language),
        )

    def for_corrections(self, language: str) -> Waiting["Routes"]:
        """To the same targets, for whole sentences in `language`."""
        values = {name: getattr(self._options, name) for name in Options.model_fields}
        values.update(source=language, k="full", policy="wait-k")
        request = (Options.model_construct(**values), self._targets[1:], self.choices, self._conversation)
        return Routes(self._registry, self._finders, self._max_words, *request).lease()

    def starts_from(self, language: str) -> bool:
        return all(route.pair.source == language and not route.problem for route in self)

    def change_source(self, language: str) -> Waiting[None]:
        """A stream goes on without a model that cannot be had. That route has a `problem` then."""
        if self.turns:
            self[:] = self.turns.get(language, self)
        else:
            self.release()
            yield from self._lease(language, may_fail=True)

    def release(self) -> None:
        leases, self._leases = self._leases, ExitStack()
        leases.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def _lease_turns(self, conversation: Conversation) -> Waiting[None]:
        offers = yield from self._registry.complete_offers()
        for source in conversation:  # Both are checked before either is fetched.
            pair = LanguagePair(source=source, target=conversation.other(source))
            if not self._find(pair):
                offers.ways(source, pair.target, self._options.model)
        for source in conversation:
            yield from self._lease(source)
            _check_capabilities(self._options, self.backends)
            self.turns[self[0].pair.source] = list(self)
        self.detector = TurnDetector(*self.turns)
        self[:] = self.turns[self.detector.expected]

    def _lease(self, source: str | None, may_fail: bool = False) -> Waiting[None]:
        options, targets = self._options, self._targets
        if self._conversation and source:
            targets = self._conversation.targets_from(source, targets)
        offers = yield from self._registry.offers_for(
            source, targets, options.model, [*self.choices.values()]
        )
        if source is None:  # A back end of the operator's own may have a language that the registry lacks.
            has_own = self._find(LanguagePair(source=tags.ENGLISH, target=self._targets[0]))
            source = tags.ENGLISH if has_own else offers.implied_source(self._targets[0], options.model)
        pairs = [LanguagePair(source=source, target=target) for target in targets]
        found = list(map(self._find, pairs))
        for pair, backend in zip(pairs, found, strict=True):  # All are checked before any is fetched.
            if not (backend or may_fail):
                offers.ways(source, pair.target, options.model)
        routes: list[Route] = []
        first_hops: dict[object, Hop] = {}
        with ExitStack() as leases:
            for pair, backend in zip(pairs, found, strict=True):
                try:
                    chosen = (pair, [backend]) if backend else (yield from self._choose(offers, pair, leases))
                except InputError as error:
                    if not may_fail:
                        raise
                    logger.warning("A segment in %s is left untranslated: %s", source, error)
                    routes.append(Route(pair, (), is_detected=True, problem=error))
                    continue
                make = partial(self._route, *chosen, pair.target, not routes, first_hops)
                if len(options.glossary) <= _SMALL_GLOSSARY:
                    routes.append(make())
                else:
                    leases.callback((making := _GLOSSARY_MAKER.submit(make)).cancel)
                    routes.append((yield from result_of(making)))
            self[:] = routes
            self._leases.push(leases.pop_all())

    def _find(self, pair: LanguagePair) -> Backend | None:
        return next(filter(None, (find(pair, self._options) for find in self._finders)), None)

    def _choose(
        self, offers: Offers, pair: LanguagePair, leases: ExitStack
    ) -> Waiting[tuple[LanguagePair, list[Backend]]]:
        """The registry's models for the pair, and the pair as the catalogue spells it."""
        hops = yield from self._registry.lease(
            offers.ways(pair.source, pair.target, self._options.model), leases, self._options, self.choices
        )
        target = hops[-1].listed.target if hops else offers.spelling(pair.target) or pair.target
        listed = LanguagePair(source=hops[0].listed.source if hops else target, target=target)
        return listed, [LocalBackend.of(hop.model, hop.pair, self._options) for hop in hops]

    def _route(
        self,
        pair: LanguagePair,
        backends: list[Backend],
        asked: str,
        is_main: bool,
        first_hops: dict[object, Hop],
    ) -> Route:
        """A glossary's translation that names no language is for the main target alone."""
        entries = {term: x for term, x in self._glossary.items() if is_main or not isinstance(x, str)}
        terms = terms_for(pair.target, entries) | terms_for(asked, entries)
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
        return Route(pair, tuple(hops), is_auto, regroups, is_a_turn=bool(self._conversation))

    def _find_sentence_ends(self) -> Waiting[SentenceEndFinder | None]:
        own = next((backend.capabilities.sentence_ends for backend in self.backends), None)
        if own or not tags.is_same_language(self[0].pair.source, tags.ENGLISH):
            return own
        return (yield from self._registry.english_sentence_ends())


def _check_options(options: Options) -> None:
    """What is wrong with any model is refused before one is fetched."""
    if options.policy not in POLICIES:
        raise _invalid(f"unknown policy {quote(options.policy)}; supported: {', '.join(POLICIES)}")
    if options.beam > 1 and options.k != "full":
        raise _invalid("beam search needs k=full, since a committed word is never taken back")


def _check_capabilities(options: Options, backends: Sequence[Backend]) -> None:
    """Refuse an option that none of a request's models can follow."""
    if not backends:
        return
    name, able = backends[0].name, [backend.capabilities for backend in backends]
    if options.backward_weight and not any(each.can_fuse for each in able):
        raise _invalid(f"backward_weight must be 0: {name} has no backward model to fuse")
    wants_doubts = options.k != "full" and isinstance(POLICIES[options.policy](options.k), DoubtPolicy)
    if wants_doubts and not any(each.measures_doubt for each in able):
        raise _invalid(
            f"the {options.policy} policy needs a model that measures its doubt, and {name} does not"
        )


def _invalid(problem: str) -> InputError:
    return InputError("invalid_option", problem)
