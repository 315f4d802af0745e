"""Cuts a stream of words into segments, as a series of reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from abreast.options import Segmentation
from abreast.text.sentences import Ending, ending_of

DEFAULT_MAX_WORDS = 100
MAX_PIECES = 384
"""Bounds the cost of a segment whose words are unusually long."""

Reason = Literal["punctuation", "client", "idle", "length"]


@dataclass(frozen=True, slots=True)
class Read:
    """One step of the source: a word, the end of the segment, or both at once."""

    word: str | None
    end: Reason | None = None


class Segmenter:
    def __init__(self, mode: Segmentation, max_words: int, count_pieces: Callable[[str], int]) -> None:
        self._mode, self._max_words, self._count_pieces = mode, max_words, count_pieces
        self._words = self._pieces = 0
        self._ending = Ending.NONE

    def add(self, word: str, end: Reason | None = None) -> list[Read]:
        reads = self.end("punctuation") if self._ending.confirmed_by(word) else []
        self._words += 1
        self._pieces += self._count_pieces(word)
        self._ending = ending_of(word) if self._mode == "auto" else Ending.NONE
        if not end and self._ending is Ending.CLEAR:
            end = "punctuation"
        if not end and (self._words >= self._max_words or self._pieces >= MAX_PIECES):
            end = "length"
        if end:
            self._reset()
        return [*reads, Read(word, end)]

    def end(self, reason: Reason) -> list[Read]:
        """End the open segment, if there is one."""
        reads = [Read(None, reason)] if self._words else []
        self._reset()
        return reads

    def split(self, words: Sequence[str]) -> list[list[Read]]:
        """The reads of each segment of a finished text."""
        segments: list[list[Read]] = [[]]
        for count, word in enumerate(words, 1):
            for read in self.add(word, "client" if count == len(words) else None):
                segments[-1].append(read)
                if read.end:
                    segments.append([])
        return segments[:-1]

    def _reset(self) -> None:
        self._words = self._pieces = 0
        self._ending = Ending.NONE
