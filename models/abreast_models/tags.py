"""Reads and matches language tags, however they are spelled: `pt_BR`, `EN-us`, `deu`, `cmn_Hans`, `zh-TW`.

`langcodes` parses them. Names and usual scripts come from Babel, whose CLDR is newer.
"""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from babel import Locale
from babel.core import get_global
from langcodes import Language

ENGLISH = "en"
AUTO = "auto"
"""In place of a source language, it asks for the language to be detected."""
PATTERN = r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]{2,8}){0,3}$"
"""The shape of a tag, for schemas."""

_LONGEST_TAG = 100
_SAME_IN_WRITING = {"no": "nb"}
_SERBO_CROATIAN = ("hbs", "sh")
# A language is in lower case, and its script or region is not. That tells `pt-BR-en` from `en-pt-BR`.
_PAIR = re.compile("-".join([r"([a-z]{2,3}(?:[-_][A-Z0-9][A-Za-z0-9]+)*)"] * 2))


class _Parts(NamedTuple):
    language: str
    script: str | None = None
    """The stated one, or else the usual one."""
    region: str | None = None
    variants: tuple[str, ...] = ()


def base_language(tag: str) -> str:
    """The shortest code for a tag's language: `zh` for `cmn_Hans`."""
    return _parse(tag).language


def region(tag: str) -> str | None:
    return _parse(tag).region


def key(tag: str) -> tuple[str, str | None]:
    """The region does not count, but the script does: a reader of `zh-Hant` is not served by `zh-Hans`."""
    language, script, *_ = _parse(tag)
    return _SAME_IN_WRITING.get(language, language), script


def is_same_language(first: str, second: str) -> bool:
    return key(first) == key(second)


def distance(wanted: str, offered: str) -> int:
    """Orders tags of one language: the same spelling, the same region, no region, another region."""
    if wanted.lower() == offered.lower():
        return 0
    return 1 if region(offered) == region(wanted) else 2 if region(offered) is None else 3


def closest(wanted: str, offered: Iterable[str]) -> str | None:
    fitting = [each for each in offered if is_same_language(wanted, each)]
    return min(fitting, key=lambda each: distance(wanted, each), default=None)


def normalized(code: str) -> str:
    """In BCP 47, without a script that goes without saying: `deu` is `de`, and `pt_br` is `pt-BR`."""
    language, script, place, variants = _parse(code)
    stated = script if script != _usual_script(language, place) else None
    return "-".join(filter(None, [language, stated, place, *variants]))


def covered_by(code: str) -> list[str]:
    """The languages that a model's maker means by it. Serbo-Croatian is three, where CLDR sees Serbian."""
    return ["bs", "hr", "sr-Latn"] if code.lower() in _SERBO_CROATIAN else [normalized(code)]


def standard(tag: str) -> str | None:
    """The shortest BCP 47 tag for this language and script. None if CLDR has no name for the language."""
    language, script = key(tag)
    if language not in Locale("en").languages or language in ("mul", "und", "zxx"):
        return None
    if script == _usual_script(language):
        return language
    return f"{language}-{script}" if script in Locale("en").scripts else None


def name_of(tag: str) -> str:
    """In English. A model may have a code of its own, which is then its name."""
    (language, script), english = key(tag), Locale("en")
    if not (name := english.languages.get(language)):
        return tag
    details = [english.scripts.get(script) if script != _usual_script(language) else None]
    details.append(english.territories.get(region(tag)))
    return f"{name} ({', '.join(filter(None, details))})" if any(details) else str(name)


def named(name: str, locale: str = ENGLISH) -> str | None:
    """The tag for a name such as "Chinese" or "Portuguese (Brazil)", in the language of `locale`."""
    languages, scripts_and_regions = _codes_by_name(locale)
    title, *details = (part.strip() for part in re.split("[(,)]", name.lower()))
    if not (code := languages.get(title)):
        return None
    return normalized("-".join([code, *filter(None, map(scripts_and_regions.get, details))]))


def split_pair(text: str) -> tuple[str, str] | None:
    """The source and the target in `de-en` or `en-zh-Hant`."""
    return (found[1], found[2]) if (found := _PAIR.fullmatch(text)) else None


@cache
def _codes_by_name(locale: str) -> tuple[dict[str, str], dict[str, str]]:
    names = Locale(locale)
    return (
        {name.lower(): code for code, name in names.languages.items() if standard(code)},
        {name.lower(): code for code, name in (*names.scripts.items(), *names.territories.items())},
    )


def _usual_script(language: str, place: str | None = None) -> str | None:
    likely = get_global("likely_subtags")
    usual = likely.get(f"{language}_{place}") or likely.get(language)
    return Language.get(usual).script if usual else None


def _parse(tag: str) -> _Parts:
    return _parse_short(tag) if len(tag) <= _LONGEST_TAG else _Parts(tag)


@lru_cache(maxsize=4096)
def _parse_short(tag: str) -> _Parts:
    try:
        parsed = Language.get(tag).prefer_macrolanguage()
    except ValueError:
        return _Parts(tag.lower())  # A model may name its languages as it likes.
    language, place = parsed.language or "und", parsed.territory
    return _Parts(
        language, parsed.script or _usual_script(language, place), place, tuple(parsed.variants or ())
    )
