"""The bundle format: the graphs, weights and tokenizer that a server runs, and their manifest."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Final, Literal, Self, get_args

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, StringConstraints

from abreast_models.config import Architecture, Direction, Precision, Reading, Record, Task
from abreast_models.errors import ModelError
from abreast_models.shortlists import SHORTLISTS_FILE, Pieces, read_shortlists
from abreast_models.storage import read_versioned, sha256
from abreast_models.tokenizer import Tokenizer

FORMAT_VERSION: Final = 6
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.bin"
COPY_GRAPH_FILE = "copy_pages.onnx"
SENTENCE_ENDS_FILE = "sentence_ends.onnx"

Stack = Literal["encoder", "decoder"]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class NetworkConfig(Record):
    architecture: Architecture
    reading: Reading
    window: NonNegativeInt | None = None
    """Backward: it keeps its states, and reads so many words again. Its graphs take them unreversed."""


class Manifest(Record):
    format_version: Literal[1, 2, 3, 4, 5, 6]
    name: str
    precision: Precision
    task: Task
    networks: dict[Direction, NetworkConfig] = Field(min_length=1)
    backward_weight: NonNegativeFloat
    mirrored: bool = False
    """The backward network is the forward one's mirror, so on a whole sentence the two agree."""
    whole_sentence_fusion: bool = True
    """Whether `backward_weight` is also the default for whole sentences."""
    page_size: PositiveInt
    """Positions in a page of cached keys and values. The graphs are built for it."""
    files: dict[FileName, str]
    """Each file's SHA-256."""

    @property
    def directions(self) -> list[Direction]:
        return [direction for direction in get_args(Direction) if direction in self.networks]

    @property
    def vocabulary_size(self) -> int:
        return self.networks[self.directions[0]].architecture.vocabulary_size


def graph_file(direction: Direction, stack: Stack, native: bool = False) -> str:
    """A `native` graph needs our own kernels. A bundle may have it beside the standard one."""
    return f"{direction}_{stack}{'.native' if native else ''}.onnx"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    tokenizer: Tokenizer

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a bundle, checking every file against the manifest."""
        folder = Path(folder)
        manifest = read_versioned(folder / MANIFEST_FILE, Manifest, FORMAT_VERSION)
        for name, checksum in manifest.files.items():
            if not (folder / name).is_file():
                raise ModelError(f"the bundle {folder} is damaged: {name} is missing")
            if sha256(folder / name) != checksum:
                raise ModelError(f"the bundle {folder} is damaged: {name} does not match its checksum")
        return cls(folder, manifest, Tokenizer.load(folder))

    @cached_property
    def shortlists(self) -> dict[str, Pieces]:
        """By target language. The decoders have an output layer for each."""
        if SHORTLISTS_FILE not in self.manifest.files:
            return {}
        stored = read_shortlists(self.folder / SHORTLISTS_FILE)
        return {language: stored.pieces(language) for language in stored.languages}

    @property
    def fingerprint(self) -> str:
        """Names the content: the same for every copy, whatever its folder or name."""
        content = self.manifest.model_dump_json(exclude={"name"}, exclude_defaults=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]


def check_fusable(*models: tuple[Task, Tokenizer, int]) -> None:
    """Each model is given by its task, tokenizer and vocabulary size."""
    for part, values in zip(
        ("languages or special pieces", "tokenizer", "vocabulary size"),
        zip(*models, strict=True),
        strict=True,
    ):
        if any(value != values[0] for value in values):
            raise ModelError(f"the two models cannot be fused: they differ in {part}")
