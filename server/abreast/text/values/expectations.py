"""The source's values that a segment's translation has yet to write."""

import re
from dataclasses import dataclass
from decimal import Decimal
from difflib import SequenceMatcher
from enum import IntEnum

from abreast.text.values.clock import MINUTES, NOON
from abreast.text.values.numerals import HUNDRED
from abreast.text.values.units import Unit
from abreast.text.values.value import Value


class Need(IntEnum):
    POSSIBLE = 0
    """It may be written, but often is not, or not as a number: "one", "a thousand times"."""
    LIKELY = 1
    """It also takes the place of digits that the source does not have."""
    REQUIRED = 2
    """It is also added at the end if the model drops it."""


@dataclass(eq=False)
class Expected:
    value: Value
    need: Need
    follows: "Expected | None"
    """The value that it may share a number with: "four dollars and fifty cents" may be written 4.50."""


class Expectations:
    def __init__(self) -> None:
        self.pending: list[Expected] = []
        self.values: list[Value] = []
        """All that the source has, written or not."""
        self.units: list[Unit] = []
        """All that the source names, with a number or without."""
        self.months: set[int] = set()
        """Those that the source names, which a date may give as numbers."""
        self.has_roman = False
        """Whether the source has a Roman numeral of its own, as in "Henry VIII"."""

    @property
    def allows_digits(self) -> bool:
        return any(each.need > Need.POSSIBLE for each in self.pending)

    def expect(self, value: Value, need: Need, follows_closely: bool) -> None:
        last = self.pending[-1] if self.pending and self.pending[-1].value is self.values[-1] else None
        is_cents = last and last.value.unit and "currency" in last.value.unit.dimensions and not value.unit
        is_second_half = (follows_closely or is_cents) and value.amount in range(1, HUNDRED)
        self.pending.append(Expected(value, need, last if is_second_half else None))
        self.values.append(value)
        self.units += [value.unit] if value.unit else []

    def mark_written(self, written: list[Expected]) -> None:
        self.pending = [each for each in self.pending if each not in written]

    def equal_to(self, written: Value) -> list[Expected]:
        """What `written` rightly stands for: one value, or several, or none."""
        equal = [each for each in self.pending if _are_equal(each.value, written)]
        if equal:
            return [max(equal, key=lambda each: (_share_a_unit(each.value, written), each.need))]
        for each in self.pending if written.digits else ():
            if (
                each.follows in self.pending
                and each.follows
                and _are_halves(each.follows.value, each.value, written)
            ):
                return [each.follows, each]
        return self._in_date(written.digits)

    def _in_date(self, digits: str) -> list[Expected]:
        """The values in a date such as 25.8. or 03.04.2020."""
        if not re.fullmatch(r"[0-9]{1,2}\.[0-9]{1,2}(\.[0-9]{2,4})?", digits):
            return []
        parts = [int(part) for part in digits.split(".")]
        if parts[1] in self.months:
            del parts[1]
        elif len(parts) == 2:
            return []
        found = [next((each for each in self.pending if each.value.amount == part), None) for part in parts]
        return [each for each in found if each] if all(found) else []

    def with_number(self, written: Value) -> Expected | None:
        """A value that differs from `written` in its scale alone."""
        for each in self.pending:
            scales = {each.value.scale, written.scale}
            is_alike = each.value.number == written.number and len(scales) > 1 and not each.value.is_time
            if is_alike and (each.need > Need.POSSIBLE or 1 not in scales):
                return each
        return None

    def nearest(self, written: Value) -> Expected | None:
        """What the model most likely meant by a wrong value. Between equals, the source's order decides."""

        def likeness(each: Expected) -> tuple[bool, bool, float]:
            value = each.value
            ratio = SequenceMatcher(None, _figures(value), _figures(written)).ratio()
            is_same_kind = (value.is_time and written.is_time) or _measure_alike(value, written)
            return ratio == 1, is_same_kind, (ratio if ratio >= 0.5 else 0) + each.need

        least = Need.LIKELY if written.digits else Need.REQUIRED
        candidates = [
            each for each in self.pending if each.need >= least or _measure_alike(each.value, written)
        ]
        return max(candidates, key=likeness, default=None)

    def names(self, written: Unit) -> bool:
        return any(unit.meanings & written.meanings for unit in self.units)

    def source_unit_for(self, written: Unit) -> Unit | None:
        """The unit that the model converted, if the source names none that is `written`."""
        if self.names(written):
            return None
        alike = (unit for unit in reversed(self.units) if unit.dimensions & written.dimensions)
        return next((unit for unit in alike if unit.is_checked), None)


def _are_equal(source: Value, written: Value) -> bool:
    if source.number is None or written.number is None:
        return source.digits == written.digits and not source.period
    if source.digits.startswith("0") and not source.is_time and source.digits.isdigit() and written.digits:
        return source.digits == written.digits  # Its zeros matter, as in a telephone number.
    if written.is_time and not source.is_time and source.digits[-3:-2] == ".":
        return source.bare_digits == written.bare_digits  # 6.30 was a time after all.
    if written.minute and not source.is_time:  # "Deux heures et demie" may be how long it takes.
        return source.amount == written.number + Decimal(written.minute) / MINUTES
    # A time that the source does not place may be written with any period.
    hours = NOON if written.period and not source.period and (source.amount or 0) <= NOON else None
    amounts = [(each.amount or 0) % hours if hours else each.amount for each in (source, written)]
    return amounts[0] == amounts[1] and (source.minute or 0) == (written.minute or 0)


def _are_halves(first: Value, second: Value, written: Value) -> bool:
    return first.amount is not None and written.bare_digits == f"{first.amount:f}{int(second.amount or 0):02}"


def _share_a_unit(first: Value, second: Value) -> bool:
    return bool(first.unit and second.unit and first.unit.meanings & second.unit.meanings)


def _measure_alike(first: Value, second: Value) -> bool:
    return bool(
        first.unit
        and second.unit
        and second.unit.is_checked
        and first.unit.dimensions & second.unit.dimensions
    )


def _figures(value: Value) -> str:
    if value.is_time:
        return f"{value.number}{value.minute:02}"
    return value.bare_digits or f"{value.number:f}".replace(".", "")
