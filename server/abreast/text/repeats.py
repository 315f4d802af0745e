"""Tells a model's loop from a speaker's repetition."""

from collections.abc import Sequence

_LONGEST_PHRASE = 12
_ALWAYS_ALLOWED = 2
"""A language may double a word where the source does not: "die, die", "nous nous"."""


def bare(word: str) -> str:
    return "".join(filter(str.isalnum, word)).lower() or word


class LoopGuard:
    """Follows one segment, whose `source` list grows."""

    def __init__(self, source: list[str]) -> None:
        self._source = source
        self._read: list[str] = []
        self.written: list[str] = []

    def accept(self, word: str) -> bool:
        """Note the next target word, unless it continues a loop."""
        self._read += map(bare, self._source[len(self._read) :])
        written = [*self.written, bare(word)]
        if is_looping(written, self._read):
            return False
        self.written = written
        return True


def is_looping(target: Sequence[str], source: Sequence[str]) -> bool:
    """Whether `target` ends with a phrase said more times in a row than any in `source`. Both are `bare`."""
    if not target or target[-1] not in target[-1 - _LONGEST_PHRASE : -1]:
        return False
    if (times := _times_at(target, len(target))) <= _ALWAYS_ALLOWED:
        return False
    return all(times > _times_at(source, end) for end in range(1, len(source) + 1))


def _times_at(words: Sequence[str], end: int) -> int:
    """How many times in a row a phrase has been said, or begun, just before `end`."""
    most = 1
    for length in range(1, min(_LONGEST_PHRASE, end - 1) + 1):
        echoed = 0
        while echoed + length < end and words[end - 1 - echoed] == words[end - 1 - echoed - length]:
            echoed += 1
        # A third round counts from its second word: its first may well begin something else.
        most = max(most, 1 + echoed // length + (echoed > length and echoed % length >= 2))
    return most
