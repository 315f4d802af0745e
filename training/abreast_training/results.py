"""What a run leaves for its user: averaged checkpoints, their adapters, and a bundle."""

import logging
from pathlib import Path

import numpy as np

from abreast_models import Checkpoint
from abreast_models.adapter import Adapter, starting_weights
from abreast_models.checkpoint import CheckpointConfig, Weights
from abreast_models.export import export_bundle
from abreast_models.storage import replacing
from abreast_models.tokenizer import Tokenizer
from abreast_training.loop.state import Store
from abreast_training.model.lora import mean_weights
from abreast_training.model.pretrained import Pretrained
from abreast_training.recipe import Recipe

logger = logging.getLogger(__name__)


class Results:
    def __init__(self, recipe: Recipe, folder: Path, pretrained: Pretrained | None) -> None:
        self._recipe, self._folder, self._pretrained = recipe, folder, pretrained

    def average(self, store: Store, config: CheckpointConfig, tokenizer: Tokenizer, finder: Weights) -> None:
        """Write the mean of the best snapshots. `finder` is the finder of sentence ends, if any."""
        best = store.best_snapshots(self._recipe.training.average)
        weights = mean_weights(map(store.read_snapshot, best), len(best)) | finder
        if finder:
            width = {"sentence_end_width": len(finder["sentence_ends.hidden.bias"])}
            config = config.model_copy(update={"architecture": config.architecture.model_copy(update=width)})
        if not self._pretrained:
            checkpoint = Checkpoint(config, weights, tokenizer)
        elif self._recipe.model.lora_rank:
            checkpoint = self._write_adapter(*self._pretrained.start(config.direction), config, weights)
        else:
            frozen = starting_weights(self._pretrained.start(config.direction)[1], config)
            checkpoint = Checkpoint(config, frozen | weights, tokenizer)
        with replacing(folder := self._folder / "checkpoints" / config.direction) as draft:
            checkpoint.save(draft)
        logger.info("Wrote %s, the mean of updates %s", folder, ", ".join(map(str, best)))

    def export(self, first: Checkpoint, backward: Checkpoint | None = None) -> None:
        export = self._recipe.export
        inherited = self._pretrained.fusion if self._pretrained else {}
        if backward and backward.config.reading.sees_future:
            inherited.pop("backward_window", None)
        settings = export.model_dump() | inherited | export.model_dump(exclude_unset=True)
        with replacing(folder := self._folder / "bundle") as draft:
            export_bundle(first, draft, backward=backward, **settings)
        logger.info("Wrote %s", folder)

    def _write_adapter(
        self, name: str, base: Checkpoint, config: CheckpointConfig, weights: Weights
    ) -> Checkpoint:
        changed = {key: w for key, w in weights.items() if not np.array_equal(w, base.weights.get(key, ()))}
        adapter = Adapter.of(name, base, config, changed, self._recipe.training.strength)
        with replacing(self._folder / "adapters" / config.direction) as draft:
            adapter.save(draft)
        return adapter.merge(base)
