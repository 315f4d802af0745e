"""The models that lead from a source language to one target language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

from abreast.decoding.interface import Backend
from abreast.errors import InputError
from abreast.registry.waiting import Waiting
from abreast.text.protecting.glossary import Glossary
from abreast.text.words import UnspacedWords, WordSplitter, is_unspaced
from abreast_models.config import LanguagePair


class Hop(NamedTuple):
    backend: Backend
    glossary: Glossary

    def splitter(self) -> WordSplitter:
        backend = self.backend
        return WordSplitter(backend.capabilities.unspaced_words if is_unspaced(backend.pair.source) else None)

    def for_whole_sentences(self, is_draft: bool = False) -> "Hop":
        return Hop(self.backend.for_whole_sentences(is_draft), self.glossary)


@dataclass(frozen=True)
class Route:
    pair: LanguagePair
    hops: tuple[Hop, ...]
    """One for a direct translation, two for a pivot through English, and none for captions."""
    is_detected: bool = False
    """Whether the source language was."""
    regroups: bool = False
    """Whether the words come cut into single characters, and must be put together for the model."""
    problem: InputError | None = None
    """Why it has no hops, although its languages differ."""
    is_a_turn: bool = False
    """Whether it is one of a conversation's, whose target changes from turn to turn."""
    standby: "Callable[[], Waiting[Route | None]] | None" = None
    """Gives the route that takes over if this one's model fails."""
    reviewer: "Route | None" = None
    """As its second look, it translates each segment again, whole."""

    @property
    def language(self) -> str | None:
        """The target, where events have to name it."""
        return self.pair.target if self.is_a_turn else None

    @property
    def model_names(self) -> str:
        return ", ".join(hop.backend.name for hop in self.hops)

    @property
    def fingerprint(self) -> str:
        return "+".join(hop.backend.fingerprint for hop in self.hops)

    @property
    def context_segments(self) -> int:
        return max((backend.capabilities.context_segments for backend in self._given_context), default=0)

    def wants_context(self, source_words: Sequence[str]) -> bool:
        return any(backend.wants_context(source_words) for backend in self._given_context)

    @property
    def first_hop_to_share(self) -> Hop | None:
        """A model that has context translates by itself, since other routes would not give it the same."""
        has_context = len(self.hops) == 1 and self.hops[0].backend.capabilities.context_segments
        return self.hops[0] if self.hops and not has_context else None

    @property
    def _given_context(self) -> list[Backend]:
        """A pivot's models get none."""
        return [each.hops[0].backend for each in (self, self.reviewer) if each and len(each.hops) == 1]

    def splitter(self) -> WordSplitter:
        if self.hops:
            return self.hops[0].splitter()
        return character_splitter() if is_unspaced(self.pair.source) else WordSplitter()

    def for_whole_sentences(self, is_draft: bool = False) -> Self:
        hops = tuple(hop.for_whole_sentences(is_draft) for hop in self.hops)
        return replace(self, hops=hops, standby=self.standby and partial(_whole, self.standby, is_draft))


def _whole(standby: Callable[[], Waiting[Route | None]], is_draft: bool) -> Waiting[Route | None]:
    route = yield from standby()
    return route and route.for_whole_sentences(is_draft)


def character_splitter() -> WordSplitter:
    """With no model's vocabulary to go by, each character of a script without spaces is a word."""
    return WordSplitter(UnspacedWords(()))
