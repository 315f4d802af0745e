"""Read/write policies: when to wait for another source word, and when to write a target word."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

# The adaptive policy's, tuned on TED tst2013.
_TOLERANCE = 0.088
_GROWTH_A_WORD = 1.35
_MOST_WORDS_EARLY = 6
_MOST_WORDS_LATE = 6


class Policy(Protocol):
    """It is asked only while the source is open, and also about words that may never be written."""

    def should_read(self, read: int, written: int) -> bool:
        """Whether to wait without trying a word, given the segment's counts of source and target words."""


@runtime_checkable
class DoubtPolicy(Policy, Protocol):
    """A policy that also sees how much the model doubts the word that it tries."""

    def is_too_doubtful(self, read: int, written: int, doubt: float) -> bool:
        """Whether to drop the word and wait. Asked after each piece, with the sum of their doubts so far."""


@dataclass(frozen=True)
class WaitK:
    """Target word t is written after k + t - 1 source words (Ma et al., 2019)."""

    k: int

    def should_read(self, read: int, written: int) -> bool:
        return read < self.k + written


@dataclass(frozen=True)
class Adaptive:
    """Writes a word once the model doubts little that more source would change it.

    The further it is behind, the more doubt it puts up with, so that k sets its mean lag.
    """

    k: int

    def should_read(self, read: int, written: int) -> bool:
        return read - written < max(1, self.k - _MOST_WORDS_EARLY)

    def is_too_doubtful(self, read: int, written: int, doubt: float) -> bool:
        return doubt > self.tolerance(read, written)

    def tolerance(self, read: int, written: int) -> float:
        late = read - written - self.k
        return math.inf if late >= _MOST_WORDS_LATE else _TOLERANCE / math.sqrt(self.k) * _GROWTH_A_WORD**late


class WholeSentence:
    def should_read(self, read: int, written: int) -> bool:
        return True


POLICIES: dict[str, Callable[[int], Policy]] = {"wait-k": WaitK, "adaptive": Adaptive}
"""What the `policy` option may name, each made from `k`."""
