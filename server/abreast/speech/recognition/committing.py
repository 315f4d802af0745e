"""The rule for how many of the guessed words are safe to commit."""

from collections.abc import Callable, Sequence
from itertools import takewhile

from abreast.speech.recognition.transcript import Guessed

Rule = Callable[[Sequence[Guessed], Sequence[Guessed], int], int]
"""From the guess, what was left of the one before, and the frame where the margin starts, to a count."""


def attention_rule(guess: Sequence[Guessed], previous: Sequence[Guessed], deadline: int) -> int:
    """A word is safe if cross-attention puts its end before the margin.

    The last word always waits, because its punctuation depends on what follows it.
    """
    return sum(1 for _ in takewhile(lambda word: word.end <= deadline, guess[:-1]))
