"""Reads the values in a translation, and repairs those that differ from the source's."""

import re
from dataclasses import replace
from decimal import Decimal

from abreast.text.values.clock import read_time
from abreast.text.values.expectations import Expectations, Expected, Need
from abreast.text.values.language import language_of
from abreast.text.values.numbers import is_digits, read_numbers
from abreast.text.values.numerals import THOUSAND
from abreast.text.values.scanner import Edit, ValueScanner
from abreast.text.values.tokens import Tokens
from abreast.text.values.unit_repairs import UnitRepairs
from abreast.text.values.value import Value
from abreast.text.values.writing import ROMAN, is_among, spoken_hours, write_number, write_with_unit

_SMALLEST_UNMISTAKABLE = 10
"""Smaller numbers in words may be other words too: French "neuf" is also "new"."""
_ROMAN = re.compile("([IVX]{2,}|[IVX](?=e$|ème$))(e|ème)?")
_HALF = Decimal("0.5")
_MOST_TOKENS_BEFORE_A_HALF = 2

_Matched = tuple[list[Expected], Value, list[Edit]]
"""The source's values that a reading stands for, the reading, and the edits that make it right."""


class TargetValues(ValueScanner):
    def __init__(self, expectations: Expectations, source: str, target: str) -> None:
        super().__init__(target)
        self._expectations, self._source = expectations, source
        self._other_words: list[str] = []
        """Those that stood for no value, but may hold one: "zwanzigjährig"."""

    def unwritten(self) -> list[str]:
        """The values that the model dropped, to be added at the end."""
        dropped = [each.value for each in self._expectations.pending if each.need is Need.REQUIRED]
        self._expectations.pending.clear()
        missing = [value for value in dropped if not is_among(value, self._other_words, self.language)]
        return [write_with_unit(value, self.language) for value in missing]

    def _is_plain(self, word: str) -> bool:
        return not (self._expectations.pending or self._expectations.units or re.search("[0-9]", word))

    def _scan(self, tokens: Tokens) -> tuple[int, list[Edit]]:
        units = UnitRepairs(tokens, self._expectations, language_of(self._source), self.language)
        readings = self._read(tokens, units)
        if match := self._match(readings, tokens) if readings else None:
            matched, written, edits = match
            if matched and not written.is_time:
                edits += units.of_number(matched[0], written)
            if not tokens.must_wait:
                self._expectations.mark_written(matched)
            return max(written.end, written.unit_at[1], *(edit.end for edit in edits)), sorted(edits)
        if not readings and self._expectations.units and (unit := self.language.units.match(tokens, 0)):
            return unit[1], units.alone(*unit)
        count = readings[0].end if readings and (readings[0].amount or 0) > 0 else 1
        if not tokens.must_wait:
            self._other_words.append(tokens.spelling(0, count))
        return count, []

    def _read(self, tokens: Tokens, units: UnitRepairs) -> list[Value]:
        """Longest first. "One" is left out: in most languages it is an article, which is not worth a wait."""
        language = self.language
        if (currency := language.units.symbol(tokens)) and is_digits(tokens[currency[1]]):
            numbers = read_numbers(tokens, currency[1], language, spaces_group=True)
            return [replace(each, unit=currency[0], unit_at=(0, currency[1])) for each in numbers]
        numeral = language.numerals.words.meanings.get((tokens[0],))
        if not is_digits(tokens[0]) and (not self._expectations.pending or (numeral and numeral.amount == 1)):
            return []
        if (roman := _ROMAN.fullmatch(tokens.spelling(0, 1))) and roman[1] in ROMAN:
            return (
                []
                if self._expectations.has_roman
                else [Value(0, 1, 1, Decimal(ROMAN[roman[1]]), is_roman=True)]
            )
        time = read_time(tokens, 0, language, leniently=True)
        readings = [time] if time else []
        for number in read_numbers(tokens, 0, language, spaces_group=True):
            found = units.unit_after(number) if self._expectations.units else None
            readings.append(replace(number, unit=found[0], unit_at=found[1:]) if found else number)
        return sorted(readings, key=lambda each: -each.end)

    def _match(self, readings: list[Value], tokens: Tokens) -> _Matched | None:
        """None leaves the words as they are."""
        expectations, longest = self._expectations, readings[0]
        for written in readings:
            # "3 Millionen" is no 3, though "20 cents" is 20.
            lacks_scale = written.scale < longest.scale >= THOUSAND and written.number == longest.number
            if not lacks_scale and (equal := expectations.equal_to(written)):
                return equal, written, []
        if longest.is_roman:
            return self._match_roman(longest, tokens)
        if (
            longest.digits
            and longest.amount in expectations.months
            and "/" in (tokens[-1], tokens[longest.end])
        ):
            return [], longest, []
        if halved := self._match_half(readings, tokens):
            return halved
        if expected := expectations.with_number(longest):
            return [expected], longest, self._rescaled(longest, expected.value)
        if not (longest.digits or self._is_surely_wrong(longest)):
            return None
        if expected := expectations.nearest(longest):
            return [expected], longest, self._corrected(longest, expected.value)
        return ([], longest, [Edit(longest.start, longest.number_end, "")]) if longest.digits else None

    def _match_half(self, readings: list[Value], tokens: Tokens) -> _Matched | None:
        """As in "trois ans et demi", where the half follows the unit."""
        for written in readings:
            if written.number is None or written.is_time:
                continue
            if equal := self._expectations.equal_to(
                replace(written, number=written.number + _HALF, digits="")
            ):
                places = range(written.end, written.end + _MOST_TOKENS_BEFORE_A_HALF + 1)
                if any(self.language.halves.match(tokens, at) for at in places):
                    return equal, written, []
        return None

    def _match_roman(self, written: Value, tokens: Tokens) -> _Matched | None:
        for expected in self._expectations.pending:
            right = next((name for name, amount in ROMAN.items() if amount == expected.value.amount), None)
            if right and expected.value.is_ordinal and expected.need is Need.REQUIRED:
                return [expected], written, [Edit(0, 1, right + tokens.spelling(0, 1).lstrip("IVX"))]
        return None

    def _is_surely_wrong(self, written: Value) -> bool:
        """Of a number in words that the source does not have."""
        known = {
            amount
            for each in self._expectations.values
            for amount in (each.amount, each.number, *spoken_hours(each))
        }
        if written.is_bare or written.amount in known:
            return False
        has_unit = written.unit is not None and written.unit.is_checked
        return has_unit or written.is_time or (written.amount or 0) >= _SMALLEST_UNMISTAKABLE

    def _rescaled(self, written: Value, source: Value) -> list[Edit]:
        if source.scale == 1:  # In "2 to 3 million", the scale belongs to both.
            return []
        if source.number and (name := self.language.numerals.scale_name(source.number, source.scale)):
            return [Edit(written.number_end, written.end, name if written.scale > 1 else f" {name}")]
        return [Edit(written.start, written.end, write_number(source, self.language))]

    def _corrected(self, written: Value, source: Value) -> list[Edit]:
        if not self.language.is_known and _groups(written) == _groups(source):
            return []  # It may well be punctuated rightly.
        text, end = write_number(source, self.language), written.end
        # "Uhr" stays. A period that came with the wrong hour cannot be trusted.
        if written.is_time and not written.period:
            has_mark, end = written.end > written.number_end, written.number_end
            text = str(source.number) if has_mark and source.minute == 0 else text
        return [Edit(written.start, end, text)]


def _groups(value: Value) -> list[str]:
    return re.findall("[0-9]+", value.digits)
