"""The tokens of text that may go on, and phrases to look up in them."""

from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

import regex

from abreast_models.tokenizer import UNSPACED

T = TypeVar("T")

# A hyphen before a letter only joins, as in "eighty-six" and "8-foot", so it is no token.
_TOKEN = regex.compile(
    rf"[0-9]+(?:[.,:][0-9]+)*|{UNSPACED.pattern}|[[\p{{L}}\p{{M}}]--{UNSPACED.pattern}]+(?:['’](?=\p{{L}}))?"
    r"|(?!(?<=\w)-\p{L})\S",
    regex.VERSION1,
)
_VARIANTS = str.maketrans("şșţțăâî’−–", "ssttaai'--")
"""Romanian is often written without its accents."""


class ValueToken(NamedTuple):
    key: str
    """In lower case, and with one form for characters that have several."""
    start: int
    end: int


def tokenize(text: str, start: int = 0) -> Iterator[ValueToken]:
    for match in _TOKEN.finditer(text, start, concurrent=False):
        yield ValueToken(match[0].lower().translate(_VARIANTS), *match.span())


def keys_of(phrase: str) -> tuple[str, ...]:
    return tuple(token.key for token in tokenize(phrase))


class Tokens:
    """Gives each token's key by its place. At -1 is the key of the token before them all."""

    def __init__(self, text: str, tokens: list[ValueToken], before: str, is_whole: bool) -> None:
        self.text, self._tokens, self._before, self._is_whole = text, tokens, before, is_whole
        self.must_wait = False
        """Whether a parser has looked past the end, and so must be asked again when there is more text."""

    def __len__(self) -> int:
        return len(self._tokens)

    def __getitem__(self, at: int) -> str:
        if at >= len(self._tokens):
            self.must_wait = not self._is_whole
            return ""
        return self._before if at < 0 else self._tokens[at].key

    def span(self, start: int, end: int) -> tuple[int, int]:
        """In characters. That of no tokens lies at the end of the token before."""
        stop = self._tokens[end - 1].end
        return self._tokens[start].start if start < end else stop, stop

    def is_end(self, at: int) -> bool:
        return not self[at]

    def spelling(self, start: int, end: int) -> str:
        return self.text[slice(*self.span(start, end))]

    def gap_before(self, at: int) -> str:
        """The character before a token: a space, a hyphen, or the last of the token that it touches."""
        start = self._tokens[at].start
        return self.text[start - 1] if start else " "


class Phrases(Generic[T]):
    """Phrases and their meanings. Where one is given twice, the first meaning counts."""

    def __init__(self, entries: Iterable[tuple[str, T]] = ()) -> None:
        self.meanings: dict[tuple[str, ...], T] = {}
        for phrase, meaning in entries:
            self.meanings.setdefault(keys_of(phrase), meaning)
        self._beginnings = {keys[:length] for keys in self.meanings for length in range(1, len(keys))}
        self.first_keys = {keys[0] for keys in self.meanings if keys}

    def may_grow(self, keys: tuple[str, ...]) -> bool:
        return keys in self._beginnings

    def match(self, tokens: Tokens, at: int) -> tuple[T, int] | None:
        """The meaning and the end of the longest phrase at `at`."""
        found = None
        keys: tuple[str, ...] = (tokens[at],)
        while True:
            if keys in self.meanings:
                found = self.meanings[keys], at + len(keys)
            if keys not in self._beginnings:
                return found
            keys = (*keys, tokens[at + len(keys)])
