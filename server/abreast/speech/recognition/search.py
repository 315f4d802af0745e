"""Beam search for the text that follows the committed words.

A decoder call spends its time fetching the weights, so the search saves calls rather than rows. The first
call runs the whole of the last guess, and each later one extends all hypotheses, whatever their lengths.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from abreast.scheduling.tasks import Call, Steps
from abreast.speech.recognition.recognizer import Recognizer
from abreast_models.families.whisper.features import Floats
from abreast_models.families.whisper.network import Branch, Decode, Predictions, State
from abreast_models.families.whisper.vocabulary import Mask

_BEAM = 4
_SPREAD = 3.0
"""A hypothesis is dropped once its score is so far under the best of its length."""
_REWARD = 0.3
"""A score is a log probability, plus this for each piece: the likeliest text often leaves words out."""
_SLACK = 0.5
"""A hypothesis is dropped once its score is so far under that of a text that has ended."""
_LONGEST_PHRASE = 32
_FEWEST_ROUNDS, _FEWEST_PIECES = 3, 12
"""People say "no, no, no" and "zero zero zero zero", so a short phrase needs more rounds to be a loop."""


class Horizon(NamedTuple):
    """The last frames of a sound that will go on. A word there is cut off, and not worth a call."""

    first: int
    """Where attention is counted from."""
    frame: int

    def is_reached(self, attention: Floats) -> bool:
        return bool(attention[self.frame - self.first :].sum() > attention.sum() / 2)


class Found(NamedTuple):
    pieces: list[int]
    probabilities: list[float]
    slots: list[int]
    """Those of the fixed text, and of the pieces."""
    queries: Floats
    """Those of the fixed text's predictions, and of the one after each piece."""
    has_looped: bool


@dataclass(eq=False, slots=True)
class _Candidate:
    pieces: list[int]
    probabilities: list[float]
    score: float
    slots: list[int]
    """Until it has been run, this and `queries` lack those of its last piece."""
    queries: list[Floats]
    following: "list[_Candidate] | None" = None
    """None until it has been run."""

    def with_piece(self, piece: int, probability: float) -> "_Candidate":
        pieces, probabilities = [*self.pieces, piece], [*self.probabilities, probability]
        score = self.score + math.log(probability) + _REWARD
        return _Candidate(pieces, probabilities, score, self.slots, self.queries)


class Search:
    def __init__(
        self, recognizer: Recognizer, state: State, committed: list[int], limit: int, horizon: Horizon | None
    ) -> None:
        """At most `limit` pieces may follow the `committed` ones."""
        self._recognizer, self._state, self._committed, self._limit = recognizer, state, committed, limit
        self._horizon = horizon
        self._best, self._best_score = _Candidate([], [], 0, [], []), -math.inf
        """Of those that have ended."""

    def run(self, fixed: Branch, draft: list[int]) -> Steps[Found]:
        """The last of `fixed`'s predictions is that of the first new piece."""
        beam, waiting = self._advance([(yield from self._follow(fixed, draft[: self._limit]))])
        while waiting:
            slots = self._state.new_slots(len(waiting))
            branches = [
                Branch([*each.slots, slot], each.pieces[-1:], [Mask.TEXT])
                for each, slot in zip(waiting, slots, strict=True)
            ]
            found = yield self._decode(branches)
            for row, each in enumerate(waiting):
                self._extend(each, slots[row], found, row)
            beam, waiting = self._advance(beam)
        best = self._best
        echoed = looping_pieces(self._committed + best.pieces)
        count = max(len(best.pieces) - echoed, 0)
        slots, queries = best.slots[: len(fixed.slots) + count], best.queries[: len(fixed.masks) + count]
        return Found(best.pieces[:count], best.probabilities[:count], slots, np.stack(queries), echoed > 0)

    def _follow(self, fixed: Branch, draft: list[int]) -> Steps[_Candidate]:
        """Run the fixed text and the draft. Returns the empty hypothesis, from which all others follow."""
        slots = fixed.slots + self._state.new_slots(len(draft))
        branch = Branch(slots, [*fixed.pieces, *draft], [*fixed.masks, *[Mask.TEXT] * len(draft)])
        found: Predictions = yield self._decode([branch])
        known = len(fixed.masks) - 1
        empty = drafted = _Candidate([], [], 0, fixed.slots[:-1], list(found.queries[:known]))
        for row, piece in enumerate([*draft, None], known):
            following = self._extend(drafted, slots[len(drafted.slots)], found, row)
            if not (same := [each for each in following if each.pieces[-1] == piece]):
                break
            drafted = same[0]
        return empty

    def _decode(self, branches: list[Branch]) -> Call:
        return self._recognizer.decode(
            Decode(self._state, branches, self._horizon.first if self._horizon else None)
        )

    def _advance(self, beam: list[_Candidate]) -> tuple[list[_Candidate], list[_Candidate]]:
        """Search through what has been run. Returns the first beam that needs more, and all that do."""
        first, waiting = beam, list[_Candidate]()
        while beam:
            first = first if waiting else beam
            waiting += [
                each for each in beam if each.following is None and each.score > self._best_score - _SLACK
            ]
            longer = [each for shorter in beam for each in shorter.following or ()]
            longer.sort(key=attrgetter("score"), reverse=True)
            beam = [each for each in longer[:_BEAM] if each.score > longer[0].score - _SPREAD]
        return first, waiting

    def _extend(self, hypothesis: _Candidate, slot: int, found: Predictions, row: int) -> list[_Candidate]:
        end, probabilities = self._recognizer.vocabulary.special.end, found.probabilities[row]
        hypothesis.slots = [*hypothesis.slots, slot]
        hypothesis.queries = [*hypothesis.queries, found.queries[row]]
        if len(hypothesis.pieces) >= self._limit or looping_pieces(self._committed + hypothesis.pieces):
            likely = [end]
        else:
            near = np.flatnonzero(probabilities >= probabilities.max() * math.exp(-_SPREAD))
            likely = near[np.argsort(-probabilities[near], kind="stable")[:_BEAM]].tolist()
        score = hypothesis.score + math.log(max(float(probabilities[end]), 1e-30))
        if self._horizon and found.attention is not None and self._horizon.is_reached(found.attention[row]):
            likely, score = [end], hypothesis.score
        if end in likely and score > self._best_score:
            self._best, self._best_score = hypothesis, score
        hypothesis.following = [hypothesis.with_piece(x, float(probabilities[x])) for x in likely if x != end]
        return hypothesis.following


def looping_pieces(pieces: Sequence[int]) -> int:
    """If they end in a loop, how many pieces follow its first round; otherwise 0."""
    for length in range(1, min(_LONGEST_PHRASE, len(pieces) // _FEWEST_ROUNDS) + 1):
        echoed = max(_FEWEST_ROUNDS * length, _FEWEST_PIECES) - length
        if pieces[-1] == pieces[-1 - length] and pieces[-echoed:] == pieces[-echoed - length : -length]:
            return echoed
    return 0
