"""Gives a number in a translation the unit that it has in the source."""

from decimal import Decimal
from difflib import SequenceMatcher

from abreast.text.values.expectations import Expectations, Expected, Need
from abreast.text.values.language import LanguageData
from abreast.text.values.numbers import is_digits
from abreast.text.values.numerals import HUNDRED
from abreast.text.values.scanner import Edit
from abreast.text.values.tokens import Tokens, keys_of
from abreast.text.values.units import Unit
from abreast.text.values.value import Value

_LONGEST_LINK = 2
"""In letters, of a word between a number and its unit: "3 millions de dollars"."""
_ALIKE = 0.6


class UnitRepairs:
    """For one place in a translation."""

    def __init__(
        self, tokens: Tokens, expectations: Expectations, source: LanguageData, target: LanguageData
    ) -> None:
        self._tokens, self._expectations, self._source, self._target = tokens, expectations, source, target

    def unit_after(self, number: Value) -> tuple[Unit, int, int] | None:
        """With its start and its end."""
        tokens, units, at = self._tokens, self._target.units, number.end
        if found := units.match(tokens, at):
            return found[0], at, found[1]
        if (copied := self._source.units.names.match(tokens, at)) and copied[0].is_short:  # Such as "mph".
            return copied[0], at, copied[1]
        link = tokens[at].rstrip("'")
        if (link.isalpha() and len(link) <= _LONGEST_LINK) or (link == "." and number.scale > 1):
            found = units.match(tokens, at + 1)
            if found and not _is_a_letter(tokens[at + 1]):
                return found[0], at + 1, found[1]
        return (unit, at, at + 1) if (unit := units.inside(tokens[at])) else None

    def of_number(self, expected: Expected, written: Value) -> list[Edit]:
        source = expected.value
        right = source.unit
        if written.unit and written.unit.is_checked and not right:
            right = self._expectations.source_unit_for(written.unit)
        if right and right.is_degree and written.unit and written.unit.dimensions == right.dimensions:
            is_invented = not self._expectations.names(written.unit)  # The speaker said neither scale.
            return [self._renamed(written.unit, *written.unit_at, right, source.count)] if is_invented else []
        if not right or not right.is_checked or not self._target.units.are_known:
            return []
        if written.unit and right.meanings & written.unit.meanings:
            # "Pounds" may be a weight, which "livres sterling" cannot.
            is_too_sure = len(right.dimensions) > 1 and written.unit.is_qualified
            return [self._renamed(written.unit, *written.unit_at, right, source.count)] if is_too_sure else []
        if written.unit and (written.unit.is_checked or written.unit.dimensions & right.dimensions):
            wrong = (
                written.unit._replace(is_short=True) if written.unit_at[0] < written.start else written.unit
            )
            return [self._renamed(wrong, *written.unit_at, right, source.count)]
        return self._supplied(right, source.count, written.end) if expected.need is Need.REQUIRED else []

    def alone(self, written: Unit, end: int) -> list[Edit]:
        """For a unit with no number before it, as in "a few kilometres" for "a few miles"."""
        if not written.is_usual_mistake or _is_a_letter(self._tokens[0]):
            return []
        if not (right := self._expectations.source_unit_for(written)):
            return []
        is_singular = right.is_singular if written.is_singular is None else written.is_singular
        return [self._renamed(written, 0, end, right, Decimal(1 if is_singular else 2))]

    def _supplied(self, unit: Unit, count: Decimal, at: int) -> list[Edit]:
        """No known unit follows the number. What does may be the model's attempt at it."""
        tokens, name = self._tokens, self._target.units.name(unit, count, linked=True)
        keys = keys_of(self._target.units.name(unit, count))
        if tokens[at] in keys or is_digits(tokens[at]) or self._says_per_hundred(at):
            return []
        if tokens[at].isalpha() and keys[0].startswith(tokens[at]) and tokens[at + 1] == ".":
            return [Edit(at, at + 2 + (tokens[at + 2] == str(HUNDRED)), name)]  # Canada's "p. 100".
        if tokens[at].isalpha() and SequenceMatcher(None, tokens[at], keys[0]).ratio() >= _ALIKE:
            return [Edit(at, at + 1, name)]
        return [Edit(at, at, f" {name}")]

    def _says_per_hundred(self, at: int) -> bool:
        """Romanian's "la sută" is a percentage that CLDR does not name."""
        words = self._target.numerals.words
        found = self._tokens[at].isalpha() and words.match(self._tokens, at + 1)
        return bool(found and found[0].amount == HUNDRED)

    def _renamed(self, wrong: Unit, start: int, end: int, right: Unit, count: Decimal) -> Edit:
        tokens, units = self._tokens, self._target.units
        if start and tokens[start - 1].endswith("'"):  # "d'euros" cannot become "d'livres".
            return Edit(start - 1, end, units.name(right, count, wrong._replace(is_short=True)))
        name = units.name(right, count, wrong, linked=True)
        if end == start + 1 or tokens[start] != keys_of(name)[0]:
            name = units.name(right, count, wrong)
        return Edit(start, end, " " * (tokens.gap_before(start).isdigit() and name[0].isalpha()) + name)


def _is_a_letter(key: str) -> bool:
    return len(key) == 1 and key.isalpha()
