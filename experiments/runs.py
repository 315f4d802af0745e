"""The eight models. Each is one recipe with a few keys changed, trained by `abreast-train`."""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from abreast_models.config import Direction
from abreast_training.errors import TrainingError
from abreast_training.recipe import Recipe, Stage
from abreast_training.recipe_file import load_recipe

CHANGES = {
    "baseline": [],
    "backward": ["forward.enabled=false", "backward.enabled=true"],
    "second-seed": ["seed=2"],
    "suffix": ["forward.enabled=false", "backward.enabled=true", "backward.reads=suffix"],
    "k3": ["forward.k=3"],
    "k7": ["forward.k=7"],
    "loss": ["agreement.mode=loss"],
    "enhanced": ["agreement.mode=enhanced"],
}
# No model may stop early, since all must get the same number of updates.
_BASELINE = ["seed=1", "backward.enabled=false", "agreement.mode=off", "training.patience=1000000"]


@dataclass(frozen=True)
class Runs:
    recipe_file: Path
    data: Path
    folder: Path
    overrides: Sequence[str] = ()
    """Applied to all the models alike."""

    def recipe(self, name: str) -> Recipe:
        return load_recipe(self.recipe_file, self.data, self._overrides(name))

    def checkpoint(self, name: str) -> Path:
        return self.folder / name / "checkpoints" / self._direction(name)

    def train_all(self, side_by_side: int) -> None:
        """Finished models are left as they are, and interrupted ones go on."""
        threads = max(1, (os.cpu_count() or 1) // side_by_side)
        pool = ThreadPoolExecutor(side_by_side)
        try:
            list(pool.map(lambda name: self._train(name, threads), CHANGES))
        finally:
            pool.shutdown(cancel_futures=True)

    def _train(self, name: str, threads: int) -> None:
        stages = (Stage.VOCABULARY, Stage.ENCODE, self._direction(name), Stage.AVERAGE)
        command = [sys.executable, "-m", "abreast_training", str(self.recipe_file)]
        command += [f"--data={self.data}", f"--out={self.folder / name}"]
        command += [f"--stage={stage}" for stage in stages]
        command += [f"--set={override}" for override in self._overrides(name)]
        self.folder.mkdir(parents=True, exist_ok=True)
        log = self.folder / f"{name}.log"
        print(f"Training {name}; its log is {log}", file=sys.stderr)
        with log.open("a") as output:
            environment = {"OMP_NUM_THREADS": str(threads), **os.environ}
            if subprocess.run(command, stdout=output, stderr=output, env=environment).returncode:
                raise TrainingError(f"{name} was not trained: {log.read_text().splitlines()[-1]}")

    def _overrides(self, name: str) -> list[str]:
        return [f"name={name}", *self.overrides, *_BASELINE, *CHANGES[name]]

    def _direction(self, name: str) -> Direction:
        return self.recipe(name).directions[0]
