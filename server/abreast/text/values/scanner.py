"""Finds values in words as they come, and holds a word back while the next could change its value."""

from abc import ABC, abstractmethod
from itertools import islice
from typing import NamedTuple

from abreast.text.values.language import LanguageData, language_of
from abreast.text.values.tokens import Tokens, tokenize
from abreast.text.words import Attached, join_words

MARKS = ".,;!?"
"""After a word, each is a token that starts no value."""
_REACH = 40
"""In tokens. No value is longer, and it bounds the work for each."""


class Edit(NamedTuple):
    """Replaces tokens. If it spans none, it inserts after the token before."""

    start: int
    end: int
    text: str


class ValueScanner(ABC):
    def __init__(self, language: str) -> None:
        self._tag = language  # A draft copies its scanner, but must not copy a language.
        self._held: list[str] = []
        self._text = ""
        """The held words, with the edits so far."""
        self._scanned = 0
        self._last_key = ""

    @property
    def language(self) -> LanguageData:
        return language_of(self._tag)

    def add(self, word: str | None, is_last: bool = False) -> list[str]:
        """The words that are settled."""
        if word and not self._held and self._is_plain(word):
            self._last_key = word[-1] if word[-1] in MARKS else word.lower()
            return [word]
        if word:
            self._text += word if not self._held or isinstance(word, Attached) else f" {word}"
            self._held.append(word)
        split = self.language.numerals.split
        while rest := [
            part for each in islice(tokenize(self._text, self._scanned), _REACH) for part in split(each)
        ]:
            tokens = Tokens(self._text, rest, self._last_key, is_whole=is_last or len(rest) >= _REACH)
            count, edits = self._scan(tokens)
            if tokens.must_wait:
                return self._release(self._text.rfind(" ", 0, rest[0].start))
            self._apply(tokens, count, edits)
        return self._release(len(self._text))

    @abstractmethod
    def _is_plain(self, word: str) -> bool:
        """A quick test that a word needs no scanning."""

    @abstractmethod
    def _scan(self, tokens: Tokens) -> tuple[int, list[Edit]]:
        """How many of the first tokens it has dealt with, and its edits in order.

        If that leaves `tokens.must_wait` set, the answer is dropped, and it must have changed nothing.
        """

    def _apply(self, tokens: Tokens, count: int, edits: list[Edit]) -> None:
        self._last_key, rest = tokens[count - 1], len(self._text) - tokens.span(0, count)[1]
        for edit in reversed(edits):
            start, end = tokens.span(edit.start, edit.end)
            self._text = self._text[:start] + edit.text + self._text[end:]
        self._scanned = len(self._text) - rest

    def _release(self, cut: int) -> list[str]:
        if cut < 0 or not self._held:
            return []
        text, rest = self._text[:cut], self._text[cut + 1 :]
        if not rest and text == join_words(self._held):
            words = self._held
        else:
            words = text.split()
            if words and isinstance(self._held[0], Attached):
                words[0] = Attached(words[0])
        self._held, self._text, self._scanned = rest.split(), rest, max(0, self._scanned - cut - 1)
        return words
