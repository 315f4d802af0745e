"""Tells which language a text is in, among those that can be translated."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import NamedTuple, TypeVar

import regex

from abreast.errors import InputError
from abreast.options import Options
from abreast.registry.registry import Registry
from abreast.registry.waiting import Waiting
from abreast.text.protecting.spans import find_spans
from abreast.text.segmenting.segmenter import Reason
from abreast.text.warnings import load_identifier
from abreast_models import tags

# Bonuses to a language's log probability. A few words say little, and a wrong guess may fetch a model.
_EXPECTED_BONUS = 4.0
_COMMON_BONUS = 4.0
_COMMON = frozenset("ar de en es fr hi id it ja ko nl pl pt ru tr vi zh".split())
_TURN_BONUS = 1.0
"""In a conversation both languages are likely, so what is expected does little more than break a tie."""
_SHORT_TURN_WORDS = 3
_LETTERS = regex.compile(r"[\p{L}\p{M}']+")
_MOST_CHARACTERS = 2000

SomeOptions = TypeVar("SomeOptions", bound=Options)


class Guess(NamedTuple):
    language: str
    margin: float
    """By how much its log probability exceeds the next language's."""

    @property
    def confidence(self) -> float:
        """From 0, for a tie, to 1. The identifier is too sure of itself, so the margin is scaled down."""
        return math.tanh(self.margin / 10)


class Detector:
    def __init__(self, languages: Iterable[str], expected: str, familiar: Iterable[str] = ()) -> None:
        """`expected` is the answer where the text gives no sign."""
        self.expected = expected
        self.familiar = [expected, *familiar]
        """Those that a weak guess may choose, since they need no model that was not asked for."""
        self._languages: dict[str, str] = {}
        """By their primary subtags, since the identifier does not tell scripts apart."""
        for language in sorted(languages, key=len):
            self._languages.setdefault(tags.key(language)[0], language)
        self._languages[tags.key(expected)[0]] = expected

    @property
    def languages(self) -> list[str]:
        return list(self._languages.values())

    def guess(self, text: str, expected: str = "") -> Guess:
        """`expected` replaces the detector's own, as the last segment's language does in a stream."""
        expected = expected if expected in self._languages.values() else self.expected
        words = text[:_MOST_CHARACTERS].split()
        prose = " ".join(
            "".join(span.text for span in find_spans(word) if span.kind == "text") for word in words
        )
        if not any(map(str.isalpha, prose)):
            return Guess(expected, 0)
        scores = self._scores(prose, expected)
        if expected not in scores:  # The identifier does not know it, so it cannot speak against it.
            return Guess(expected, 0)
        best, *others = sorted(scores, key=lambda language: -scores[language])
        return Guess(best, scores[best] - scores[others[0]] if others else math.inf)

    def expected_after(self, language: str, end: Reason) -> str:
        """The likeliest language for the segment after one in `language`."""
        return language

    def guess_in_turn(self, texts: Sequence[str]) -> Iterator[Guess]:
        """A text that gives little sign is expected to be in the language of them all."""
        expected = self._language_of_all(texts) if len(texts) > 1 else ""
        for text in texts:
            yield self.guess(text, expected)

    def settle(self, options: SomeOptions, texts: Sequence[str]) -> SomeOptions:
        """The options, with the language of a document's `texts` in place of `auto`."""
        return options.model_copy(update={"source": self._language_of_all(texts)})

    def _scores(self, prose: str, expected: str) -> dict[str, float]:
        return {
            language: score + _COMMON_BONUS * is_common + _EXPECTED_BONUS * (language == expected)
            for language, (score, is_common) in self._identify(prose).items()
        }

    def _identify(self, prose: str) -> dict[str, tuple[float, bool]]:
        """Each language's log probability, and whether it is a common one."""
        found: dict[str, tuple[float, bool]] = {}
        for code, score in load_identifier().rank(prose):
            if language := self._languages.get(tags.key(code)[0]):
                # In double precision, a bonus would vanish in the score of a text that has no known n-gram.
                found.setdefault(language, (max(score, -1e6), code in _COMMON))
        return found

    def _language_of_all(self, texts: Sequence[str]) -> str:
        return self.guess(" ".join(text[:_MOST_CHARACTERS] for text in texts[:_MOST_CHARACTERS])).language


class TurnDetector(Detector):
    """For a conversation, where a word or two is often all that a person says."""

    def __init__(self, first: str, second: str) -> None:
        super().__init__([first, second], first, [second])
        self._other = {first: second, second: first}

    def expected_after(self, language: str, end: Reason) -> str:
        """Once a person has finished, the other is likely to answer."""
        return self._other[language] if end in ("client", "idle") else language

    def _scores(self, prose: str, expected: str) -> dict[str, float]:
        views, words = [prose], _LETTERS.findall(prose.lower())
        if len(words) <= _SHORT_TURN_WORDS:  # The identifier knows " ja " from running text, but not "Ja."
            views.append(f" {' '.join(words)} ")
        found = list(map(self._identify, views))
        return {
            language: sum(each[language][0] for each in found) + _TURN_BONUS * (language == expected)
            for language in found[0]
        }


def by_language(options: SomeOptions, sources: Sequence[str]) -> list[tuple[SomeOptions, list[int]]]:
    """For each of the languages in `sources`, the options with it as their source, and where it stands."""
    places: dict[str, list[int]] = {}
    for place, source in enumerate(sources):
        places.setdefault(source, []).append(place)
    return [(options.model_copy(update={"source": source}), each) for source, each in places.items()]


def is_auto_source(options: Options) -> bool:
    """Whether the language is to be detected, among all or among some."""
    return (options.source or "").lower() == tags.AUTO or bool(named_sources(options))


def named_sources(options: Options) -> list[str]:
    """Those of `source=en,de`. A single language gives none."""
    source = options.source or ""
    return [each.strip() for each in source.split(",")] if "," in source else []


def make_detector(registry: Registry, targets: Sequence[str], options: Options) -> Waiting[Detector]:
    offers, model = (yield from registry.complete_offers()), options.model
    if named := list(dict.fromkeys(named_sources(options))):
        for source, target in product(named, targets):
            offers.require(source, target, model)  # It says what is wrong, if anything is.
        spelled = [offers.spelling(each) or each for each in named]
        return Detector(spelled, spelled[0], spelled)
    known = [*offers.sources, *filter(None, [offers.spelling(targets[0])])]
    sources = [each for each in known if all(offers.serves(each, target, model) for target in targets)]
    expected = tags.closest(tags.ENGLISH, sources) or next(iter(sources), tags.ENGLISH)
    with suppress(InputError):
        expected = offers.implied_source(targets[0], model)
    if not tags.closest(targets[0], offers.targets) and not tags.closest(targets[0], offers.sources):
        offers.implied_source(targets[0], model)  # It refuses a language that could only pass through.
    for target in targets:
        offers.require(expected, target, model)  # It says what is wrong, if anything is.
    return Detector(sources, expected, targets[:1])
