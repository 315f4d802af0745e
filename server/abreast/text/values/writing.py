"""Writes a source's value in the target language, and recognizes it where the model has made a word of it."""

from collections.abc import Sequence
from decimal import Decimal

import regex

from abreast.text.values.clock import NOON
from abreast.text.values.language import LanguageData
from abreast.text.values.numerals import MILLION, THOUSAND
from abreast.text.values.tokens import keys_of
from abreast.text.values.value import Value

ROMAN = {
    "X" * tens + ones: 10 * tens + count
    for tens in range(4)
    for count, ones in enumerate(["", *"I II III IV V VI VII VIII IX".split()])
    if tens or count
}
"""French and Romanian number their centuries so."""
_SHORTEST_STEM = 4
_LETTERS_FOR_A_SLIP = 4


def write_number(value: Value, language: LanguageData) -> str:
    """In digits, with a word for a large scale."""
    if value.number is None or (value.digits and not language.is_known):
        return value.digits
    if value.is_time:
        return f"{value.number}{language.time_separator}{value.minute:02}"
    name = language.numerals.scale_name(value.number, value.scale) if value.scale >= MILLION else None
    number = value.number if name or value.scale == 1 else (value.number * value.scale).to_integral_value()
    if value.digits.isdigit() and number == value.number >= 0:
        digits = value.digits  # A year or a code is not grouped, and keeps its zeros.
    else:
        digits = language.numerals.format(number, grouped=bool(value.digits) or abs(number) >= 10 * THOUSAND)
    return f"{digits} {name}" if name else digits


def write_with_unit(value: Value, language: LanguageData) -> str:
    number = write_number(value, language)
    if value.unit and value.unit.is_checked and language.units.are_known:
        return f"{number} {language.units.name(value.unit, value.count, linked=True)}"
    return number


def is_among(value: Value, words: Sequence[str], language: LanguageData) -> bool:
    """As 3 is in "dreimal", 2.5 in "zweieinhalb" and 6:30 in "halb sieben"."""
    if value.amount is None or value.amount < 0 or value.amount % Decimal("0.5"):
        return False
    keys = ["".join(keys_of(word)) for word in words]
    for amount in spoken_hours(value) if value.is_time else [int(value.amount)]:
        for name in ("".join(keys_of(each)) for each in language.numerals.names(amount)):
            # CLDR has no Romanian ordinals, which change the cardinal's last letter: "a doua", "a cincea".
            is_stem = value.is_ordinal and any(key.startswith(name[:-1]) for key in keys) and name[3:]
            if is_stem or name in keys or (len(name) >= _SHORTEST_STEM and _is_in(name, "".join(keys))):
                return True
    return False


def spoken_hours(time: Value) -> list[int]:
    """The hours by which a time may be told, unless that would lose its afternoon."""
    hour = int(time.number or 0)
    if not time.is_time or (time.period and hour >= NOON):
        return []
    return [hour % NOON or NOON, *([hour % NOON + 1] if time.minute else [])]


def _is_in(name: str, text: str) -> bool:
    """A long name may differ by a letter or two, as the "șaizeci" of speech does from CLDR's "șasezeci"."""
    slips = min(2, len(name) // _LETTERS_FOR_A_SLIP) if len(name) >= 2 * _LETTERS_FOR_A_SLIP else 0
    return bool(regex.search(f"(?:{regex.escape(name)}){{e<={slips}}}", text))
