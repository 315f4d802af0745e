"""What is known of a model before it is fetched, and the catalogue's fixed entries."""

from enum import IntEnum
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from abreast.registry.pool import MEGABYTE
from abreast_models import DEFAULT_BASE, DEFAULT_MODEL


class ListedPair(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}-{self.target}"


class Rank(IntEnum):
    """Of the models for a pair, the lowest rank serves it. docs/models.md has the scores behind this.

    A fetched model's record holds its number, so those from 1 to 4 must stay.
    """

    OWN = 0
    """The operator's choice."""
    FIREFOX = 1
    OPUS_MT = 2
    OPUS_MT_GROUP = 3
    """One model for a group of languages is weaker than a model for the pair."""
    FLAN_T5 = 4
    DEFAULT = 5
    """It shares no pair with the two above, which are weaker."""
    BY_NAME = 6
    """It serves only requests that name it."""
    RECOGNIZER = 7
    """It has no pairs, and is not in the catalogue."""
    VOICE = 8
    """Nor is this, though it is stored with the catalogue's models. Its record holds this number too."""


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)

    name: str
    pairs: tuple[ListedPair, ...]
    rank: Rank
    licence: str = ""
    size: int = 0
    """About how many bytes there are to download."""

    @property
    def is_built_in(self) -> bool:
        """It is made from the default model's download, in the ordinary cache and outside the disk budget."""
        return self.rank in (Rank.OWN, Rank.DEFAULT, Rank.BY_NAME)


def _from_english(targets: str) -> tuple[ListedPair, ...]:
    return tuple(ListedPair("en", target) for target in targets.split())


def _into_english(sources: str) -> tuple[ListedPair, ...]:
    return tuple(ListedPair(source, "en") for source in sources.split())


def _opus_mt(
    name: str, pairs: tuple[ListedPair, ...], rank: Rank = Rank.OPUS_MT, megabytes: int = 300
) -> Entry:
    name = f"Helsinki-NLP/opus-mt-{name}"
    return Entry(name=name, pairs=pairs, rank=rank, licence="CC-BY-4.0", size=megabytes * MEGABYTE)


DEFAULT = Entry(
    name=DEFAULT_MODEL,
    pairs=_from_english("de fr ro"),
    rank=Rank.DEFAULT,
    licence="Apache-2.0",
    size=232 * MEGABYTE,
)
STOCK = DEFAULT.model_copy(update={"name": DEFAULT_BASE, "rank": Rank.BY_NAME})
FLAN_T5 = Entry(
    name="google/flan-t5-base",
    pairs=_into_english("de es fr"),
    rank=Rank.FLAN_T5,
    licence="Apache-2.0",
    size=945 * MEGABYTE,
)

LANGUAGE_MODEL_LANGUAGES = """
af am ar as az be bg bn bs ca cs cy da de el en eo es et eu fa fi fil fr ga gl gu ha he hi hr ht hu hy id
ig is it ja jv ka kk km kn ko ku ky lb lo lt lv mg mk ml mn mr ms mt my nb ne nl or pa pl ps pt ro ru rw
si sk sl so sq sr sv sw ta te tg th tk tr tt ug uk ur uz vi xh yo zh zh-Hant zu
""".split()
"""Those that are listed and detected for a language model. A request may name any other that CLDR knows."""

# The University of Helsinki's models to and from English, for languages that CLDR has a name for.
_BOTH_WAYS = """
af ar az bem bg bi ca ceb chk crs cs cy da de ee efi eo es et eu fi fj fr ga gaa gil gl gv ha hi hil ho ht hu
hy id ig ilo is it kg kj lg ln loz lu lua lun luo lus mfe mg mh mk ml mos mr mt ng niu nl nso ny om pag pap
pis pon rn ru rw sg sk sm sn sq ss st sv ti tiv tl tn to tpi ts tvl uk umb ur vi xh zh
"""
_ONLY_INTO_ENGLISH = "bn ja ka kab kl ko lv pa pl srn th tr tum ve wa wal war yap yo"
_ONLY_FROM_ENGLISH = "el he ro sw ty"
OPUS_MT = (
    *(_opus_mt(str(pair), (pair,)) for pair in _into_english(f"{_BOTH_WAYS} {_ONLY_INTO_ENGLISH}")),
    *(_opus_mt(str(pair), (pair,)) for pair in _from_english(f"{_BOTH_WAYS} {_ONLY_FROM_ENGLISH}")),
    _opus_mt("tc-big-en-tr", _from_english("tr"), megabytes=470),
    _opus_mt("roa-en", _into_english("pt ro"), Rank.OPUS_MT_GROUP),
    _opus_mt("en-roa", _from_english("pt"), Rank.OPUS_MT_GROUP),
)
