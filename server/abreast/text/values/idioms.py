"""The few words of spoken numbers and times that CLDR does not record. A language can do without them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal


@dataclass(frozen=True)
class Idioms:
    articles: Sequence[str] = ()
    """Stand for one in "a hundred"."""
    before_amounts: Sequence[str] = ()
    """Words after which an article is worth holding back, in case a number begins with it."""
    conjunctions: Sequence[str] = ()
    """May follow a scale: "two hundred and five"."""
    zeros: Sequence[str] = ()
    """Among digits: "nineteen oh five"."""
    fractions: Mapping[str, Decimal] = field(default_factory=dict)
    """After a whole number."""
    money_scales: Mapping[str, int] = field(default_factory=dict)
    """After an amount with a currency's symbol: "$5m"."""
    abbreviations: Mapping[str, str] = field(default_factory=dict)
    """Those that stand before a number, where a model takes their dot for the sentence's end."""
    ordinal_letters: int = 0
    """How many of its last letters an ordinal keeps in digits: "twenty-third" is "23rd"."""
    hour_marks: Sequence[str] = ()
    parts_of_an_hour: Mapping[str, int] = field(default_factory=dict)
    """In minutes."""
    directions: Mapping[str, int] = field(default_factory=dict)
    """Whether minutes are added to the hour that follows, or taken from it."""
    minutes_before_the_hour: Mapping[str, int] = field(default_factory=dict)
    """Words that stand before an hour and change it: "halb sieben" is 30 minutes before seven."""
    minutes_after_the_hour: Mapping[str, int] = field(default_factory=dict)
    """Words that follow an hour and change it: "six heures et demie"."""
    halves: Sequence[str] = ()
    """Add a half to a number even after its unit: "trois ans et demi"."""
    decade_ending: tuple[str, str] | None = None
    """How a decade ends, and how its number does: "forties" and "forty"."""
    periods: Mapping[str, str] = field(default_factory=dict)
    """More names for CLDR's periods of the day."""
    before_times: Sequence[str] = ()
    """Words after which "six thirty" is a time. After the first, "eighteen thirty" is too."""
    before_years: Sequence[str] = ()
    before_ranges: Sequence[str] = ()
    range_links: Sequence[str] = ()
    other_spellings: Sequence[str] = ()
    """Locales whose names for units are also met: "metres"."""


IDIOMS = {
    "en": Idioms(
        articles="a an".split(),
        before_amounts="at about around over under than nearly almost only by until costs cost".split(),
        conjunctions=("and",),
        zeros="oh o".split(),
        fractions={
            "and a half": Decimal("0.5"),
            "and a quarter": Decimal("0.25"),
            "and three quarters": Decimal("0.75"),
        },
        money_scales={"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12},
        abbreviations={"approx.": "approximately"},
        ordinal_letters=2,
        decade_ending=("ies", "y"),
        hour_marks=("o'clock", "o clock", "oclock"),
        parts_of_an_hour={"half": 30, "quarter": 15, "a quarter": 15},
        directions={"past": 1, "after": 1, "to": -1, "till": -1, "before": -1},
        periods={
            "tonight": "night",
            "this morning": "morning",
            "this afternoon": "afternoon",
            "this evening": "evening",
        },
        before_times="at by until till from before after around since between is s".split(),
        before_years="in since year of from until by".split(),
        before_ranges="from between".split(),
        range_links="to and or until till -".split(),
        other_spellings=("en_GB",),
    ),
    "de": Idioms(
        conjunctions=("und",),
        parts_of_an_hour={"viertel": 15},
        directions={"nach": 1, "vor": -1},
        minutes_before_the_hour={"halb": -30},
    ),
    "fr": Idioms(
        conjunctions=("et",),
        minutes_after_the_hour={"et demie": 30, "et quart": 15, "moins le quart": -15},
        halves=("et demi", "et demie"),
    ),
    "ro": Idioms(
        conjunctions=("si",),
        minutes_after_the_hour={"și jumătate": 30, "și un sfert": 15, "fără un sfert": -15},
        halves=("și jumătate",),
    ),
}
