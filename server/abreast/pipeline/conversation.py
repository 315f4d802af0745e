"""What follows from `between=en,de`: whichever of the two is spoken, it is translated into the other."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from abreast.errors import InputError, quote
from abreast.options import GlossaryEntry
from abreast_models import tags


class Conversation(NamedTuple):
    first: str
    second: str

    def other(self, language: str) -> str:
        if not tags.closest(language, self):
            problem = f"this conversation is between {self.first} and {self.second}, not {quote(language)}"
            raise InputError("unsupported_language", problem)
        return self.second if tags.is_same_language(language, self.first) else self.first

    def targets_from(self, source: str, targets: Sequence[str]) -> list[str]:
        """The two change places, so that the speaker's own output always has the translation."""
        if tags.is_same_language(self.other(source), targets[0]):
            return list(targets)
        return [self.other(each) if tags.closest(each, self) else each for each in targets]

    def both_ways(self, glossary: Mapping[str, GlossaryEntry]) -> dict[str, GlossaryEntry]:
        """A translation that names no language is in the second, and stands for its term in the first."""
        entries: dict[str, GlossaryEntry] = {}
        for term, entry in glossary.items():
            if isinstance(entry, str) and entry != term:
                entries[term] = {self.second: entry}
                entries.setdefault(entry, {self.first: term})
            else:
                entries[term] = None if entry == term else entry
        return entries
