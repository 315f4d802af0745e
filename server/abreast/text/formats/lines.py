"""Keeps the line breaks and the indentation of finished texts, which a stream would treat as spaces."""

import re
from collections.abc import Iterable, Sequence
from typing import TypeVar

T = TypeVar("T")

_LINE_BREAK = re.compile(r"(\r\n|[\r\n])")


class Lines:
    def __init__(self, texts: Sequence[str]) -> None:
        # Lines at even places, breaks at odd ones.
        self._parts = [_LINE_BREAK.split(text) if "\n" in text or "\r" in text else [text] for text in texts]
        self.lines = [line for parts in self._parts for line in parts[::2]]

    def per_line(self, values: Iterable[T]) -> list[T]:
        """Takes a value for each text, and repeats it for each of that text's lines."""
        return [value for value, parts in zip(values, self._parts, strict=True) for _ in parts[::2]]

    def by_text(self, results: Iterable[Iterable[T]]) -> list[list[T]]:
        """Takes some results for each of `lines`, and gathers those of each text."""
        found = iter(results)
        return [[each for _ in parts[::2] for each in next(found)] for parts in self._parts]

    def rejoin(self, translated_lines: Iterable[str]) -> list[str]:
        """The texts again, with each of `lines` replaced in turn."""
        translated = iter(translated_lines)
        return [
            "".join(
                part if place % 2 else spaced_like(part, next(translated)) for place, part in enumerate(parts)
            )
            for parts in self._parts
        ]


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def spaced_like(line: str, translation: str) -> str:
    """The translation, with the spaces that `line` begins and ends with."""
    return indentation(line) + translation.strip() + line.lstrip()[len(line.strip()) :]
