"""All that is known of how one language writes values."""

import re
from collections.abc import Iterator
from functools import cache

from babel import Locale, UnknownLocaleError

from abreast.text.values.idioms import IDIOMS, Idioms
from abreast.text.values.numerals import Numerals
from abreast.text.values.tokens import Phrases, keys_of
from abreast.text.values.units import Units
from abreast.text.words import is_unspaced
from abreast_models import tags


class LanguageData:
    """Of a language that CLDR lacks, it knows the digits alone."""

    def __init__(self, tag: str) -> None:
        locale = _locale(tag)
        self.is_known, self.is_spaced = locale is not None, not is_unspaced(tag)
        self.idioms = idioms = IDIOMS.get(locale.language if locale else "", Idioms())
        self.is_read_fully = bool(idioms.articles)
        """Whether enough is known to tell its numbers in words from words that only look like them."""
        self.can_be_repaired = locale.language in IDIOMS if locale else self.is_spaced
        """Whether its digits should be those of the source. A user's own language is taken to keep them."""
        self.numerals = Numerals(locale)
        others = map(Locale.parse, idioms.other_spellings)
        self.units = Units([locale, *others] if locale and self.is_spaced else [])
        self.fractions = Phrases(idioms.fractions.items())
        self.abbreviations = Phrases(idioms.abbreviations.items())
        self.parts_of_an_hour = Phrases(idioms.parts_of_an_hour.items())
        self.minutes_before_the_hour = Phrases(idioms.minutes_before_the_hour.items())
        self.minutes_after_the_hour = Phrases(idioms.minutes_after_the_hour.items())
        self.halves = Phrases((words, True) for words in idioms.halves)

        pattern = locale.time_formats["short"].pattern if locale else ""
        self.counts_24_hours = "H" in pattern
        self.time_separator = "." if "H.m" in pattern else ":"
        marks = re.findall("'(.+?)'", locale.datetime_skeletons["H"].pattern) if locale else []
        self.hour_marks = Phrases((mark, True) for mark in (*idioms.hour_marks, *marks))
        self.days = {day.lower() for day in locale.days["format"]["wide"].values()} if locale else set()
        months = locale.months["format"]["wide"].items() if locale else ()
        self.months = {name.lower(): number for number, name in months}
        self.periods = Phrases([*(_periods(locale) if locale else ()), *idioms.periods.items()])
        """Each means one of am, pm, noon, midnight, morning, afternoon, evening and night."""

        ending, stem_ending = idioms.decade_ending or ("", "")
        tens = {name: ten for ten in range(20, 100, 10) for name in self.numerals.spellings(ten) if ending}
        self.decades = {name.removesuffix(stem_ending) + ending: ten for name, ten in tens.items()}

        tables = (self.numerals.words, self.numerals.minus, self.units.names, self.parts_of_an_hour)
        self.first_keys = {key for table in tables for key in table.first_keys} | set(idioms.articles)
        self.first_keys |= set(self.months)
        """What a value in words can begin with."""


@cache
def language_of(tag: str) -> LanguageData:
    return LanguageData(tag)


def _locale(tag: str) -> Locale | None:
    try:
        return None if tag == "und" else Locale.parse(tags.normalized(tag), sep="-")
    except (UnknownLocaleError, ValueError):
        return None


def _periods(locale: Locale) -> Iterator[tuple[str, str]]:
    for width in ("wide", "abbreviated"):
        for period, name in locale.day_periods["format"][width].items():
            yield name, period.rstrip("12")
            if period in ("am", "pm") and len(letters := "".join(keys_of(name)).replace(".", "")) == 2:
                for form in ("{}{}", "{} {}", "{}.{}", "{}.{}."):
                    yield form.format(*letters), period
