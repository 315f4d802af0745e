"""The bundle format: the graphs, weights and tokenizer that a server runs, and their manifest."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Final, Literal, Self

from pydantic import NonNegativeFloat, PositiveInt, StringConstraints

from abreast_models.config import Architecture, Direction, Precision, Record, Task
from abreast_models.errors import ModelError
from abreast_models.storage import read_versioned, sha256
from abreast_models.tokenizer import TOKENIZER_FILE, Tokenizer

FORMAT_VERSION: Final = 1
MANIFEST_FILE = "manifest.json"
WEIGHTS_FILE = "weights.bin"

Stack = Literal["encoder", "decoder"]
FileName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]*$")]


class Manifest(Record):
    format_version: Literal[1]
    name: str
    precision: Precision
    task: Task
    forward: Architecture
    backward: Architecture | None
    backward_weight: NonNegativeFloat
    page_size: PositiveInt
    """Positions in a page of cached keys and values. The graphs are built for it."""
    files: dict[FileName, str]
    """Each file's SHA-256."""


def graph_file(direction: Direction, stack: Stack) -> str:
    return f"{direction}_{stack}.onnx"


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
        return cls(folder, manifest, Tokenizer.load(folder / TOKENIZER_FILE))

    @property
    def fingerprint(self) -> str:
        """Names the content: the same for every copy, whatever its folder or name."""
        content = self.manifest.model_dump_json(exclude={"name"}, exclude_defaults=True)
        return hashlib.sha256(content.encode()).hexdigest()[:16]
