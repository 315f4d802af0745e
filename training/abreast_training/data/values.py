"""Draws numbers, measures, sums and times, and writes each in English and in a target language."""

import tomllib
from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from babel import Locale
from babel.numbers import format_compact_decimal, format_decimal
from babel.units import format_unit
from unicode_rbnf import RbnfEngine

Written = tuple[str, str]
"""In English, and in the target language."""
Item = TypeVar("Item")

_LARGEST_IN_WORDS = 11
"""Above it, a target has digits: they have no gender, and the three languages share them."""


@cache
def frames() -> dict[str, Any]:
    first, *others = (
        tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))
        for name in ("frames", "sense", "everyday", "courtesies")
    )
    for other, table in product(others, ("frames", "words")):
        first.setdefault(table, {}).update(other[table])
    return first


@cache
def spelled(number: int, language: str) -> str:
    return RbnfEngine.for_language(language).format_number(number).text


class Values:
    def __init__(self, language: str, random: np.random.Generator) -> None:
        self._language, self._random = language, random
        self._column: int = frames()["languages"].index(language)

    def pick(self, items: Sequence[Item]) -> Item:
        return items[int(self._random.integers(len(items)))]

    def row(self, rows: Sequence[Sequence[str]]) -> Written:
        row = self.pick(rows)
        return row[0], row[self._column if len(row) > 1 else 0]

    def fill(self, slot: str) -> Written:
        """A slot may end in a digit, so that a frame can have two of a kind."""
        match slot.rstrip("2"):
            case "about":
                return self.row(frames()["about"])
            case table if table in frames()["words"]:
                return self.row(frames()["words"][table])
            case "counting":
                return self._counting()
            case "number":
                return self._number(self._small())
            case "small":
                return self._count(self._small())
            case "count":
                return self._count(self._amount())
            case "money":
                return self._money()
            case "time":
                return self._time()
            case "first" | "second" | "third" as place:
                # The server gives out its stand-ins in this order.
                name = {"first": "XA", "second": "XB", "third": "XC"}[place]
                return name, name
            case dimension:
                return self._measure(self.pick(frames()["units"][dimension]))

    def _counting(self) -> Written:
        up = range(first := self.pick([1, 1, 1, 2, 4, 8, 11]), first + self.pick(range(3, 13)))
        numbers, separator = self.pick([up, up, range(self.pick([3, 5, 10]), 0, -1)]), self.pick([" ", ", "])
        english, target = (
            separator.join(spelled(number, each) for number in numbers) for each in ("en", self._language)
        )
        return english, target.replace("ş", "ș")  # CLDR still has the Romanian letter's old form.

    def _small(self) -> int:
        return int(self._random.integers(3, 100))

    def _amount(self) -> int:
        return self.pick(
            [self._small(), self._small(), self._small() * 100, int(self._random.integers(101, 999))]
        )

    def _number(self, value: int, words_share: float = 0.6) -> Written:
        digits = format_decimal(value, locale=self._language, group_separator=value >= 10_000)
        if self._random.random() >= words_share:
            return format_decimal(value, locale="en"), digits
        english = spelled(value, "en")
        if value % 100 and self._random.random() < 0.5:
            english = english.replace("hundred ", "hundred and ")
        return english, spelled(value, self._language) if value <= _LARGEST_IN_WORDS else digits

    def _count(self, value: int, words_share: float = 0.6) -> Written:
        """Before a noun, to which Romanian joins most numbers from 20 with "de"."""
        english, target = self._number(value, words_share)
        needs_link = self._language == "ro" and Locale("ro").plural_form(value) == "other"
        return english, f"{target} de" if needs_link else target

    def _measure(self, unit: str) -> Written:
        value = self.pick([self._amount(), int(self._random.integers(3, 20))])
        english, target = self._number(value, words_share=0.35)
        abbreviated = english[0].isdigit() and unit != "length-inch" and self._random.random() < 0.25
        return (
            _with_unit(english, value, unit, "en", abbreviated),
            _with_unit(target, value, unit, self._language).removesuffix(" anglo-saxonnes"),
        )

    def _money(self) -> Written:
        sign, names = self.pick(list(frames()["currencies"].items()))
        kind = self.pick(["whole", "whole", "cents", "large"])
        if kind == "whole":
            english, target = self._count(self._amount(), words_share=0.35)
        elif kind == "cents":
            price = int(self._random.integers(201, 1999)) / 100
            english, target = (format_decimal(price, "0.00", each) for each in ("en", self._language))
        else:
            value = int(self._random.integers(21, 199)) * self.pick([10**5, 10**6, 10**8, 10**9])
            english, target = (
                format_compact_decimal(value, format_type="long", locale=each, fraction_digits=1)
                for each in ("en", self._language)
            )
            target += "" if self._language == "de" else " de"
        has_sign = english[0].isdigit() and self._random.random() < 0.6
        target = f"{target} {names[self._column]}"
        if self._language == "fr":
            target = target.replace(" de euros", " d'euros")
        return sign + english if has_sign else f"{english} {names[0]}", target

    def _time(self) -> Written:
        hour = int(self._random.integers(2, 24))
        minute = self.pick([0, 0, 0, 30, 30, 15, 45, 5 * int(self._random.integers(2, 12))])
        clock, half = (hour - 1) % 12 + 1, "pm" if hour >= 12 else "am"
        digits = f"{clock}:{minute:02}" if minute else str(clock)
        words = f"{spelled(clock, 'en')} {spelled(minute, 'en')}" if minute else spelled(clock, "en")
        patterns = frames()["hour_and_minutes" if minute else "hour"]
        plain, target = (patterns[each].format(hour=hour, minute=minute) for each in (0, self._column))
        forms = [
            f"{digits} {half.upper()}",
            f"{digits}{half}",
            f"{digits} {half[0]}.m.",
            f"{words} {half}",
            plain,
        ]
        return self.pick(forms), target


def _with_unit(number: str, value: int, unit: str, language: str, abbreviated: bool = False) -> str:
    measure = format_unit(value, unit, "short" if abbreviated else "long", format="0", locale=language)
    return " ".join(measure.replace(str(value), number).split())
