"""Shortlists: the pieces that a target language uses, which are a third of a multilingual vocabulary."""

import base64
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from abreast_models.checkpoint import Checkpoint
from abreast_models.config import Record
from abreast_models.errors import ModelError
from abreast_models.storage import read_versioned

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


def shortlists_for(model: Checkpoint, wanted: bool | Path) -> Shortlists | None:
    """For the model's languages: those in a file, or else any that ship for its tokenizer."""
    if not wanted:
        return None
    stored = read_shortlists(SHIPPED if wanted is True else wanted)
    targets = [pair.target for pair in model.config.task.pairs]
    fitting = {each: stored.languages[each] for each in targets if each in stored.languages}
    if stored.tokenizer == model.tokenizer.checksum and fitting:
        return Shortlists(tokenizer=stored.tokenizer, languages=fitting)
    if wanted is True:
        return None
    unwritten = f"{', '.join(stored.languages)}, which the model does not write"
    raise ModelError(f"the shortlists in {wanted} are for {'another tokenizer' if fitting else unwritten}")
