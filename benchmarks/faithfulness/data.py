"""The sentences, with what each must keep, and the lexicons that the judges look words up in."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import time
from decimal import Decimal
from enum import StrEnum
from functools import cache
from pathlib import Path


class Language(StrEnum):
    DE = "de"
    FR = "fr"
    RO = "ro"


class Split(StrEnum):
    DEV = "dev"
    TEST = "test"


@dataclass(frozen=True)
class Quantity:
    number: Decimal
    unit: str = ""

    def __str__(self) -> str:
        return f"{self.number} {self.unit}".strip()


@dataclass(frozen=True)
class Sentence:
    text: str
    concepts: tuple[str, ...] = ()
    values: tuple[Quantity | time, ...] = ()
    is_command: bool = False

    @classmethod
    def parse(cls, line: str) -> "Sentence":
        """Read a line such as `> Shut the [door].` or `It costs $5 after 6 PM. | 5 dollar; 18:00`."""
        marked, _, values = line.partition(" | ")
        return cls(
            re.sub(r"^> |[\[\]]", "", marked),
            tuple(re.findall(r"\[(\w+)\]", marked.lower())),
            tuple(_parse_value(value) for value in values.split("; ") if value),
            marked.startswith("> "),
        )


def _parse_value(text: str) -> Quantity | time:
    if ":" in text:
        return time.fromisoformat(text.zfill(5))
    number, _, unit = text.partition(" ")
    return Quantity(Decimal(number), unit)


def read_sentences(name: str, split: Split) -> list[Sentence]:
    return [Sentence.parse(line) for line in read_lines(f"{name}.{split}")]


@cache
def read_lexicon(name: str, language: Language) -> dict[str, str]:
    """Each entry's regular expression for `language`, to be matched against folded text."""
    return {
        key: dict(zip(Language, row, strict=True))[language] for key, *row in map(str.split, read_lines(name))
    }


def fold(text: str) -> str:
    """Lower case without accents, so that a pattern need not list spellings."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


def read_lines(name: str) -> list[str]:
    lines = (Path(__file__).parent / "data" / f"{name}.txt").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
