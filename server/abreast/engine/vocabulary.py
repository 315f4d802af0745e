"""How pieces make up words, and which pieces may come next."""

from enum import IntEnum

import numpy as np

from abreast_models import Bundle
from abreast_models.tokenizer import WORD_START

MAX_WORD_PIECES = 128


class Allowed(IntEnum):
    """The pieces that a step chooses among. Each value is a row of `Vocabulary.masks`."""

    ANY = 0
    WORD = 1
    """Pieces that start a word: a translation's first step, which may not end it."""
    WORD_OR_END = 2
    CONTINUATION = 3
    """After a piece that is only a space."""


class Vocabulary:
    def __init__(self, bundle: Bundle) -> None:
        self.tokenizer = bundle.tokenizer
        self.start, self.end = bundle.manifest.task.start_piece, bundle.manifest.task.end_piece
        # Models have more outputs than pieces. The extra ones, T5's sentinels among them, are not text.
        spellings = self.tokenizer.spellings + [None] * (
            bundle.manifest.vocabulary_size - self.tokenizer.size
        )
        self._space = spellings.index(WORD_START) if WORD_START in spellings else None

        starts_word = np.array([bool(each and each.startswith(WORD_START)) for each in spellings])
        self.is_boundary = starts_word.copy()
        """Whether each piece shows that the word before it is complete."""
        self.is_boundary[self.end] = True
        continues_word = np.array([each is not None for each in spellings]) & ~self.is_boundary
        masks = {
            Allowed.ANY: self.is_boundary | continues_word,
            Allowed.WORD: starts_word,
            Allowed.WORD_OR_END: self.is_boundary,
            Allowed.CONTINUATION: continues_word,
        }
        self.masks = np.stack([masks[allowed] for allowed in Allowed])

    def encode_word(self, word: str) -> list[int]:
        """At least one piece, even for invisible characters, and at most `MAX_WORD_PIECES`."""
        return self.tokenizer.encode(word)[:MAX_WORD_PIECES] or [self.tokenizer.unknown]

    def allowed_after(self, piece: int) -> Allowed:
        return Allowed.CONTINUATION if piece == self._space else Allowed.ANY
