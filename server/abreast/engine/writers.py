"""The two ways of choosing a translation's words: one at a time, or all at once by beam search."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from abreast.engine.beam import beam_search
from abreast.engine.fusion import FusedModels
from abreast.engine.plan import Plan
from abreast.engine.policy import Adaptive
from abreast.engine.scheduler import Steps
from abreast.engine.source import Source
from abreast.engine.vocabulary import Allowed
from abreast.text.repeats import bare, is_looping

_LONGEST_WORD = 24
"""In pieces, unless the source has a longer one. It stops a loop inside a word."""
_MOST_ESCAPES = 2
_LONGEST_GUESS = 5

Commit = Callable[[list[int]], None]
"""Takes a word's pieces."""


class Writer(ABC):
    def __init__(
        self, plan: Plan, source: Source, commit: Commit, digits_allowed: Callable[[], bool]
    ) -> None:
        self.models = FusedModels(plan, source, digits_allowed)
        self._plan, self._source, self._commit = plan, source, commit
        self._vocabulary = plan.model.vocabulary
        self.target = [self._vocabulary.start]
        self.written: list[str] = []
        """What the policy counts, `bare`."""
        self._likely: list[int] = []
        """How the next word would begin if nothing more were read. One call can check all of that."""
        self.can_look_ahead = False

    def should_read(self, ahead: int = 0) -> bool:
        source = self._source
        return not source.finished and self._plan.policy.should_read(source.length, len(self.written) + ahead)

    @abstractmethod
    def write(self) -> Steps[None]:
        """Commit all that the policy allows. While the source is open, end-of-sentence means "read"."""

    def look_ahead(self) -> Steps[None]:
        """Guess one more piece of the next word, while its source has yet to come."""
        vocabulary, likely = self._vocabulary, self._likely
        piece = yield from self.models.guess([*self.target, *likely], vocabulary.allowed_after(likely[-1]))
        self.can_look_ahead = not vocabulary.is_boundary[piece] and len(likely) < _LONGEST_GUESS
        if self.can_look_ahead:
            likely.append(piece)

    def adopt(self, words: list[str]) -> None:
        """Go on as if it had written these words."""
        self.target += self._vocabulary.tokenizer.encode_target(" ".join(words))[: self._source.output_cap]
        self.written += map(bare, words)

    def _tolerance(self, ahead: int = 0) -> float:
        """How much doubt a word may have and yet be written."""
        source, policy = self._source, self._plan.policy
        if source.finished or not isinstance(policy, Adaptive):
            return math.inf
        return policy.tolerance(source.length, len(self.written) + ahead)

    def _choose(
        self, allowed: Allowed, tolerance: float, any_boundary: bool = False, likely: Sequence[int] = ()
    ) -> Steps[int]:
        if len(self.target) > self._source.output_cap:
            return self._vocabulary.end
        return (yield from self.models.choose(self.target, allowed, any_boundary, likely, tolerance))

    def _accept(self, word: list[int]) -> bool:
        """Commit a word, unless it continues a loop."""
        written = [*self.written, bare(self._vocabulary.tokenizer.decode(word))]
        if is_looping(written, self._source.bare_words):
            return False
        self.written = written
        self._commit(word)
        return True


class WordWriter(Writer):
    _escapes = 0

    def write(self) -> Steps[None]:
        # This repeats the step that showed the last word complete, now with more of the source.
        likely, self._likely, self.can_look_ahead = self._likely, [], False
        allowed = Allowed.WORD_OR_END if self.written else Allowed.WORD
        piece = yield from self._choose(allowed, self._tolerance(), likely=likely)
        while piece != self._vocabulary.end:
            start, read_next = len(self.target), self.should_read(ahead=1)
            boundary = yield from self._spell_word(piece, read_next)
            if boundary is None:
                self._likely, self.can_look_ahead = self.target[start : start + _LONGEST_GUESS], True
                del self.target[start:]
                return
            if not self._accept(self.target[start:]):
                del self.target[start:]
                piece = yield from self._escape(piece)
            elif read_next:
                if boundary != self._vocabulary.end:
                    self._likely, self.can_look_ahead = [boundary], True
                return
            else:
                piece = boundary

    def _spell_word(self, piece: int, read_next: bool) -> Steps[int | None]:
        """Add the word that `piece` starts to the target.

        Returns the boundary that completed it, or None as soon as it is too doubtful to be written yet.
        """
        vocabulary, start, doubt = self._vocabulary, len(self.target), 0.0
        while True:
            self.target.append(piece)
            if (doubt := doubt + self.models.doubt) > self._tolerance():
                return None
            endless = len(self.target) - start >= max(_LONGEST_WORD, self._source.longest_word)
            allowed = Allowed.WORD_OR_END if endless else vocabulary.allowed_after(piece)
            goes_on = allowed is Allowed.CONTINUATION
            tolerance = math.inf if goes_on else self._tolerance(ahead=1)
            piece = yield from self._choose(allowed, tolerance, any_boundary=read_next and not goes_on)
            if piece == vocabulary.end or (vocabulary.is_boundary[piece] and not goes_on):
                return piece

    def _escape(self, looping: int) -> Steps[int]:
        """Leave a loop: wait for more source, or take the next best word while some is untranslated."""
        source = self._source
        if not source.finished or len(self.written) >= source.length or self._escapes >= _MOST_ESCAPES:
            return self._vocabulary.end
        self._escapes += 1
        probabilities = yield from self.models.probabilities(self.target, Allowed.WORD_OR_END)
        probabilities[looping] = 0
        return int(np.argmax(probabilities))


class BeamWriter(Writer):
    def write(self) -> Steps[None]:
        if self.written:  # A whole translation was adopted.
            return
        self.target = yield from beam_search(
            self.models, self._vocabulary, self._plan.beam, self._source.output_cap
        )
        starts = [at for at, piece in enumerate(self.target) if at and self._vocabulary.is_boundary[piece]]
        for start, end in zip(starts, [*starts[1:], None], strict=True):
            if not self._accept(self.target[start:end]):
                return


def make_writer(plan: Plan, source: Source, commit: Commit, digits_allowed: Callable[[], bool]) -> Writer:
    kind = BeamWriter if plan.beam > 1 else WordWriter
    return kind(plan, source, commit, digits_allowed)
