"""A segment's source so far, and the encoder's revision window over it."""

from collections import deque

from abreast.engine.model import Plan
from abreast.text.segmenter import Read


class Source:
    def __init__(self, plan: Plan) -> None:
        self._vocabulary, self._revise = plan.model.vocabulary, plan.revise
        self.words: list[str] = []
        self.pieces = self._vocabulary.tokenizer.encode(plan.pair.prefix)
        """What the encoder reads: the task prefix, the words, and end-of-sentence once finished."""
        self.word_pieces = 0
        self.unknown_spans: deque[str] = deque()
        """Characters outside the vocabulary, for the translation to copy."""
        self.finished = False
        self._word_starts: list[int] = []

    def add(self, read: Read) -> None:
        if read.word is not None:
            pieces = self._vocabulary.encode_word(read.word)
            # The prefix counts as part of the first word, and end-of-sentence as part of the last.
            self._word_starts.append(len(self.pieces) if self.words else 0)
            self.words.append(read.word)
            self.pieces += pieces
            self.word_pieces += len(pieces)
            if self._vocabulary.tokenizer.unknown in pieces:
                self.unknown_spans += self._vocabulary.tokenizer.unknown_spans(read.word)
        if read.end:
            self.pieces.append(self._vocabulary.end)
            self.finished = True

    @property
    def window_start(self) -> int:
        """The first piece to encode after a read. The states before it never change again."""
        if self._revise is None:
            return 0
        return self._word_starts[max(0, len(self.words) - 1 - self._revise)]

    @property
    def window_is_full(self) -> bool:
        """Whether the next word would freeze one. Until then, encoding can wait for the first write."""
        return self._revise is not None and len(self.words) > self._revise
