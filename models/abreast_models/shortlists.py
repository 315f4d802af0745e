"""Shortlists: the pieces that a target language uses, which are a third of a multilingual vocabulary."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from abreast_models.config import Record
from abreast_models.storage import read_versioned
from abreast_models.tokenizer import Tokenizer

SHORTLISTS_FILE = "shortlists.json"
SHIPPED = Path(__file__).with_name(SHORTLISTS_FILE)
EXTRA_PIECES = 32
"""Room in each row for pieces from outside its shortlist: those of its source."""

Pieces = NDArray[np.intp]


class Shortlists(Record):
    format_version: Literal[1] = 1
    tokenizer: str
    """The checksum of the one whose pieces these are."""
    languages: dict[str, str]
    """A bit for each piece, in Base64."""

    def pieces(self, language: str) -> Pieces:
        return np.flatnonzero(
            np.unpackbits(np.frombuffer(base64.b64decode(self.languages[language]), np.uint8))
        )

    def including(self, language: str, is_listed: NDArray[np.bool_]) -> "Shortlists":
        bits = base64.b64encode(np.packbits(is_listed).tobytes()).decode()
        return Shortlists(tokenizer=self.tokenizer, languages=self.languages | {language: bits})


def read_shortlists(path: Path) -> Shortlists:
    return read_versioned(path, Shortlists, 1)


def shipped_shortlists(tokenizer: Tokenizer, targets: Sequence[str]) -> Shortlists:
    """Those that ship for this tokenizer and these languages, which may be none."""
    shipped = read_shortlists(SHIPPED)
    fitting = shipped.languages if shipped.tokenizer == tokenizer.checksum else {}
    return Shortlists(
        tokenizer=tokenizer.checksum, languages={each: fitting[each] for each in targets if each in fitting}
    )
