"""Writes a clause as it is to be said. Piper reads plain numbers well, but spells out "km" and "$"."""

from collections.abc import Callable
from decimal import Decimal
from functools import cache

import regex
from babel.numbers import get_currency_name
from babel.units import format_unit
from unicode_rbnf import FormatPurpose

from abreast.text.values.language import LanguageData, language_of
from abreast.text.values.units import Unit
from abreast_models import tags

_MARKUP = regex.compile(r"[\[\]{}<>*_`|\p{Cc}]+")
"""Piper would name these, and read what is between [[ and ]] as phonemes."""
_NUMBER = r"(?<![\w.,])(?P<number>[0-9]+(?:[.,][0-9]+)*)"
_GROUPED = regex.compile(r"(?<![0-9.,]|[0-9] )[0-9]{1,3}(?: [0-9]{3})+(?![0-9]| [0-9])")
_RANGE = regex.compile(
    r"(?<![\w.,–-])(?![0-9]{3}-[0-9]{4}\b)([$€£]?)([0-9][0-9.,:]*)"
    r"(?:[-–]| – )\1?(?=[0-9][0-9.,:]*+(?![-–][0-9]))"
)
"""It is no date or telephone number."""
_TO = {"en": "to", "de": "bis", "fr": "à", "es": "a", "it": "a", "pt": "a", "nl": "tot"}
_CURRENCIES = {"$": "USD", "US$": "USD", "€": "EUR", "£": "GBP", "₹": "INR"}
_SYMBOL = r"(?P<symbol>(?:US)?\$|[€£₹])"
_SCALE = r"(?: ?(?P<scale>\p{L}+\b))??"
_PRICES = [
    regex.compile(rf"(?<!\w){_SYMBOL} ?{_NUMBER}(?: ?(?P<scale>\p{{L}}+))?"),
    regex.compile(rf"{_NUMBER}{_SCALE} ?{_SYMBOL}(?! ?[0-9])"),
]
_SHORT_SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion"}
_UNITS = """
length-kilometer length-meter length-centimeter length-millimeter length-nanometer length-mile length-foot
area-square-kilometer area-square-meter area-hectare volume-cubic-meter volume-liter volume-milliliter
mass-kilogram mass-gram mass-milligram mass-pound mass-ounce temperature-celsius temperature-fahrenheit
speed-kilometer-per-hour speed-mile-per-hour speed-meter-per-second duration-minute duration-millisecond
digital-kilobyte digital-megabyte digital-gigabyte digital-terabyte power-watt power-kilowatt power-megawatt
power-gigawatt energy-kilowatt-hour energy-kilocalorie electric-volt
frequency-hertz frequency-kilohertz frequency-megahertz frequency-gigahertz
""".split()
_ALSO_SHORT = {"l": "L", "ml": "mL", "lbs": "lb", "kph": "km/h", "km2": "km²", "m2": "m²", "KB": "kB"}
_MEASURE = regex.compile(
    rf"{_NUMBER}[ -]?(?P<unit>° ?[CF]|\p{{L}}+(?:/\p{{L}}+|[²³2])?)(?![\w'’/]|\.\p{{L}})"
)
_ABBREVIATION = regex.compile(r"\b(\p{Lu}|Mrs?|Ms|Dr|Prof|St|Jr|Sr|Mme|Sra|vs|etc|[ap]\.m|e\.g|i\.e)\.(?= )")
"""Piper would end a sentence there."""

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_ROMAN = "II III IV V VI VII VIII IX X XI XII XIII XIV XV XVI".split()
_WHOLE = r"(?![\w%]|[.,:][0-9])"


def pronounceable(text: str, language: str) -> str:
    """Empty if there is nothing to say."""
    text = " ".join(_MARKUP.sub(" ", text).split())
    if not any(map(str.isalnum, text)):
        return ""
    base = tags.base_language(language)
    if any(map(str.isdigit, text)) and (data := language_of(base)).units.are_known:
        text = _GROUPED.sub(lambda number: number[0].replace(" ", ""), text)
        text = _RANGE.sub(rf"\2 {_TO[base]} \1", text) if base in _TO else text
        for price in _PRICES:
            text = price.sub(lambda found: _price(found, data, base), text)
        text = _MEASURE.sub(lambda found: _measure(found, data, base), text)
    for pattern, replacement in _english_rules() if base == tags.ENGLISH else ():
        text = regex.sub(pattern, replacement, text)
    return _ABBREVIATION.sub(r"\1", text)


