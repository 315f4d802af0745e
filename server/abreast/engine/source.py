"""A segment's source so far."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from abreast.engine.plan import Plan
from abreast.text.segmenter import Read


class Step(NamedTuple):
    """What the encoder takes at once."""

    pieces: list[int]
    is_last: bool


class Source:
    """Its length counts words, or pieces where an evaluation makes them the unit."""

    def __init__(self, plan: Plan, future: Sequence[Read] = ()) -> None:
        """`future` is all of the segment's reads, for a model that cheats by seeing them."""
        self._vocabulary, self._unit = plan.model.vocabulary, plan.unit
        self._prefix = self._vocabulary.tokenizer.encode_prefix(plan.pair.prefix)
        self._future = [step.pieces for read in future for step in self._steps(read) if step.pieces]
        self._starts: list[int] = []
        self.words: list[str] = []
        self.pieces = self._prefix.copy()
        """What the encoder reads: the task prefix, the words, and end-of-sentence once finished."""
        self.text_pieces = 0
        self.unknown_spans: deque[str] = deque()
        """Characters outside the vocabulary, for the translation to copy."""
        self.finished = False

    @property
    def length(self) -> int:
        return len(self._starts)

    def take(self, read: Read) -> list[Step]:
        """Note a read's word, and return the steps to `extend` by."""
        steps, tokenizer = self._steps(read), self._vocabulary.tokenizer
        if read.word is not None:
            self.words.append(read.word)
            if any(tokenizer.unknown in step.pieces for step in steps):
                self.unknown_spans += tokenizer.unknown_spans(read.word)
        return steps

    def extend(self, step: Step) -> None:
        if step.pieces:
            # The prefix counts as part of the first word, and end-of-sentence as part of the last.
            self._starts.append(len(self.pieces) if self._starts else 0)
            self.pieces += step.pieces
            self.text_pieces += len(step.pieces)
        if step.is_last:
            self.pieces.append(self._vocabulary.end)
            self.finished = True

    def window_start(self, revise: int) -> int:
        """Where the newest word and the `revise` before it begin. Earlier states never change again."""
        return self._starts[max(0, self.length - 1 - revise)]

    def suffix(self) -> list[int]:
        """The paper's equation 3: as many words as have been read, but from the sentence's end."""
        last_words = [piece for pieces in self._future[-self.length :] for piece in pieces]
        return [*self._prefix, *last_words, self._vocabulary.end]

    def _steps(self, read: Read) -> list[Step]:
        pieces = [] if read.word is None else self._vocabulary.encode_word(read.word)
        groups = [[piece] for piece in pieces] if self._unit == "piece" and pieces else [pieces]
        return [Step(group, bool(read.end) and count == len(groups)) for count, group in enumerate(groups, 1)]
