"""What a full stop can mean in each language, besides the end of a sentence."""

from collections.abc import Set
from dataclasses import dataclass
from functools import cache

from babel import Locale, localedata

from abreast_models.tags import base_language


@dataclass(frozen=True)
class Conventions:
    titles: Set[str] = frozenset()
    """Abbreviations that never end a sentence."""
    abbreviations: Set[str] = frozenset()
    """Those that may, and may as well stand before a name."""
    last_words: Set[str] = frozenset({"etc"})
    """Those after which a capital shows a new sentence."""
    openers: Set[str] = frozenset()
    """Common first words, which have a capital only at the start of a sentence."""
    capitalizes_nouns: bool = False
    """Then the capital in "am 3. Oktober" proves nothing."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ENGLISH = Conventions(
    titles=_words(
        "mr mrs ms mx dr prof rev hon fr gen col capt lt sgt sen gov pres mt messrs vs e.g i.e cf viz"
    ),
    abbreviations=_words(
        "etc inc ltd co corp bros jr sr st ave rd blvd dept univ approx ca est fig figs vol pp ch sec "
        "al eq ed rep min max hr hrs ft lb lbs oz tel ph.d jan feb mar apr jun jul aug sep sept oct "
        "nov dec"
    ),
    last_words=frozenset({"No"}),
    openers=_words(
        "a after all also an and as at because before but by can do does everyone for from he her "
        "here his how however i if in is it its let many most my no not now on one our please she so "
        "some thank that the their then there these they this those to today we well what when where "
        "which while who why with yes yet you your"
    ),
)
_IN_NAMES = _words("dr prof mr mrs ms jr sr st inc ltd vs v")
"""Every language takes these over with foreign names."""
_GERMAN_TITLES = _words("bzw z.B d.h vgl inkl sog ggf evtl Dr Prof Hr Fr St")
_GERMAN_OPENERS = _words(
    "aber alle als also am an auch auf aus bei bitte da dabei damit danach danke dann das dem den denn der "
    "deshalb die dies diese dieser dieses doch dort du ein eine er es für heute hier ich ihr im in ja jetzt "
    "man mein meine mit nach nein nun sie so und unser unsere viele von vor warum was wenn wer wie wir wo zu"
)


def conventions_of(tag: str) -> Conventions:
    return _conventions(base_language(tag))


@cache
def _conventions(language: str) -> Conventions:
    if language == "en":
        return _ENGLISH
    listed = _listed_abbreviations(language) | _IN_NAMES
    if language == "de":
        return Conventions(_GERMAN_TITLES, listed | _months(language), frozenset(), _GERMAN_OPENERS, True)
    return Conventions(abbreviations=listed - {"etc"}, last_words=_months(language) | {"etc"})


def _listed_abbreviations(language: str) -> frozenset[str]:
    """Moses has lists for 38 languages."""
    from sacremoses.corpus import NonbreakingPrefixes  # It takes half a second, which English is spared.

    lists = NonbreakingPrefixes()
    entries = lists.words(language) if language in lists.available_langs else ()
    whole = {entry.split()[0].lower() for entry in entries if not entry.isdigit()}
    return frozenset(whole | {part for each in whole for part in each.split(".") if part})  # "EE. UU."


def _months(language: str) -> frozenset[str]:
    names = Locale(language).months["format"]["abbreviated"].values() if localedata.exists(language) else ()
    return frozenset(name[:-1] for name in names if name.endswith("."))
