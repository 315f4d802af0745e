"""Finds where the decoder has started to repeat itself."""

from collections.abc import Sequence

_LONGEST_PHRASE = 32
_FEWEST_ROUNDS, _FEWEST_PIECES = 3, 12
"""People say "no, no, no" and "zero zero zero zero", so a short phrase needs more rounds to be a loop."""


def looping_pieces(pieces: Sequence[int]) -> int:
    """If they end in a loop, how many pieces follow its first round; otherwise 0."""
    for length in range(1, min(_LONGEST_PHRASE, len(pieces) // _FEWEST_ROUNDS) + 1):
        echoed = max(_FEWEST_ROUNDS * length, _FEWEST_PIECES) - length
        if pieces[-1] == pieces[-1 - length] and pieces[-echoed:] == pieces[-echoed - length : -length]:
            return echoed
    return 0
