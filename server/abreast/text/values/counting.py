"""Counting aloud. Models run its numbers together or change them, so CLDR translates it."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from abreast.text.values.language import language_of
from abreast.text.values.tokens import keys_of

_SHORTEST, _MOST_WORDS = 3, 40
_MOST_WORDS_IN_A_NUMBER = 4
_LARGEST_IN_ANY_ORDER = 12
_WORD = regex.compile(r"""(["'“‘(«„¿¡]*)(\p{L}[\p{L}\p{M}-]*)(["'”’)»“.,;:!?…]*)""")


class Count(NamedTuple):
    words: int
    before: str
    translation: str
    after: str


class _Number(NamedTuple):
    amount: int
    end: int
    """In words."""


class Counter:
    """Finds three or more numbers in words that are small or evenly spaced, or a segment of nothing else."""

    def __init__(self, source: str, target: str) -> None:
        self._source, self._target = source, target  # A draft copies this, but must not copy a language.

    def may_begin(self, word: str) -> bool:
        """A quick test, for a word in lower case and without marks."""
        language = language_of(self._source)
        return language.is_spaced and word in language.numerals.words.first_keys

    def might_continue(self, words: Sequence[str]) -> bool:
        numbers = list(self._numbers(words))
        rest = words[numbers[-1].end if numbers else 0 :]
        if not numbers or len(words) >= _MOST_WORDS or len(rest) >= _MOST_WORDS_IN_A_NUMBER:
            return False
        # "Vingt et" may become 21.
        last = words[numbers[-2].end if len(numbers) > 1 else 0 :]
        return not rest or language_of(self._source).numerals.words.may_grow(keys_of(" ".join(last)))

    def match(self, words: Sequence[str], is_whole_segment: bool) -> Count | None:
        """The count that `words` begin with."""
        numbers = list(self._numbers(words))
        if not numbers:
            return None
        amounts, end = [number.amount for number in numbers], numbers[-1].end
        steps = {second - first for first, second in pairwise(amounts)}
        are_small = max(amounts) <= _LARGEST_IN_ANY_ORDER
        if len(numbers) < _SHORTEST:  # "Nineteen eighty" is a year.
            is_count = is_whole_segment and end == len(words) and (are_small or steps <= {1, -1})
        else:
            is_count = (are_small or len(steps) == 1) and not self._is_amount(words[end - 1 :])
        if not is_count:
            return None
        parts, name = [_split(word) for word in words[:end]], language_of(self._target).numerals.counted
        text = " ".join(name(amount) + parts[last - 1][2] for amount, last in numbers)
        return Count(end, parts[0][0], text.removesuffix(parts[-1][2]), parts[-1][2])

    def _numbers(self, words: Sequence[str]) -> Iterator[_Number]:
        """Those that `words` begin with, each as long as it can be."""
        language, at = language_of(self._source), 0
        while language.is_spaced and at < len(words):
            keys: tuple[str, ...] = ()
            found = None
            for end, word in enumerate(words[at : at + _MOST_WORDS_IN_A_NUMBER], at + 1):
                before, letters, after = _split(word)
                if not letters or (before and end > 1):
                    break
                keys += keys_of(letters)
                if (amount := language.numerals.counted_amounts.get(keys)) is not None:
                    found = _Number(amount, end)
                if after:
                    break
            if not found:
                return
            yield found
            at = found.end

    def _is_amount(self, words: Sequence[str]) -> bool:
        """Whether the first word's number goes on, or has a unit: "five, ten, fifteen years"."""
        if len(words) < 2 or _split(words[0])[2] or not (keys := keys_of(words[1])):
            return False
        language = language_of(self._source)
        unit = language.units.names.meanings.get(keys[:1])
        return keys[0] in language.numerals.words.first_keys or bool(unit and not unit.is_short)


def _split(word: str) -> tuple[str, str, str]:
    match = _WORD.fullmatch(word, concurrent=False)
    return (match[1], match[2], match[3]) if match else ("", "", "")
