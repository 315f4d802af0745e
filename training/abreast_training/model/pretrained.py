"""The model that a recipe starts from, and the parts that a fine-tune of it keeps."""

from functools import cached_property
from pathlib import Path
from typing import Any

from abreast_models import Checkpoint, load_checkpoint
from abreast_models.checkpoint import Weights
from abreast_models.config import Direction
from abreast_models.shipped import pinned, shipped_folder, shipped_fusion
from abreast_training.errors import TrainingError


class Pretrained:
    def __init__(self, name: str, keep_parts: bool) -> None:
        self.forward = load_checkpoint(name)
        if self.forward.config.direction != "forward":
            raise TrainingError(f"model.pretrained must be a forward model, and {name} is not")
        if self.forward.config.architecture.is_recurrent:
            raise TrainingError(
                f"{name} has a recurrent decoder, as Firefox's models do, which cannot be trained"
            )
        self._name, self._keep_parts = pinned(name), keep_parts

    def start(self, direction: Direction) -> tuple[str, Checkpoint]:
        """What a direction is trained from, with its name: a backward model's own, where it has one."""
        return self._backward if direction == "backward" and self._backward else (self._name, self.forward)

    @property
    def sentence_ends(self) -> Weights:
        """The weights of its finder of sentence ends, if that is kept."""
        weights = self.forward.weights if self._keep_parts else {}
        return {name: weight for name, weight in weights.items() if name.startswith("sentence_ends.")}

    @property
    def fusion(self) -> dict[str, Any]:
        """The `[export]` settings that were tuned for it, where they are known."""
        folder = shipped_folder(self._name)
        return shipped_fusion(folder) if folder and self._keep_parts else {}

    @cached_property
    def _backward(self) -> tuple[str, Checkpoint] | None:
        shipped = shipped_folder(self._name)
        folder = shipped or Path(self._name).expanduser()
        if not (folder.name == "forward" and folder.with_name("backward").is_dir()):  # As a run leaves them.
            return None
        name = f"{self._name}/backward" if shipped else str(folder.with_name("backward"))
        return (name, load_checkpoint(name)) if self._keep_parts else None
