"""SentencePiece, one word at a time."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from sentencepiece import SentencePieceProcessor

from abreast_models.errors import ModelError

TOKENIZER_FILE = "tokenizer.model"
WORD_START = "▁"


class Tokenizer:
    """Text that looks like a special piece, such as `</s>`, is encoded as the characters it is."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._processor = SentencePieceProcessor()
        self._processor.LoadFromSerializedProto(serialized)
        self.size: int = self._processor.vocab_size()
        self.unknown: int = self._processor.unk_id()

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            return cls(path.read_bytes())
        except OSError as error:
            raise ModelError(f"cannot read {path}: {error.strerror}") from error
        except RuntimeError as error:
            raise ModelError(f"{path} is damaged: it is not a SentencePiece model") from error

    def save(self, path: Path) -> None:
        path.write_bytes(self.serialized)

    def encode(self, text: str) -> list[int]:
        pieces: list[int] = self._processor.encode(text)
        return pieces

    def unknown_spans(self, text: str) -> list[str]:
        """The characters behind each unknown piece of `encode(text)`."""
        spellings = self._processor.encode(text, out_type=str)
        return [
            span for span, piece in zip(spellings, self.encode(text), strict=True) if piece == self.unknown
        ]

    def decode_word(self, pieces: Sequence[int], unknown_spans: deque[str]) -> str:
        """Spell a word. Each unknown piece takes the next of `unknown_spans`, or vanishes."""
        text, known = "", list[int]()
        for piece in pieces:
            if piece == self.unknown:
                text += self._processor.decode(known) + (unknown_spans.popleft() if unknown_spans else "")
                known = []
            else:
                known.append(piece)
        return "".join((text + self._processor.decode(known)).split())

    def spellings(self) -> list[str | None]:
        """Each piece as the vocabulary spells it; None for control pieces, which are not text."""
        pieces = list(range(self.size))
        processor = self._processor
        return [
            None if control else spelling
            for spelling, control in zip(
                processor.id_to_piece(pieces), processor.is_control(pieces), strict=True
            )
        ]
