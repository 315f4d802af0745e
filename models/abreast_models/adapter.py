"""The adapter format: what low-rank training adds to a pretrained model, at a fiftieth of its size."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Final, Literal, Self

import numpy as np
from pydantic import PositiveFloat
from safetensors.numpy import save_file

from abreast_models.checkpoint import (
    WEIGHTS_FILE,
    Checkpoint,
    CheckpointConfig,
    Weights,
    read_weights,
    weight_shapes,
)
from abreast_models.config import Record
from abreast_models.errors import ModelError
from abreast_models.families import family_of
from abreast_models.storage import new_folder, read_versioned

FORMAT_VERSION: Final = 4
CONFIG_FILE = "adapter.json"


class AdapterConfig(Record):
    format_version: Literal[1, 2, 3, 4]
    base: str
    """The pretrained model, as a hub name or a folder."""
    base_checksum: str
    """Of its weights, which a hub's branch or a folder could change."""
    checkpoint: CheckpointConfig
    """Of the result."""
    strength: PositiveFloat = 1.0
    """The share of each low-rank change that is applied. Under 1, more of the base's skill survives."""


@dataclass(frozen=True)
class Adapter:
    config: AdapterConfig
    weights: Weights
    """`module.widen @ module.narrow` is added to `module.weight`. Any other weight is new, and whole."""

    @classmethod
    def of(
        cls, name: str, base: Checkpoint, config: CheckpointConfig, weights: Weights, strength: float = 1.0
    ) -> Self:
        """`name` is where `base` came from."""
        folder = Path(name).expanduser()
        settings = AdapterConfig(
            format_version=FORMAT_VERSION,
            base=str(folder.resolve()) if folder.is_dir() else name,
            base_checksum=_checksum(base),
            checkpoint=config,
            strength=strength,
        )
        return cls(settings, {key: w.astype(np.float16).astype(np.float32) for key, w in weights.items()})

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        folder = Path(folder)
        return cls(
            read_versioned(folder / CONFIG_FILE, AdapterConfig, FORMAT_VERSION),
            read_weights(folder / WEIGHTS_FILE),
        )

    def save(self, folder: str | Path) -> None:
        """Write to a new or empty folder, in float16."""
        with new_folder(Path(folder)) as draft:
            (draft / CONFIG_FILE).write_text(self.config.model_dump_json(indent=2) + "\n", encoding="utf-8")
            halved = {name: np.ascontiguousarray(w, np.float16) for name, w in self.weights.items()}
            save_file(halved, draft / WEIGHTS_FILE)

    def merge(self, base: Checkpoint) -> Checkpoint:
        config, strength = self.config.checkpoint, np.float32(self.config.strength)
        if _checksum(base) != self.config.base_checksum:
            raise ModelError(f"{config.name} was trained on other weights than {self.config.base} now has")
        inherited = starting_weights(base, config)
        weights = inherited | {name: w for name, w in self.weights.items() if not _is_factor(name)}
        for module in {name.rpartition(".")[0] for name in self.weights if _is_factor(name)}:
            try:
                change = _product(self.weights[f"{module}.widen"], self.weights[f"{module}.narrow"])
                weights[f"{module}.weight"] = inherited[f"{module}.weight"] + strength * change
            except (KeyError, ValueError):
                raise ModelError(f"{config.name} does not fit {base.config.name} at {module}") from None
        return Checkpoint(config, weights, base.tokenizer)


def starting_weights(base: Checkpoint, config: CheckpointConfig) -> Weights:
    """What a model with this configuration takes over from `base`: for a backward T5, from its mirror."""
    if config.direction != base.config.direction and (mirror := family_of(base.config.architecture).mirror):
        base = mirror(base)
    shapes = weight_shapes(config.architecture)
    return {name: weight for name, weight in base.weights.items() if shapes.get(name) == weight.shape}


def _checksum(model: Checkpoint) -> str:
    digest = hashlib.sha256()
    for name in sorted(model.weights):
        digest.update(np.ascontiguousarray(model.weights[name]).data)
    return digest.hexdigest()


def _is_factor(name: str) -> bool:
    return name.endswith((".narrow", ".widen"))


def _product(widen: np.ndarray, narrow: np.ndarray) -> np.ndarray:
    """Sums of float16 products are exact in float64, so every machine gets the same bundle."""
    return (widen.astype(np.float64) @ narrow.astype(np.float64)).astype(np.float32)
