"""Reads the values in a segment's source, and shows the model digits where it would get words wrong."""

from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal

from abreast.text.values.clock import NOON, read_time
from abreast.text.values.expectations import Expectations, Need
from abreast.text.values.language import language_of
from abreast.text.values.numbers import is_digits, read_numbers, read_small, read_two_digits
from abreast.text.values.numerals import HUNDRED, MILLION, THOUSAND
from abreast.text.values.scanner import MARKS, Edit, ValueScanner
from abreast.text.values.tokens import Tokens
from abreast.text.values.units import Unit
from abreast.text.values.value import Value
from abreast.text.values.writing import ROMAN

_LARGEST_IN_WORDS = 12
"""Up to this, people write words, and models translate them well."""
_LARGEST_IDIOMATIC = 2
"""One and two often come out as no number at all: "the other one", "beide"."""
_MOST_WORDS = 8
_CENTURIES = range(13, 21)


class SourceValues(ValueScanner):
    def __init__(self, expectations: Expectations, source: str, target: str, is_live: bool = False) -> None:
        super().__init__(source)
        self._expectations, self._target, self._is_live = expectations, target, is_live

    def _is_plain(self, word: str) -> bool:
        language = self.language
        # Holding every "a" would add lag to most sentences. A late "a 115" still has the right value.
        if self._is_live and word in language.idioms.articles:
            return self._last_key not in ("", *language.idioms.before_amounts)
        letters = word[:-1] if word[-1] in MARKS else word
        is_a_word = letters.isascii() and letters.isalpha() and not letters[1:].isupper()
        may_be_cut_short = word[-1] == "." and letters.lower() in language.abbreviations.first_keys
        return is_a_word and letters.lower() not in language.first_keys and not may_be_cut_short

    def _scan(self, tokens: Tokens) -> tuple[int, list[Edit]]:
        if decade := self._scan_decade(tokens):
            return decade
        if (value := self._read(tokens)) is None:
            return self._scan_other(tokens)
        shown = self._shown(value, tokens)
        if not tokens.must_wait:
            is_second = is_digits(tokens[-1]) or (tokens[-1],) in self.language.numerals.words.meanings
            is_in_a_name = value.digits and tokens.gap_before(0).isalpha() and not value.unit  # As in "CO2".
            need = Need.LIKELY if is_in_a_name else self._need(value, shown)
            self._expectations.expect(value, need, follows_closely=is_second)
        return max(value.end, value.unit_at[1]), [shown] if shown else []

    def _scan_decade(self, tokens: Tokens) -> tuple[int, list[Edit]] | None:
        """The "nineteen forties" are shown as the "1940s"."""
        century, at = read_small(tokens, 0, self.language) or (0, 0)
        if century not in _CENTURIES or not (decade := self.language.decades.get(tokens[at])):
            return None
        year = century * HUNDRED + decade
        if not tokens.must_wait:
            self._expectations.expect(
                Value(0, at + 1, at + 1, Decimal(year)), Need.LIKELY, follows_closely=False
            )
        return at + 1, [Edit(0, at + 1, f"{year}{tokens[at][-1]}")]

    def _scan_other(self, tokens: Tokens) -> tuple[int, list[Edit]]:
        if (found := self.language.abbreviations.match(tokens, 0)) and not tokens.is_end(found[1]):
            return found[1], [Edit(0, found[1], tokens.spelling(0, 1)[0] + found[0][1:])]
        if tokens[0] in self.language.months:
            self._expectations.months.add(self.language.months[tokens[0]])
        self._expectations.has_roman |= bool(tokens[0][1:]) and tokens.spelling(0, 1) in ROMAN
        unit, end = self.language.units.names.match(tokens, 0) or (None, 1)
        # The "m" in "100 feet (30 m)" is not sure enough to be checked, but it must not be made feet.
        follows_number = is_digits(tokens[-1]) and tokens.gap_before(0) == " "
        is_unclear = unit and unit.is_short and tokens.spelling(0, end).islower() and not follows_number
        if unit and not tokens.must_wait and not is_unclear:
            self._expectations.units.append(unit)
        return end, []

    def _read(self, tokens: Tokens) -> Value | None:
        language = self.language
        if currency := language.units.symbol(tokens):
            return self._read_money(tokens, *currency)
        if time := read_time(tokens, 0, language):
            return time
        if not (numbers := read_numbers(tokens, 0, language)):
            return None
        value = self._read_in_pairs(numbers[0], tokens) or numbers[0]
        if value.is_ordinal and value.number and value.end > 1 and tokens[-1] in language.idioms.articles:
            if language.units.match(tokens, value.end - 1):  # "A thirty-second pause" counts seconds.
                value = Value(0, value.end - 1, value.end - 1, value.number - 2)
        elif value.digits and value.end < len(tokens) and tokens[value.end] in self._ordinal_endings(value):
            return replace(value, is_ordinal=True)
        found = None if value.is_ordinal else language.units.names.match(tokens, value.end)
        # A lone letter is too unclear: "5m" may be five million.
        if found and (len(tokens[value.end]) > 1 or not tokens[value.end].isalpha()):
            return replace(value, unit=found[0], unit_at=(value.end, found[1]))
        return value

    def _ordinal_endings(self, value: Value) -> list[str]:
        letters = self.language.idioms.ordinal_letters
        names = self.language.numerals.names(int(value.count) % HUNDRED) if letters else []
        return [name[-letters:] for name in names[1:]]

    def _read_money(self, tokens: Tokens, currency: Unit, at: int) -> Value | None:
        if not is_digits(tokens[at]):
            return None
        value = replace(read_numbers(tokens, at, self.language)[0], unit=currency, unit_at=(0, at))
        if value.scale == 1 and (scale := self.language.idioms.money_scales.get(tokens[value.end])):
            return replace(value, scale=scale, end=value.end + 1)
        return value

    def _read_in_pairs(self, first: Value, tokens: Tokens) -> Value | None:
        """A year ("nineteen eighty-six"), a room ("three oh five") or a price ("twelve fifty euros")."""
        language, idioms = self.language, self.language.idioms
        if first.digits or first.is_ordinal or not idioms.zeros or not _is_whole_in(first, range(1, HUNDRED)):
            return None
        if is_digits(tokens[first.end]) or not (found := read_two_digits(tokens, first.end, language)):
            return None
        high, (low, end) = int(first.count), found
        has_zero = tokens[first.end] in idioms.zeros
        # "Fifteen twenty people" is an estimate.
        is_rough = not has_zero and 0 < low - high <= 10 and not (low % 5 or high % 5)
        if unit := language.units.match(tokens, end):
            is_price = "currency" in unit[0].dimensions and unit[0].is_singular is not True and not is_rough
            return Value(0, end, end, Decimal(f"{high}.{low:02}")) if is_price else None
        if has_zero or (high in _CENTURIES and (not is_rough or tokens[-1] in idioms.before_years)):
            return Value(0, end, end, Decimal(high * HUNDRED + low))
        return None

    def _shown(self, value: Value, tokens: Tokens) -> Edit | None:
        numerals = self.language.numerals
        if value.number is None or value.amount is None:
            return None
        if value.is_time:
            return self._shown_time(value, tokens)
        if value.digits and value.number >= 0:
            is_abbreviated = value.scale > 1 and tokens[value.end - 1] in self.language.idioms.money_scales
            name = numerals.scale_name(value.number, value.scale) if is_abbreviated else None
            return Edit(value.start, value.end, f"{value.digits} {name}") if name else None
        if value.is_bare and not (value.unit and value.unit.is_checked and value.number_end > value.start):
            return None
        number, end = (
            (value.number, value.number_end) if value.scale >= MILLION else (value.amount, value.end)
        )
        if 0 <= number <= _LARGEST_IN_WORDS and not number % 1:
            return None
        ending = ""
        if value.is_ordinal:
            if not self.language.idioms.ordinal_letters:
                return None
            ending = tokens[end - 1][-self.language.idioms.ordinal_letters :]
        return Edit(value.start, end, numerals.format(number, grouped=abs(number) >= 10 * THOUSAND) + ending)

    def _shown_time(self, time: Value, tokens: Tokens) -> Edit | None:
        clock = f"{time.number}:{time.minute:02}"
        is_early = 0 < (time.number or 0) < NOON
        # "In the morning" is left to the model, since the time is right without it.
        if (
            time.period
            and (time.period == "am" or not is_early)
            and language_of(self._target).counts_24_hours
        ):
            ends_sentence = tokens[time.end - 1] == "." and self._may_begin_a_sentence(tokens, time.end)
            return Edit(time.start, time.end, clock + "." * ends_sentence)
        if time.minute and time.number_end > time.start + 1 and (is_early or not time.period):
            return Edit(time.start, time.number_end, clock)
        return None

    def _may_begin_a_sentence(self, tokens: Tokens, at: int) -> bool:
        return tokens.is_end(at) or (
            tokens.spelling(at, at + 1).istitle() and tokens[at] not in self.language.days
        )

    def _need(self, value: Value, shown: Edit | None) -> Need:
        # "Thirty minutes" may rightly become half an hour, and "1st" a word that is no numeral.
        is_part_of_an_hour = value.unit and "duration-minute" in value.unit.meanings and not value.count % 15
        if (is_part_of_an_hour and not value.digits) or (value.is_ordinal and value.digits == "1"):
            return Need.LIKELY
        if value.digits or shown:
            return Need.REQUIRED
        if value.is_bare or (value.amount or 0) <= _LARGEST_IDIOMATIC:
            return Need.POSSIBLE
        return Need.REQUIRED if value.unit and value.unit.is_checked else Need.LIKELY


def _is_whole_in(value: Value, amounts: range) -> bool:
    return value.amount is not None and not value.amount % 1 and int(value.amount) in amounts


def spans_a_value(words: Sequence[str], following: Sequence[str], language: str) -> bool:
    """Whether a cut between `words` and those `following` would change a value, as in "eighty | six".

    If none are known to follow, whether it might.
    """

    def read(*parts: Sequence[str]) -> list[tuple[object, ...]]:
        expectations = Expectations()
        for part in parts:
            values = SourceValues(expectations, language, language)
            for word in part:
                values.add(word)
            values.add(None, is_last=True)
        return [(each.amount, each.minute, each.period, each.unit) for each in expectations.values]

    last = words[-_MOST_WORDS:]
    if not following:
        values = SourceValues(Expectations(), language, language)
        return not [values.add(word) for word in last][-1] and last[-1][-1].isalnum()
    return read(last, following) != read([*last, *following])