def _price(found: regex.Match[str], data: LanguageData, language: str) -> str:
    number, word = found["number"], found["scale"] or ""
    is_after, is_english = found.start("symbol") > found.start("number"), language == tags.ENGLISH
    scale = _SHORT_SCALES.get(word.lower(), word) if is_english else word
    is_scale = bool((numeral := data.numerals.words.meanings.get((scale.lower(),))) and numeral.is_scale)
    if (amount := data.numerals.parse(number)) is None or (word and is_after and not is_scale):
        return found[0]

    def name(count: Decimal) -> str:
        """Plain "dollars" rather than "US dollars", where the noun can be told from the rest."""
        code = _CURRENCIES[found["symbol"]]
        if data.is_read_fully:
            return data.units.name(Unit(frozenset([code])), count)
        return get_currency_name(code, count, language)

    if is_scale:
        return f"{number} {scale} {name(Decimal(10**6))}"
    if amount.as_tuple().exponent == -2 and amount >= 1:  # "5 dollars 50"
        whole, cents = divmod(int(amount * 100), 100)
        return " ".join(f"{whole} {name(Decimal(whole))} {cents or ''} {word}".split())
    return f"{number} {name(amount)} {word}".rstrip()


def _measure(found: regex.Match[str], data: LanguageData, language: str) -> str:
    short = found["unit"].replace(" ", "")
    unit, amount = _units(language).get(_ALSO_SHORT.get(short, short)), data.numerals.parse(found["number"])
    if not unit or amount is None:
        return found[0]
    count = 1 if found[0][len(found["number"])] == "-" else amount  # "a 5-km walk"
    name = regex.sub("[0-9]+", "", format_unit(count, unit, "long", "0", language), count=1).strip()
    return f"{found['number']} {name}"


@cache
def _units(language: str) -> dict[str, str]:
    """By their short names, which are mostly the same as in English."""
    return {
        format_unit(2, unit, "short", locale=locale).replace("2", "", 1).strip(): unit
        for locale in (tags.ENGLISH, language)
        for unit in _UNITS
    }


@cache
def _english_rules() -> list[tuple[str, str | Callable[[regex.Match[str]], str]]]:
    numerals = language_of(tags.ENGLISH).numerals

    def spelled(digits: str, purpose: FormatPurpose) -> str:
        return numerals.spellings(int(digits), purpose)[0]

    def decade(found: regex.Match[str]) -> str:
        return regex.sub("y$", "ie", spelled(found[1], FormatPurpose.YEAR)) + "s"

    def roman(found: regex.Match[str]) -> str:
        number = str(_ROMAN.index(found[2]) + 2)
        is_ruler = not regex.fullmatch("War|Part|Chapter|Phase|Stage|Type|Class|Act|Title|Vatican", found[1])
        return (
            f"{found[1]} the {spelled(number, FormatPurpose.ORDINAL)}" if is_ruler else f"{found[1]} {number}"
        )

    return [
        (r"\bNo\. ?(?=[0-9])|#(?=[0-9])", "number "),
        (r"\b([0-9]{1,2}):00(?= ?[ap]\.?m\b)", r"\1"),
        (r"\b([0-9]{1,2}):00(?![0-9:]| o.clock)", r"\1 o'clock"),
        (r"\b([0-9]{1,2}):0([0-9])(?![0-9:])", r"\1 oh \2"),
        (rf"(?<={_MONTH} )[1-3]?[0-9]{_WHOLE}", lambda day: spelled(day[0], FormatPurpose.ORDINAL)),
        (r"(?<![\w.,])((?:1[1-9]|20)?[1-9]0|1[1-9]00|2000)'?s\b", decade),
        # Before a plural, or "people", it is a count.
        (
            rf"(?<![\w.,]|[0-9]-)(?:1[1-9]|20)[0-9]{{2}}{_WHOLE}(?! \p{{Ll}}{{3,}}(?:s|le)\b)",
            lambda year: spelled(year[0], FormatPurpose.YEAR),
        ),
        (r"(?<=World War) I\b", " 1"),
        (rf"\b(\p{{Lu}}\p{{Ll}}+) (?![VX]\b)({'|'.join(_ROMAN)})\b", roman),
    ]
