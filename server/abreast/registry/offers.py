"""Finds the models that could serve a request, among some entries. It loads nothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from abreast.errors import InputError, quote
from abreast.registry.entries import LANGUAGE_MODEL_LANGUAGES, Entry, ListedPair, Rank
from abreast_models import tags
from abreast_models.tags import ENGLISH

_MOST_LISTED = 30


class Offer(NamedTuple):
    entry: Entry
    pair: ListedPair


Way = list[list[Offer]]
"""For each hop, the offers in order of preference. A pivot has two hops, and captions have none."""


class Offers:
    def __init__(self, entries: Sequence[Entry], own: int, language_model: str | None = None) -> None:
        """`entries` are in order of preference. The first `own` of them are the operator's own.

        A `language_model` comes before them all, and has every pair.
        """
        self.language_model = language_model
        self.entries = {entry.name: entry for entry in entries}
        self._own = [Offer(entry, pair) for entry in entries[:own] for pair in entry.pairs]
        self._by_pair: dict[tuple[object, object], list[Offer]] = defaultdict(list)
        for entry in entries:
            for pair in entry.pairs:
                self._by_pair[tags.key(pair.source), tags.key(pair.target)].append(Offer(entry, pair))
        pairs = [pair for entry in entries for pair in entry.pairs]
        self.sources = sorted({pair.source for pair in pairs})
        self.targets = sorted({pair.target for pair in pairs})
        if language_model:
            spelled = {*self.sources, *self.targets}
            known = set(map(tags.key, spelled))
            self.sources = self.targets = sorted(
                [*spelled, *(each for each in LANGUAGE_MODEL_LANGUAGES if tags.key(each) not in known)]
            )

    @cached_property
    def reach(self) -> dict[str, list[str]]:
        """For each source language, the targets that it is translated into, directly or through English."""
        if self.language_model:
            keys = {each: tags.key(each) for each in self.targets}
            return {source: [x for x in keys if keys[x] != keys[source]] for source in self.sources}
        direct: dict[str, set[str]] = defaultdict(set)
        for offers in self._by_pair.values():
            direct[offers[0].pair.source].add(offers[0].pair.target)
        onward = {target for source in direct if _is_english(source) for target in direct[source]}
        reach = {}
        for source in sorted(direct):
            through = onward if any(map(_is_english, direct[source])) else set()
            own = tags.key(source)
            reach[source] = sorted(direct[source] | {each for each in through if tags.key(each) != own})
        return reach

    def spelling(self, language: str) -> str | None:
        """What the models call a language, or else its standard tag. None if it is not known at all."""
        return tags.closest(language, [*self.targets, *self.sources]) or tags.standard(language)

    def unsupported_target(self, target: str) -> InputError:
        return _unsupported("target", target, self.targets)

    def implied_source(self, target: str, model: str | None) -> str:
        """The one language that the named model, or the operator's, translates into `target`; or English."""
        if self.wants_language_model(model):
            with suppress(InputError):
                return self._implied_by_entries(target, None)
            return ENGLISH
        return self._implied_by_entries(target, model)

    def wants_language_model(self, model: str | None) -> bool:
        return self.language_model is not None and model in (None, self.language_model)

    def is_for_language_model(self, source: str, target: str, model: str | None) -> bool:
        are_known = self.wants_language_model(model) and self.spelling(source) and self.spelling(target)
        return bool(are_known) and not tags.is_same_language(source, target)

    def serves(self, source: str, target: str, model: str | None) -> bool:
        return self.is_for_language_model(source, target, model) or bool(
            self.find_ways(source, target, model)
        )

    def require(self, source: str, target: str, model: str | None) -> None:
        """If no model serves the pair, it says what is wrong."""
        if not self.is_for_language_model(source, target, model):
            self.ways(source, target, model)

    def _implied_by_entries(self, target: str, model: str | None) -> str:
        self._require_known(model)
        likely = (
            [Offer(self.entries[model], pair) for pair in self.entries[model].pairs] if model else self._own
        )
        sources = sorted({pair.source for _, pair in likely if tags.is_same_language(target, pair.target)})
        if not sources and not model:
            sources = [each for each in self.sources if self._direct(each, target, None)]
            sources = [each for each in sources if _is_english(each)] or sources
        if not sources:
            raise _unsupported(
                "target", target, [pair.target for _, pair in likely] if model else self.targets
            )
        if len(sources) > 1:
            raise InputError("invalid_option", f"source is needed to choose among {_listed(sources)}")
        return sources[0]

    def ways(self, source: str, target: str, model: str | None) -> list[Way]:
        """In order of preference. A `model` must be one of a way's hops. The language model is in none."""
        model = None if model == self.language_model else model
        self._require_known(model)
        if ways := self.find_ways(source, target, model):
            return ways
        pairs = self.entries[model].pairs if model else ()
        if not (known := tags.closest(source, [pair.source for pair in pairs] or self.sources)):
            raise _unsupported("source", source, [pair.source for pair in pairs] or self.sources)
        own = [pair.target for pair in pairs if pair.source == known]
        raise _unsupported("target", target, own or self.reach.get(known, []))

    def find_ways(self, source: str, target: str, model: str | None) -> list[Way]:
        model = None if model == self.language_model else model
        direct = self._direct(source, target, model)
        if tags.is_same_language(source, target) and not (model and direct):
            if rewriters := [each for each in direct if _only_rewrites(each.entry)]:
                return [[rewriters]]
            return [[]] if self.spelling(target) else []
        ways = [[direct]]
        if not _is_english(source) and not _is_english(target):
            for first, second in dict.fromkeys([(model, None), (None, model)]):
                ways.append([self._direct(source, ENGLISH, first), self._direct(ENGLISH, target, second)])
        return [way for way in ways if all(way)]

    def is_settled(self, source: str, target: str, model: str | None) -> bool:
        """Whether a longer list of entries would not change the choice."""
        best = [each.entry for each in self._direct(source, target, model)[:1]]
        is_chosen = any(each.rank is Rank.OWN or (model and each.is_built_in) for each in best)
        return is_chosen or tags.is_same_language(source, target)

    def is_built_in(self, source: str, target: str, model: str | None) -> bool:
        return any(each.entry.is_built_in for each in self._direct(source, target, model))

    def _direct(self, source: str, target: str, model: str | None) -> list[Offer]:
        offers = [
            offer
            for offer in self._by_pair.get((tags.key(source), tags.key(target)), ())
            if (offer.entry.name == model if model else offer.entry.rank is not Rank.BY_NAME)
        ]
        return sorted(
            offers,
            key=lambda offer: (
                offer.entry.rank,
                tags.distance(source, offer.pair.source) + tags.distance(target, offer.pair.target),
            ),
        )

    def _require_known(self, model: str | None) -> None:
        if model is not None and model not in self.entries:
            names = [name for name, each in self.entries.items() if each.rank is not Rank.BY_NAME]
            available = _listed([*filter(None, [self.language_model]), *names])
            raise InputError("unknown_model", f"unknown model {quote(model)}; available: {available}")


def _is_english(tag: str) -> bool:
    return tags.is_same_language(tag, ENGLISH)


def _only_rewrites(entry: Entry) -> bool:
    """A model from a language into itself is served for just that, so captions must not take its place."""
    return all(tags.is_same_language(pair.source, pair.target) for pair in entry.pairs)


def _unsupported(role: str, wanted: str, supported: Iterable[str]) -> InputError:
    problem = f"unsupported {role} language {quote(wanted)}; supported: {_listed(sorted(set(supported)))}"
    return InputError("unsupported_language", problem)


def _listed(names: Sequence[str]) -> str:
    rest = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + rest
