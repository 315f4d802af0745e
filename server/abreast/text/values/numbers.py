"""Reads a number, in digits or in words, with its scale."""

import math
import re
from dataclasses import replace
from decimal import Decimal

from abreast.text.values.language import LanguageData
from abreast.text.values.numerals import HUNDRED, THOUSAND, Numeral
from abreast.text.values.tokens import Tokens
from abreast.text.values.value import Value

_MOST_DECIMALS = 8
_MOST_GROUPS = 5
_GROUP = re.compile(r"[0-9]{3}(?:[.,][0-9]+)?")


def is_digits(key: str) -> bool:
    return "0" <= key[:1] <= "9"


def read_numbers(tokens: Tokens, at: int, language: LanguageData, spaces_group: bool = False) -> list[Value]:
    """Every number that could begin at `at`, longest first. With `spaces_group`, "3 400" may be one."""
    if (after_sign := _after_minus(tokens, at, language)) is not None:
        numbers = _unsigned(tokens, after_sign, language, spaces_group)
        return [replace(each, start=at, number=-each.number) for each in numbers if each.number]
    return _unsigned(tokens, at, language, spaces_group)


def read_small(tokens: Tokens, at: int, language: LanguageData) -> tuple[int, int] | None:
    """A whole number under 100, and its end."""
    if re.fullmatch("[0-9]{1,2}", tokens[at]):
        return int(tokens[at]), at + 1
    found = language.numerals.words.match(tokens, at)
    return (found[0].amount, found[1]) if found and found[0] == Numeral(found[0].amount % HUNDRED) else None


def read_two_digits(tokens: Tokens, at: int, language: LanguageData) -> tuple[int, int] | None:
    """The second half of a year or a time: "eighty-six", "30" or "oh five"."""
    if tokens[at] in language.idioms.zeros:
        found = read_small(tokens, at + 1, language)
        return found if found and 0 < found[0] < 10 else None
    found = read_small(tokens, at, language)
    return found if found and (found[0] >= 10 or re.fullmatch("0[0-9]", tokens[at])) else None


def _after_minus(tokens: Tokens, at: int, language: LanguageData) -> int | None:
    """Between two numbers, a minus is a subtraction or a dash."""
    if is_digits(tokens[at - 1]) or (tokens[at - 1],) in language.numerals.words.meanings:
        return None
    if tokens[at] == "-":
        is_sign = tokens.gap_before(at) in " (" and at + 1 < len(tokens) and tokens.gap_before(at + 1) != " "
        return at + 1 if is_sign else None
    found = language.numerals.minus.match(tokens, at)
    return found[1] if found else None


def _unsigned(tokens: Tokens, at: int, language: LanguageData, spaces_group: bool) -> list[Value]:
    if is_digits(tokens[at]):
        readings = _in_digits(tokens, at, language, spaces_group or language.numerals.groups_with_spaces)
    else:
        readings = _in_words(tokens, at, language)
    if readings and readings[-1].number is not None and not readings[-1].is_ordinal:
        readings += _with_fraction(readings[-1], tokens, language)
        readings += _with_scale(readings[-1], tokens, language)
    return readings[::-1]


def _in_digits(tokens: Tokens, at: int, language: LanguageData, spaces_group: bool) -> list[Value]:
    digits, end, parse = tokens[at], at + 1, language.numerals.parse
    readings = [Value(at, end, end, parse(digits), digits)]
    if spaces_group and re.fullmatch("[1-9][0-9]{0,2}", digits):
        while digits[-3:].isdigit() and end - at < _MOST_GROUPS and _GROUP.fullmatch(tokens[end]):
            digits, end = f"{digits} {tokens[end]}", end + 1
            readings.append(Value(at, end, end, parse(digits.replace(" ", "")), digits))
    return readings


def _in_words(tokens: Tokens, at: int, language: LanguageData) -> list[Value]:
    """A reading after each numeral: "two", "two hundred", "two hundred and five"."""
    readings: list[Value] = []
    total, group, last_scale, is_bare = 0, 0, math.inf, True
    after_last_scale, end = 0, at + (tokens[at] in language.idioms.articles)
    while True:
        linked = 0 < after_last_scale == len(readings) and tokens[end] in language.idioms.conjunctions
        if not (found := language.numerals.words.match(tokens, end + linked)):
            return readings
        (amount, is_ordinal, is_scale), next_end = found
        if is_scale:
            if linked or amount >= last_scale or (amount == HUNDRED and group >= HUNDRED):
                # In "two hundred and three hundred", the three begins another number.
                return readings[: after_last_scale or None]
            if amount == HUNDRED:
                group = (group or 1) * HUNDRED
            elif total and not group:
                return readings
            else:
                total, group, last_scale = total + (group or 1) * amount, 0, amount
            after_last_scale = len(readings) + 1
        else:
            has_room = after_last_scale == len(readings) and (amount < HUNDRED or not group)
            has_room |= 0 < amount < HUNDRED <= group and not group % HUNDRED
            if (
                not has_room
                or (end > at and not (readings and amount))
                or (is_ordinal and readings and not linked)
            ):
                return readings
            group, is_bare = group + amount, False
        if is_scale and amount > HUNDRED and total < THOUSAND * amount and not total % amount:
            value = Value(at, end, next_end, Decimal(total // amount), scale=amount, is_bare=is_bare)
        else:
            value = Value(
                at, next_end, next_end, Decimal(total + group), is_bare=is_bare, is_ordinal=is_ordinal
            )
        readings.append(value)
        if is_ordinal:
            return readings
        end = next_end


def _with_fraction(whole: Value, tokens: Tokens, language: LanguageData) -> list[Value]:
    """As in "two and a half" and "two point five"."""
    if whole.number is None or whole.number % 1 or whole.scale > 1 or whole.is_bare:
        return []
    end, fraction = whole.end, Decimal(0)
    if found := language.fractions.match(tokens, end):
        fraction, end = found
    elif point := language.numerals.point.match(tokens, end):
        decimals, at = "", point[1]
        while len(decimals) < _MOST_DECIMALS:
            digit = (0, at + 1) if tokens[at] in language.idioms.zeros else read_small(tokens, at, language)
            if not digit:
                break
            decimals, at = decimals + str(digit[0]), digit[1]
        if decimals:
            fraction, end = Decimal(f"0.{decimals}"), at
    return [Value(whole.start, end, end, whole.number + fraction)] if end > whole.end else []


def _with_scale(number: Value, tokens: Tokens, language: LanguageData) -> list[Value]:
    """After digits or a fraction. A whole number in words has already taken its scales."""
    if number.number is None or not (number.digits or number.number % 1):
        return []
    readings: list[Value] = []
    while (found := language.numerals.words.match(tokens, number.end)) and found[0].is_scale:
        if found[0].amount <= number.scale:
            break
        readings.append(number := replace(number, end=found[1], scale=number.scale * found[0].amount))
    return readings
