"""How pieces make up words, and which pieces may come next."""

import re
from enum import IntEnum
from functools import cached_property

import numpy as np

from abreast.text.words import Attached, UnspacedWords
from abreast_models import Bundle
from abreast_models.tokenizer import UNSPACED, WORD_START, starts_word

MAX_WORD_PIECES = 128
_DIGIT = re.compile(r"^(?!<0x..>$).*[0-9]|<0x3[0-9]>")


class Allowed(IntEnum):
    """The pieces that a step chooses among."""

    ANY = 0
    WORD = 1
    """Pieces that start a word: a translation's first step, which may not end it."""
    WORD_OR_END = 2
    CONTINUATION = 3
    """After a piece that is only a space."""


_KINDS = len(Allowed)


class Vocabulary:
    def __init__(self, bundle: Bundle) -> None:
        self.tokenizer = bundle.tokenizer
        self.start, self.end = bundle.manifest.task.start_piece, bundle.manifest.task.end_piece
        self.ellipsis = [
            piece for piece in self.tokenizer.encode_attached("...") if piece != self.tokenizer.unknown
        ]
        # Models have more outputs than pieces. The extra ones, T5's sentinels among them, are not text.
        outputs = self.size = bundle.manifest.vocabulary_size
        # Or they have fewer, where the last pieces are for the source alone.
        spellings = self.tokenizer.spellings[:outputs] + [None] * (outputs - self.tokenizer.size)
        self._space = spellings.index(WORD_START) if WORD_START in spellings else None

        starts = np.array([starts_word(each) for each in spellings])
        boundaries = starts.copy()
        boundaries[self.end] = True
        self.is_boundary: list[bool] = boundaries.tolist()
        """Whether each piece shows that the word before it is complete."""
        continues_word = np.array([each is not None for each in spellings]) & ~boundaries
        unspaced = np.array([bool(UNSPACED.match(each or "")) for each in spellings])
        masks = {
            Allowed.ANY: boundaries | continues_word,
            Allowed.WORD: starts,
            Allowed.WORD_OR_END: boundaries,
            Allowed.CONTINUATION: continues_word | unspaced,
        }
        with_digits = np.stack([masks[allowed] for allowed in Allowed])
        # What the vocabulary lacks reaches the model as stand-ins, so it has no use for the unknown piece.
        with_digits[:, self.tokenizer.unknown] = False
        has_digit = np.array([bool(each and _DIGIT.search(each)) for each in spellings])
        self.masks = np.concatenate([with_digits, with_digits & ~has_digit])
        self.shortlists = {
            language: frozenset(pieces.tolist()) for language, pieces in bundle.shortlists.items()
        }

    @cached_property
    def unspaced_words(self) -> UnspacedWords:
        return UnspacedWords(self.tokenizer.spellings)

    def mask(self, allowed: Allowed, digits: bool) -> int:
        """A row of `masks`."""
        return allowed if digits else allowed + _KINDS

    def encode_word(self, word: str) -> list[int]:
        """At least one piece, even for invisible characters, and at most `MAX_WORD_PIECES`."""
        encode = self.tokenizer.encode_attached if isinstance(word, Attached) else self.tokenizer.encode
        return encode(word)[:MAX_WORD_PIECES] or [self.tokenizer.unknown]

    def is_attached(self, first_piece: int) -> bool:
        return bool(UNSPACED.match(self.tokenizer.spellings[first_piece] or ""))

    def allowed_after(self, piece: int) -> Allowed:
        return Allowed.CONTINUATION if piece == self._space else Allowed.ANY
