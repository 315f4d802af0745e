"""The stored form of a recognizer: its graphs, weights, tokenizer and encoded silence, and their manifest."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from abreast_models.bundle import FileName
from abreast_models.config import Architecture, Precision, Record
from abreast_models.errors import ModelError
from abreast_models.storage import read_versioned, sha256

FORMAT_VERSION: Final = 1
MANIFEST_FILE = "recognizer.json"
SILENCE_FILE = "silence.safetensors"
TOKENIZER_FILE = "tokenizer.json"

PAGE_SIZE = 16
PAGE_SIZES = {"encoder": PAGE_SIZE, "memory": PAGE_SIZE, "decoder": 1}
"""By pool. With a page for each piece, hypotheses share their common text and nothing is copied."""
FRAMES = 1500
"""The encoder's positions: 30 seconds, at 50 frames a second."""
SILENCE_STRIDE = 16
"""Of the silence after a sound, one frame in so many is kept, and attention counts it so many times."""
_SMALLS_LAYERS = 12

GraphName = Literal["encoder", "decoder", "aligner"]


class SpecialPieces(Record):
    end: NonNegativeInt
    """All pieces before it are text, and none after it is."""
    start: NonNegativeInt
    previous: NonNegativeInt
    """It opens the earlier text, which comes before `start`."""
    transcribe: NonNegativeInt | None
    """A model for English alone has none, and no pieces for languages."""
    no_timestamps: NonNegativeInt
    languages: dict[str, NonNegativeInt]
    suppressed: list[NonNegativeInt]
    """Brackets, notes and other symbols that describe sounds."""


class WhisperConfig(Record):
    architecture: Architecture
    mel_bands: PositiveInt
    longest_text: PositiveInt
    """The decoder's positions."""
    pieces: SpecialPieces
    alignment_heads: list[tuple[NonNegativeInt, NonNegativeInt]] = Field(min_length=1)
    """The layers and heads of cross-attention that follow the sound, in order."""

    @property
    def padding(self) -> int:
        """How many frames of real silence must follow a sound. Unlike the cached silence, they have heard it.

        With fewer than 80, large-v3-turbo makes nothing of speech that has no long pause in it.
        """
        return 6 * PAGE_SIZE if self.architecture.encoder_layers > _SMALLS_LAYERS else PAGE_SIZE


class Manifest(Record):
    format_version: Literal[1]
    name: str
    precision: Precision
    config: WhisperConfig
    files: dict[FileName, str]
    """Each file's SHA-256."""


def graph_file(name: GraphName, native: bool = False) -> str:
    return f"{name}{'.native' if native else ''}.onnx"


@dataclass(frozen=True)
class WhisperBundle:
    folder: Path
    manifest: Manifest

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        manifest = read_versioned(Path(folder, MANIFEST_FILE), Manifest, FORMAT_VERSION)
        changed = [name for name, digest in manifest.files.items() if sha256(Path(folder, name)) != digest]
        if changed:
            raise ModelError(f"the recognizer {folder} is damaged: {changed[0]} does not match its checksum")
        return cls(Path(folder), manifest)
