"""Whole words out of text that is cut anywhere."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import Protocol

from abreast.errors import InputError, quote
from abreast_models.tags import base_language
from abreast_models.tokenizer import UNSPACED

MAX_WORD_CHARACTERS = 1024
_UNSPACED_LANGUAGES = frozenset("zh yue ja jap th lo km my bo".split())
_CHARACTERS_AT_ONCE = 1 << 14


class CountedWords(Protocol):
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[str]: ...


class Attached(str):
    """A word that follows the one before it with no space."""

    __slots__ = ()


def is_unspaced(language: str) -> bool:
    return base_language(language) in _UNSPACED_LANGUAGES


def join_words(words: Iterable[str]) -> str:
    return "".join([word if isinstance(word, Attached) else f" {word}" for word in words]).lstrip(" ")


def segment_separator(text_before: str) -> str:
    """Only a script that has spaces gets one between its sentences."""
    return " " if text_before and not UNSPACED.match(text_before.rstrip("!?")[-1:]) else ""


def join_sentences(texts: Iterable[str]) -> str:
    parts: list[str] = []
    for text in filter(None, texts):
        parts.append(segment_separator(parts[-1] if parts else "") + text)
    return "".join(parts)


def count_characters(text: str) -> int:
    """Without the spaces, which segmenting and wrapping may change."""
    return len("".join(text.split()))


def continues_word(text: str, more: str) -> bool:
    return bool(more) and not more[0].isspace() and not UNSPACED.search(text[-1:] + more[0])


class UnspacedWords:
    """Without spaces, a word is the longest run of characters that begins one of the model's pieces."""

    def __init__(self, spellings: Iterable[str | None]) -> None:
        pieces = [spelling for spelling in spellings if spelling and UNSPACED.match(spelling)]
        self._can_grow = {piece[:length] for piece in pieces for length in range(1, len(piece))}
        self._beginnings = self._can_grow | set(pieces)

    def cut(self, run: str) -> list[str]:
        cuts = [0]
        for at, (before, character) in enumerate(pairwise(run), 1):
            if (UNSPACED.match(before) or UNSPACED.match(character)) and run[
                cuts[-1] : at + 1
            ] not in self._beginnings:
                cuts.append(at)
        return [run[start:end] for start, end in pairwise([*cuts, len(run)])]

    def is_complete(self, word: str) -> bool:
        return bool(UNSPACED.match(word)) and word not in self._can_grow


class WordSplitter:
    """Holds a word back until something shows that it is complete. Refused input changes nothing."""

    def __init__(self, unspaced: UnspacedWords | None = None) -> None:
        self._unspaced = unspaced
        self.unfinished = ""
        self.attached = False
        """Whether the next text, with what is unfinished, follows a word directly."""

    def add_text(self, text: str, final: bool = False) -> list[str]:
        joined = self.unfinished + text
        words = self.split(joined, self.attached)
        runs_on = bool(joined) and not joined[-1].isspace()
        if not runs_on or final or (self._unspaced and self._unspaced.is_complete(words[-1])):
            self.unfinished = ""
            self.attached = bool(self._unspaced) and not final and (runs_on or (self.attached and not joined))
        else:
            last = words.pop()
            self.unfinished, self.attached = str(last), isinstance(last, Attached)
        return words

    def split_lazily(self, text: str) -> CountedWords:
        """As `split`, but a long text's words are not all kept: they take ten times its memory."""
        return self.split(text) if len(text) <= _CHARACTERS_AT_ONCE else _LongText(text, self._unspaced)

    def split(self, text: str, attached: bool = False) -> list[str]:
        """The words of a finished text."""
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                "invalid_text", f"the text holds a lone surrogate, {quote(text[error.start])}"
            ) from None
        words = text.split()
        if self._unspaced:
            words = [
                Attached(word) if index or (attached and not run.start()) else word
                for run in re.finditer(r"\S+", text)
                for index, word in enumerate(self._unspaced.cut(run[0]))
            ]
        for word in words if len(text) > MAX_WORD_CHARACTERS else ():
            if len(word) > MAX_WORD_CHARACTERS:
                problem = f"the word {quote(word)} has over {MAX_WORD_CHARACTERS} characters without a space"
                raise InputError("word_too_long", problem)
        return words


class _LongText:
    def __init__(self, text: str, unspaced: UnspacedWords | None) -> None:
        self._text, self._unspaced = text, unspaced
        self._length = sum(map(len, self._parts()))  # Which also checks every word.

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[str]:
        return chain.from_iterable(self._parts())

    def _parts(self) -> Iterator[list[str]]:
        splitter, text, size = WordSplitter(self._unspaced), self._text, _CHARACTERS_AT_ONCE
        for start in range(0, len(text), size):
            yield splitter.add_text(text[start : start + size], final=start + size >= len(text))
