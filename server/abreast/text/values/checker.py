"""Chooses how a segment's values are kept, by how well its two languages are known."""

from abreast.text.values.expectations import Expectations
from abreast.text.values.figures import TargetFigures
from abreast.text.values.language import language_of
from abreast.text.values.source import SourceValues
from abreast.text.values.target import TargetValues


class ValueChecker:
    def __init__(self, source: str, target: str) -> None:
        self._languages, self._expectations, self._shown = (source, target), Expectations(), list[str]()
        self._compares_values = language_of(source).is_read_fully and language_of(target).can_be_repaired
        self._source: SourceValues | None = None
        self.target = (
            TargetValues(self._expectations, source, target)
            if self._compares_values
            else TargetFigures(self._shown)
        )
        """Takes the translation's words, and gives them back repaired."""

    @property
    def allows_digits(self) -> bool:
        return not self._compares_values or self._expectations.allows_digits

    def read(self, word: str | None, is_live: bool) -> list[str]:
        """The words to show the model for the source's next one. None is the end."""
        if self._source is None and language_of(self._languages[0]).is_read_fully:
            self._source = SourceValues(self._expectations, *self._languages, is_live)
        words = self._source.add(word, is_last=word is None) if self._source else [word] if word else []
        self._shown += words
        return words
