"""A request's routes, one for each target language. It holds their models for the request."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from abreast.decoding.interface import Backend
from abreast.decoding.policies import POLICIES, DoubtPolicy
from abreast.errors import InputError, quote
from abreast.options import Options, Segmentation, StreamOptions
from abreast.pipeline.capacity import SECOND_LOOK_COST
from abreast.pipeline.conversation import Conversation
from abreast.pipeline.detection import Detector, TurnDetector, is_auto_source, make_detector
from abreast.pipeline.route import Hop, Route, character_splitter
from abreast.pipeline.route_maker import Providers, RouteMaker
from abreast.registry.registry import Choices
from abreast.registry.waiting import Waiting
from abreast.text.protecting.glossary import Glossary
from abreast.text.protecting.phrases import is_inside_a_phrase
from abreast.text.segmenting.segmenter import Segmenter
from abreast.text.words import WordSplitter
from abreast_models import tags
from abreast_models.config import LanguagePair
from abreast_models.runtime import SentenceEndFinder

logger = logging.getLogger(__name__)


class Routes(list[Route]):
    """Empty until it is leased."""

    def __init__(
        self,
        providers: Providers,
        max_segment_words: int,
        options: Options,
        further_targets: Sequence[str],
        choices: Choices | None = None,
        conversation: Conversation | None = None,
        has_audience: bool = False,
    ) -> None:
        self._providers, self._registry, self._max_words = providers, providers.registry, max_segment_words
        self.choices = self._registry.new_choices() if choices is None else choices
        self._has_audience = has_audience or (isinstance(options, StreamOptions) and options.pace == "live")
        self._options, self._targets = options, [options.target, *further_targets]
        if isinstance(options, StreamOptions) and options.between:
            conversation = Conversation(*options.between)
        self._conversation = conversation
        self._maker = RouteMaker(providers, options, self.choices, conversation, self._has_audience)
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
        return Routes(self._providers, self._max_words, *request, self._has_audience).lease()

    def lease_standbys(self) -> Waiting[Self]:
        """Now, and not when a language model first fails."""
        for route in self:
            if route.standby:
                yield from route.standby()
        return self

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
            if not self._maker.find(pair):
                offers.require(source, pair.target, self._options.model)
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
            has_own = self._maker.find(LanguagePair(source=tags.ENGLISH, target=self._targets[0]))
            source = tags.ENGLISH if has_own else offers.implied_source(self._targets[0], options.model)
        pairs = [LanguagePair(source=source, target=target) for target in targets]
        found = list(map(self._maker.find, pairs))
        for pair, backend in zip(pairs, found, strict=True):  # All are checked before any is fetched.
            if not (backend or may_fail):
                offers.require(source, pair.target, options.model)
        routes: list[Route] = []
        first_hops: dict[object, Hop] = {}
        with ExitStack() as leases:
            for pair, backend in zip(pairs, found, strict=True):
                try:
                    route = yield from self._maker.make(offers, pair, backend, not routes, first_hops, leases)
                except InputError as error:
                    if not may_fail:
                        raise
                    logger.warning("A segment in %s is left untranslated: %s", source, error)
                    route = Route(pair, (), is_detected=True, problem=error)
                routes.append(route)
            self[:] = routes
            self._leases.push(leases.pop_all())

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
