"""A segment's source so far."""

from collections.abc import Sequence
from typing import NamedTuple

from abreast.engine.plan import Plan
from abreast.text.repeats import bare
from abreast_models.runtime import Choices

# The output cap, in pieces.
PIECES_PER_SOURCE_PIECE = 3
SPARE_PIECES = 8
MAX_PIECES = 640
"""The most that the encoder is given, whatever stand-ins have done to a segment's length."""


class Step(NamedTuple):
    """What the encoder takes at once."""

    word: str
    pieces: list[int]
    is_last: bool = False


class Source:
    """Its length counts words, or pieces where an evaluation makes them the unit."""

    def __init__(self, plan: Plan, future: Sequence[str] = ()) -> None:
        """`future` is all of the segment's words, for a model that cheats by seeing them."""
        self._vocabulary, self._unit = plan.model.vocabulary, plan.unit
        self._prefix = self._vocabulary.tokenizer.encode_prefix(plan.pair.prefix)
        self._future = [step.pieces for step in self.steps(future, is_last=False)]
        self._starts: list[int] = []
        self.bare_words: list[str] = []
        self.longest_word = 0
        self.pieces = self._prefix.copy()
        """What the encoder reads: the task prefix, the words, and end-of-sentence once finished."""
        self.output_cap = SPARE_PIECES
        self.finished = False
        self._shortlist = self._vocabulary.shortlists.get(plan.pair.target)
        self.choices = Choices(plan.pair.target, ()) if self._shortlist else None
        """The pieces that may be written: the language's shortlist, and any of the source's."""

    @property
    def length(self) -> int:
        return len(self._starts)

    def steps(self, words: Sequence[str], is_last: bool) -> list[Step]:
        """What to `extend` by. The end comes with the last word, or alone if there is none."""
        steps = [Step(word, self._vocabulary.encode_word(word)) for word in words]
        if self._unit == "piece":
            steps = [Step("", [piece]) for step in steps for piece in step.pieces]
        if is_last:
            steps.append((steps.pop() if steps else Step("", []))._replace(is_last=True))
        return steps

    def extend(self, step: Step) -> None:
        if step.pieces and len(self.pieces) + len(step.pieces) < MAX_PIECES:
            # The prefix counts as part of the first word, and end-of-sentence as part of the last.
            self._starts.append(len(self.pieces) if self._starts else 0)
            self.pieces += step.pieces
            self._allow(step)
            self.bare_words.append(bare(step.word))
            self.longest_word = max(self.longest_word, len(step.pieces))
            self.output_cap += PIECES_PER_SOURCE_PIECE * len(step.pieces)
        if step.is_last:
            self.pieces.append(self._vocabulary.end)
            self.finished = True

    def _allow(self, step: Step) -> None:
        if self.choices and self._shortlist:
            # German borrows English nouns, and gives them a capital.
            capitalized = self._vocabulary.tokenizer.encode(step.word.capitalize())
            extras = {*self.choices.extras, *step.pieces, *capitalized} - self._shortlist
            self.choices = self.choices._replace(extras=sorted(extras))

    def window_start(self, revise: int) -> int:
        """Where the newest word and the `revise` before it begin. Earlier states never change again."""
        return self._starts[max(0, self.length - 1 - revise)]

    def suffix(self) -> list[int]:
        """The paper's equation 3: as many words as have been read, but from the sentence's end."""
        last_words = [piece for pieces in self._future[-self.length :] for piece in pieces]
        return [*self._prefix, *last_words, self._vocabulary.end]
