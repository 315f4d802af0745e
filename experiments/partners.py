"""Partners for the default model, on TED talks from English to German."""

import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from abreast_models import DEFAULT_BASE, Checkpoint, load_bundle, load_checkpoint, mirror
from abreast_models.shipped import DEFAULT_MODEL, FIRST_EDITION, pinned
from abreast_training.errors import TrainingError
from benchmarks.bootstrap import Estimate
from experiments.evaluator import Evaluator
from experiments.gating import Gate
from experiments.systems import System

MOST_COST = 1.45
"""The CPU time that fusion may take, against the forward model alone."""
_RECIPE = Path(__file__).with_name("corrector.toml")
_NAMED = {
    "default": DEFAULT_MODEL,
    "backward": f"{pinned(DEFAULT_MODEL)}/backward",
    "first-edition": FIRST_EDITION,
}
_MIRRORED = {"stock": DEFAULT_BASE, "t5-base": "google-t5/t5-base"}
CLOSEST = Gate(most_lead=0.03)

FORWARD = System("Forward alone", ("default",), 0)
SHIPPED = System("Its own backward model", ("default", "backward"), 0.05)
CANDIDATES = (
    SHIPPED,
    System("Its own, at the paper's weight", SHIPPED.runs, 0.1),
    System("Its own, deciding only the closest calls", SHIPPED.runs, 1, CLOSEST),
    System("Its own, only where the doubt is 0.25 or more", SHIPPED.runs, 0.3, Gate(least_doubt=0.25)),
    System(
        "Its own, with a fresh view once the source is complete", SHIPPED.runs, 1, Gate(after_source=True)
    ),
    System("Trained further, through the fusion", ("default", "corrector"), 0.05),
    System("Trained further, deciding only the closest calls", ("default", "corrector"), 1, CLOSEST),
    System("Trained further, at the weight that it was trained at", ("default", "corrector"), 0.5),
    System("Stock t5-small's mirror, deciding the closest calls", ("default", "stock"), 1, CLOSEST),
    System("Stock t5-small's mirror, deciding half as many", ("default", "stock"), 1, Gate(most_lead=0.015)),
    System("t5-base's mirror, deciding the closest calls", ("default", "t5-base"), 1, CLOSEST),
    System("Control: two forward models, the two editions", ("default", "first-edition"), 1),
)
ORACLES = (
    System("its own backward model", SHIPPED.runs),
    System("that, trained through the fusion", ("default", "corrector")),
    System("its first edition", ("default", "first-edition")),
    System("t5-base's mirror", ("default", "t5-base")),
)


@dataclass(frozen=True)
class Partners:
    corpora: Path
    folder: Path

    def checkpoint(self, name: str) -> str | Path:
        """It is made if it is missing."""
        if name in _NAMED:
            return _NAMED[name]
        if not (path := self.folder / "partners" / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (mirror(load_checkpoint(_MIRRORED[name])) if name in _MIRRORED else self._trained(name)).save(
                path
            )
        return path

    def _trained(self, name: str) -> Checkpoint:
        """It learns German alone, but to be fused it must list its leader's pairs."""
        if not (path := self.folder / name / "checkpoints/backward").exists():
            train(_RECIPE, self.corpora, self.folder / name)
        trained, task = Checkpoint.load(path), load_bundle().manifest.task
        return replace(trained, config=trained.config.model_copy(update={"task": task}))


def train(recipe: Path, data: Path, out: Path, *overrides: str) -> None:
    command = [sys.executable, "-m", "abreast_training", str(recipe), f"--data={data}", f"--out={out}"]
    if status := subprocess.run([*command, *(f"--set={each}" for each in overrides)]).returncode:
        raise TrainingError(f"{out.name} was not trained (exit status {status})")


class Audition(NamedTuple):
    system: System
    gain: Estimate
    cost: float


def audition(dev: Evaluator) -> list[Audition]:
    baseline, seconds = dev.in_rotation(FORWARD)
    auditions = []
    for system in CANDIDATES:
        translations, own_seconds = dev.in_rotation(system)
        auditions.append(
            Audition(system, dev.bootstrap.difference(translations, baseline), own_seconds / seconds)
        )
    return auditions


def best_affordable(auditions: list[Audition]) -> Audition:
    """Or the cheapest, if none is."""
    limit = max(MOST_COST, min(each.cost for each in auditions))
    return max((each for each in auditions if each.cost <= limit), key=lambda each: each.gain.value)
