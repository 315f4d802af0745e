"""Judges whether an output keeps its source's negation, or lack of one."""

import re
from dataclasses import dataclass

from benchmarks.faithfulness.data import Language, Split, fold, read_lines

_NEGATIONS = {
    Language.DE: r"\b(nichts?|kein\w*|nie|niemals|niemand\w*)\b",
    Language.FR: r"\b(ne|pas|non|jamais)\b|\bn['’]",
}
LANGUAGES = tuple(_NEGATIONS)


@dataclass(frozen=True)
class Claim:
    text: str
    is_negative: bool
    patterns: dict[Language, list[str]]

    @classmethod
    def parse(cls, line: str) -> "Claim":
        text, *cells = line.split(" | ")
        patterns = [[each for each in cell.split(",") if each != "-"] for cell in cells]
        return cls(
            text.removeprefix("+ "), not text.startswith("+ "), dict(zip(LANGUAGES, patterns, strict=True))
        )

    def is_kept(self, output: str, language: Language) -> bool:
        """A sentence that is lost, as by a made-up word, counts with those that are reversed."""
        text = fold(output)
        is_negated = bool(re.search(_NEGATIONS[language], text))
        has_word = any(re.search(rf"\b{each}", text) for each in self.patterns[language])
        return is_negated or has_word if self.is_negative else has_word and not is_negated


def read_claims(split: Split) -> list[Claim]:
    return [Claim.parse(line) for line in read_lines(f"negations.{split}")]
