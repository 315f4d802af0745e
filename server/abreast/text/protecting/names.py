"""People whose names are also English words, and which a model would translate: "Hope Carpenter"."""

import regex

from abreast.text.lexicon import Lexicon, capital_cost


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_TIMES = _words("April May June August Spring Summer Autumn Winter")
GIVEN_NAMES = _TIMES | _words(
    "Amber Angel Art Ash Bill Blossom Bob Brook Bud Buck Chance Charity Chase Chip Chuck Clay Cliff "
    "Constance Crystal Daisy Dale Dawn Dean Destiny Drew Earl Ebony Eve Faith Felicity Fern Forest Frank "
    "Gene Glen Grace Grant Guy Harmony Hazel Heath Heather Holly Honor Hope Hunter Iris Ivy Jack Jade "
    "Jasmine Joy Justice Lance Liberty Lily Mark Mason Max Melody Mercy Miles Misty Pat Patience Pearl "
    "Penny Poppy Prudence Rain Raven Ray Reed Rich River Rob Robin Rose Ruby Rusty Sage Sandy Scarlet "
    "Serenity Sky Sue Sunny Violet Wade Will Willow Woody"
)
_SURNAMES = _words(
    "Archer Baker Ball Banks Barber Beach Bell Berry Best Bird Bishop Black Blue Bond Booth Brewer Bridges "
    "Brooks Brown Burns Bush Butcher Butler Cannon Carpenter Carter Case Castle Chambers Church Cole Cook "
    "Cooper Crane Cross Dean Drake Farmer Field Fields Finch Fish Fisher Fletcher Flowers Ford Forest "
    "Foster Fox Frost Fuller Gardener Gardner Gates Glass Gold Golden Good Gray Green Grey Hall Hand Hardy "
    "Hart Hawk Head Hill Hope House Hunt Hunter King Knight Lake Lamb Lane Law Little Long Love Marsh Mason "
    "May Meadows Miller Mills Moon Moss Noble North Page Painter Park Parks Pope Porter Potter Power Powers "
    "Price Rains Reed Rice Rich Rivers Rose Sharp Shepherd Short Silver Singer Small Smart Snow Sparks "
    "Spring Steel Stone Storm Strong Summer Summers Swan Swift Tailor Tanner Turner Walker Wall Ward Waters "
    "Weaver Weeks Wells West Wheeler White Wild Winter Winters Wise Wolf Wood Woods Young"
)
_BEFORE_A_THING = _words("the a an in since until during last next this early late")
_AUXILIARIES = _words("Will May")
_CLEARLY_A_WORD = 0.5
"""As a capital's cost. Below it, models know the name as a name: "Mark", "Jack"."""
_CAPITALIZED = regex.compile(r"""(\p{Lu}\p{Ll}+(?:[-']?\p{Lu}\p{Ll}+)?)(?:['’]s)?["'”’)\].,;:!?]*""")


def may_begin_name(word: str, before: str, lexicon: Lexicon) -> bool:
    """`before` is the word before, which a sentence's first has not."""
    if word not in GIVEN_NAMES or before.lower() in _BEFORE_A_THING or (not before and word in _AUXILIARIES):
        return False
    return word in _TIMES or capital_cost(word, lexicon) > _CLEARLY_A_WORD


def surname_in(word: str, given: str, is_doubtful: bool, lexicon: Lexicon) -> str | None:
    """Without its punctuation, if `word` completes the name. `is_doubtful` if any word has a capital."""
    if not (match := _CAPITALIZED.fullmatch(word)):
        return None
    if (name := match[1]) in _SURNAMES:
        return name
    # These are no people: "Summer Olympics", "Rose Garden", "Hope Tom is well".
    is_well_known = lexicon.rarity(name)[0] == 1
    if given in _TIMES or lexicon.rarity(name.lower())[0] == 1 or (is_doubtful and is_well_known):
        return None
    return name if capital_cost(name, lexicon) < _CLEARLY_A_WORD or not is_doubtful else None
