"""Reads a time of day, on the 24-hour clock wherever its half of the day is given."""

import re
from dataclasses import replace
from decimal import Decimal

from abreast.text.values.language import LanguageData
from abreast.text.values.numbers import is_digits, read_small, read_two_digits
from abreast.text.values.tokens import Tokens
from abreast.text.values.value import Value

NOON, HOURS, MINUTES = 12, 24, 60
_CLOCK = re.compile(r"([01]?[0-9]|2[0-4])([:.])([0-5][0-9])")
_COMPACT_CLOCK = re.compile(r"(1[0-2]|[1-9])()([0-5][0-9])")
_MINUTES_NAMED_ALONE = (5, 10, 20, 25)
_FIRST_HOUR_OF_NIGHT = 6


def read_time(tokens: Tokens, at: int, language: LanguageData, leniently: bool = False) -> Value | None:
    """A time that is surely one, or `leniently` any that could be, such as "18 h 30"."""
    time, is_sure = (
        _relative(tokens, at, language) or _direct(tokens, at, language, leniently) or (None, False)
    )
    if time is None:
        return None
    is_likely = is_sure or leniently or tokens[at - 1] in language.idioms.before_times
    if found := language.periods.match(tokens, time.end):
        # "Take two in the evening" tells no time.
        if is_likely or time.minute or found[0] in ("am", "pm", "noon", "midnight"):
            return replace(_placed(time, found[0]), end=found[1])
    elif placed := _placed_by_range(time, tokens, language):
        return placed
    is_spoken = is_likely and time.end > at + 1 and bool(time.minute)
    if is_sure or (leniently and _CLOCK.fullmatch(tokens[at])):
        return time
    # "By twenty thirty" is a year.
    if is_spoken and (leniently or time.count <= NOON or tokens[at - 1] == language.idioms.before_times[0]):
        return None if _is_counting(tokens, time.end, language) else time
    return None


def _direct(tokens: Tokens, at: int, language: LanguageData, leniently: bool) -> tuple[Value, bool] | None:
    """The hour and then the minutes, and whether that can only be a time."""
    clock = _CLOCK.fullmatch(tokens[at])
    if not clock and (clock := _COMPACT_CLOCK.fullmatch(tokens[at])):  # As recognizers write "630 pm".
        clock = clock if (language.periods.match(tokens, at + 1) or [""])[0] in ("am", "pm") else None
    if clock:
        mark = _after_mark(tokens, at + 1, language, leniently)
        time = Value(at, at + 1, mark or at + 1, Decimal(clock[1]), tokens[at], minute=int(clock[3]))
        return time, clock[2] == ":" or bool(mark)
    if not (found := read_small(tokens, at, language)) or found[0] > HOURS:
        return None
    (hour, number_end), minute = found, 0
    end = mark = _after_mark(tokens, number_end, language, leniently)
    if part := language.minutes_after_the_hour.match(tokens, mark or number_end):
        return _shifted(at, part[1], part[1], hour, part[0]), bool(mark)
    minutes = read_two_digits(tokens, mark or number_end, language)
    if minutes and minutes[0] < MINUTES and not (mark and language.idioms.hour_marks):
        minute, number_end = minutes
        end = number_end
    digits = tokens.spelling(at, number_end) if is_digits(tokens[at]) else ""
    return Value(at, number_end, end or number_end, Decimal(hour), digits, minute=minute), bool(mark)


def _relative(tokens: Tokens, at: int, language: LanguageData) -> tuple[Value, bool] | None:
    """As in "half past six" and "ten minutes to nine"."""
    idioms = language.idioms
    if before := language.minutes_before_the_hour.match(tokens, at):
        if not (named := read_small(tokens, before[1], language)) or not 0 < named[0] <= NOON:
            return None
        end = _after_mark(tokens, named[1], language, leniently=False) or named[1]
        return _shifted(at, named[1], end, named[0], before[0]), True
    part = language.parts_of_an_hour.match(tokens, at)
    if not idioms.directions or not (found := part or read_small(tokens, at, language)):
        return None
    minutes, end = found
    unit = None if part else language.units.match(tokens, end)
    if is_counted := bool(unit and "duration-minute" in unit[0].meanings):
        end += 1
    if not 0 < minutes <= MINUTES // 2 or not (direction := idioms.directions.get(tokens[end])):
        return None
    noon = language.periods.match(tokens, end + 1)
    hour = (
        (NOON, end + 1) if noon and noon[0] in ("noon", "midnight") else read_small(tokens, end + 1, language)
    )
    if not hour or not 0 < hour[0] <= NOON or _is_counting(tokens, hour[1], language):
        return None
    # "Five to ten" is a range unless it counts down, or stands where a time would.
    is_sure = bool(part) or is_counted or (direction > 0 and minutes in _MINUTES_NAMED_ALONE)
    is_due = tokens[at - 1] in idioms.before_times and tokens[at - 1] not in idioms.before_ranges
    if (direction < 0 and minutes == MINUTES // 2) or not (
        is_sure or (is_due and minutes in _MINUTES_NAMED_ALONE and not is_digits(tokens[at]))
    ):
        return None
    end = _after_mark(tokens, hour[1], language, leniently=False) or hour[1]
    return _shifted(at, hour[1], end, hour[0], direction * minutes), True


def _shifted(start: int, number_end: int, end: int, hour: int, minutes: int) -> Value:
    return Value(start, number_end, end, Decimal((hour - (minutes < 0)) or NOON), minute=minutes % MINUTES)


def _after_mark(tokens: Tokens, at: int, language: LanguageData, leniently: bool) -> int | None:
    if found := language.hour_marks.match(tokens, at):
        return found[1]
    unit = language.units.match(tokens, at) if leniently else None
    return unit[1] if unit and "duration-hour" in unit[0].meanings else None


def _placed(time: Value, period: str) -> Value:
    hour = int(time.number or 0)
    if period == "night":
        is_late = _FIRST_HOUR_OF_NIGHT <= hour < NOON
    elif period in ("noon", "midnight"):  # A quarter to midnight is late, and a quarter past is not.
        is_late = (period == "noon") == (hour != NOON - 1)
    else:
        is_late = period in ("pm", "afternoon", "evening")
    hour = hour if hour > NOON or not hour else hour % NOON + NOON * is_late
    return replace(time, number=Decimal(hour), period=period)


def _placed_by_range(first: Value, tokens: Tokens, language: LanguageData) -> Value | None:
    """In "from 2 to 4 pm", the second time tells the first one's half of the day."""
    idioms, link = language.idioms, first.end
    if tokens[link] not in idioms.range_links or not 0 < (hour := int(first.number or 0)) <= NOON:
        return None
    if not (tokens[first.start - 1] in idioms.before_times or tokens[link] == "-" or first.minute):
        return None
    second, _ = _direct(tokens, link + 1, language, leniently=False) or (None, False)
    if not second or not (found := language.periods.match(tokens, second.end)):
        return None
    last = int(_placed(second, found[0]).number or 0)
    # The range is the shorter of the two that it could be.
    hour = min((hour % NOON, hour % NOON + NOON), key=lambda each: (last - each) % HOURS)
    return replace(first, number=Decimal(hour), period="pm" if hour >= NOON else "am")


def _is_counting(tokens: Tokens, at: int, language: LanguageData) -> bool:
    """Whether a unit or a scale shows the number before `at` to be no part of a time."""
    numeral, unit = language.numerals.words.match(tokens, at), language.units.match(tokens, at)
    return bool((numeral and numeral[0].is_scale) or (unit and not unit[0].is_short))
