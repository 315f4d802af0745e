"""A language's numbers in words and in digits, from CLDR."""

import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from typing import NamedTuple

from babel import Locale
from babel.numbers import format_compact_decimal, format_decimal, get_decimal_symbol, get_group_symbol
from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from abreast.text.values.tokens import Phrases, ValueToken, keys_of

HUNDRED, THOUSAND, MILLION = 100, 1000, 10**6
_SCALES = (HUNDRED, THOUSAND, MILLION, 10**9, 10**12)
_MOST_DIGITS = 18
"""A longer number is a code, which has a spelling but no amount."""
_COMPACT = re.compile(r"\d+\s*([^\d.]+)\.?")


class Numeral(NamedTuple):
    """What larger numbers are built from: a number under 100, some hundreds, or a scale."""

    amount: int
    is_ordinal: bool = False
    is_scale: bool = False


class Numerals:
    """Without a locale, it knows only whole numbers in digits."""

    def __init__(self, locale: Locale | None) -> None:
        self._locale = locale
        has_rules = locale and locale.language in RbnfEngine.get_supported_languages()
        self._rules = RbnfEngine.for_language(locale.language) if locale and has_rules else None
        self.words = Phrases(self._entries())
        self.minus = Phrases((word, True) for word in self._left_of(self.spellings(-2), 2))
        points = self._left_of(self.spellings(Decimal("2.2")), 2)
        self.point = Phrases((word.partition(" ")[2], True) for word in points if " " in word)
        scales = [keys[0] for keys, each in self.words.meanings.items() if each.is_scale and len(keys) == 1]
        self._scale = re.compile(f"({'|'.join(map(re.escape, sorted(scales, key=len, reverse=True)))})")
        self._decimal = get_decimal_symbol(locale) if locale else ""
        self._group = get_group_symbol(locale) if locale else ""
        self.groups_with_spaces = self._group.isspace()
        whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:{re.escape(self._group)}[0-9]{{3}})+"
        self._well_formed = re.compile(rf"({whole})(?:{re.escape(self._decimal)}([0-9]+))?")

    def spellings(self, amount: int | Decimal, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> list[str]:
        """In every gender and case."""
        with suppress(RbnfError, ValueError):  # The language has no such rules.
            if self._rules:
                found = self._rules.format_number(amount, purpose).text_by_ruleset.values()
                return [each for each in dict.fromkeys(found) if each and not re.search(r"\d", each)]
        return []

    def counted(self, amount: int) -> str:
        """As it is said in counting: "eins", not "ein". In digits, if the language has no rules."""
        return self._rules.format_number(amount).text if self._rules else str(amount)

    @cached_property
    def counted_amounts(self) -> dict[tuple[str, ...], int]:
        """Up to a hundred, by their tokens' keys."""
        return {keys_of(self.counted(amount)): amount for amount in range(HUNDRED + 1) if self._rules}

    def names(self, amount: int) -> list[str]:
        """All words for it, cardinal and ordinal."""
        known = [" ".join(keys) for keys, each in self.words.meanings.items() if each.amount == amount]
        return known or [*self.spellings(amount), *self.spellings(amount, FormatPurpose.ORDINAL)]

    def parse(self, digits: str) -> Decimal | None:
        """A point or a comma that cannot be grouping is read as the decimal sign, whichever is usual."""
        match = self._well_formed.fullmatch(digits)
        match = match or re.fullmatch(r"([0-9]+)[.,](?![0-9]{3}$)([0-9]+)", digits)
        if not match or len(digits) > _MOST_DIGITS or not (self._locale or digits.isdigit()):
            return None
        return Decimal(re.sub(r"\D", "", match[1]) + (f".{match[2]}" if match[2] else ""))

    def format(self, amount: Decimal, grouped: bool) -> str:
        """With as many decimals as `amount` has."""
        whole, point, decimals = f"{amount:f}".partition(".")
        if self._locale and grouped:
            whole = format_decimal(int(whole), "#,##0", self._locale)
        return " ".join(whole.split()) + (point and (self._decimal or point)) + decimals

    def scale_name(self, count: Decimal, scale: int) -> str | None:
        """What follows `count` to multiply it by `scale`, where the language has a word for just that."""
        sample = int(count) if count == int(count) and 0 < count < THOUSAND else 2
        text = format_compact_decimal(sample * scale, format_type="long", locale=self._locale or "root")
        match = _COMPACT.fullmatch(text)
        return match[1] if self._locale and match and re.match(rf"{sample}\D", text) else None

    def split(self, token: ValueToken) -> list[ValueToken]:
        """The numerals of a compound such as "zweihundertfünfzig". Any other token stays whole."""
        keys = [key for key in self._scale.split(token.key) if key]
        if len(keys) < 2 or not all((key,) in self.words.meanings for key in keys):
            return [token]
        parts, start = [], token.start
        for key in keys:
            parts.append(ValueToken(key, start, start := start + len(key)))
        return parts

    def _entries(self) -> Iterator[tuple[str, Numeral]]:
        for amount in range(HUNDRED):
            yield from ((word, Numeral(amount)) for word in self.spellings(amount))
        for amount in range(1, HUNDRED):
            ordinals = self.spellings(amount, FormatPurpose.ORDINAL)
            yield from ((word, Numeral(amount, is_ordinal=True)) for word in ordinals)
        for scale in _SCALES:
            yield from ((word, Numeral(scale, is_scale=True)) for word in self._scale_words(scale))
        # Romanian's "o sută" shows that "o" is one, and Spanish's "quinientos" has no parts.
        for one, *rest in (word.split() for scale in _SCALES for word in self.spellings(scale)):
            yield from [(one, Numeral(1))] if rest else []
        for amount in range(2 * HUNDRED, THOUSAND, HUNDRED):
            yield from ((word, Numeral(amount)) for word in self.spellings(amount) if " " not in word)

    def _scale_words(self, scale: int) -> Iterator[str]:
        for count in (1, 2, 5):
            counts = sorted(self.spellings(count), key=len, reverse=True)
            for word in self.spellings(count * scale):
                rest = next((word.removeprefix(each) for each in counts if word.startswith(each)), None)
                if rest is None and count == 1:
                    rest = word.split()[-1] if len(word.split()[0]) < 3 else word
                if rest and not self._begins_with_a_number(rest.strip()):
                    yield rest
        for count in (1, 2, 5, 20) if self._locale and scale > HUNDRED else ():
            for length in ("long", "short"):
                text = format_compact_decimal(count * scale, format_type=length, locale=self._locale)
                if (match := _COMPACT.fullmatch(text)) and re.match(rf"{count}\D", text) and match[1][1:]:
                    yield match[1]

    def _begins_with_a_number(self, word: str) -> bool:
        """As in Chinese, where a billion is ten hundred-millions."""
        return any(word.startswith(each) for each in self.spellings(10))

    def _left_of(self, texts: list[str], amount: int) -> set[str]:
        endings = [f" {each}" for each in self.spellings(amount)]
        return {text.removesuffix(ending) for text in texts for ending in endings if text.endswith(ending)}
