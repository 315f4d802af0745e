"""Read/write policies: when to wait for another source word, and when to write a target word."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol


class Policy(Protocol):
    def should_read(self, read: int, written: int) -> bool:
        """Asked, while the source is open, with the segment's counts of source and target words."""


@dataclass(frozen=True)
class WaitK:
    """Target word t is written after k + t - 1 source words (Ma et al., 2019)."""

    k: int

    def should_read(self, read: int, written: int) -> bool:
        return read < self.k + written


class WholeSentence:
    def should_read(self, read: int, written: int) -> bool:
        return True


POLICIES: dict[str, Callable[[int], Policy]] = {"wait-k": WaitK}
"""What the `policy` option may name, each made from `k`."""
