"""Cuts a stream of words into segments, as a series of reads."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from abreast.options import Segmentation
from abreast.text.sentences import Ending, ending_of, starts_clause

DEFAULT_MAX_WORDS = 100
MAX_PIECES = 384
"""Bounds the cost of a segment whose words are unusually long."""

UNPUNCTUATED_WORDS = range(20, 32)
"""Models lose their way without punctuation. In this range a clause's start is a cut; past it, any word."""
_LABEL_WORDS = 5

Reason = Literal["punctuation", "client", "idle", "length"]


@dataclass(frozen=True, slots=True)
class Read:
    """One step of the source: a word, the end of the segment, or both at once."""

    word: str | None
    end: Reason | None = None


class Segmenter:
    def __init__(
        self,
        mode: Segmentation,
        max_words: int,
        count_pieces: Callable[[str], int],
        takes_orders: bool = False,
    ) -> None:
        self._auto, self._max_words, self._count_pieces = mode == "auto", max_words, count_pieces
        self._takes_orders = takes_orders
        self._words: list[str] = []
        self._pieces = self._unpunctuated = 0
        self._ending = Ending.NONE

    def add(self, word: str, end: Reason | None = None) -> list[Read]:
        reason = self._reason_before(word) if self._auto else None
        reads = self.end(reason) if reason else []
        self._words.append(word)
        self._pieces += self._count_pieces(word)
        self._unpunctuated = self._unpunctuated + 1 if word[-1].isalnum() else 0
        end = end or self._reason_after(word)
        if end:
            self._reset()
        return [*reads, Read(word, end)]

    def end(self, reason: Reason) -> list[Read]:
        """End the open segment, if there is one."""
        reads = [Read(None, reason)] if self._words else []
        self._reset()
        return reads

    def branch(self) -> "Segmenter":
        twin = copy.copy(self)
        twin._words = self._words.copy()
        return twin

    def split(self, words: Sequence[str]) -> Iterator[list[Read]]:
        """The reads of each segment of a finished text."""
        reads: list[Read] = []
        for count, word in enumerate(words, 1):
            for read in self.add(word, "client" if count == len(words) else None):
                reads.append(read)
                if read.end:
                    yield reads
                    reads = []

    def _reason_before(self, word: str) -> Reason | None:
        if self._ending.confirmed_by(word) or word.startswith(">>"):  # The latter is a new speaker.
            return "punctuation"
        return "length" if self._unpunctuated in UNPUNCTUATED_WORDS and starts_clause(word) else None

    def _reason_after(self, word: str) -> Reason | None:
        if self._auto:
            self._ending = ending_of(word)
            if self._ending is Ending.CLEAR or self._ends_instruction():
                return "punctuation"
            if self._unpunctuated >= UNPUNCTUATED_WORDS.stop:
                return "length"
        return "length" if len(self._words) >= self._max_words or self._pieces >= MAX_PIECES else None

    def _ends_instruction(self) -> bool:
        """A model that takes task prefixes would obey "summarize:" if text followed it."""
        words = self._words
        return (
            self._takes_orders
            and len(words) <= _LABEL_WORDS
            and words[0][0].islower()
            and words[-1][-1] == ":"
        )

    def _reset(self) -> None:
        self._words = []
        self._pieces = self._unpunctuated = 0
        self._ending = Ending.NONE
